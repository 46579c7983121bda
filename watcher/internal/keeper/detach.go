package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/supervise"
)

// serveOutput holds what a serve in the background has printed.
const serveOutput = "serve.out"

func startServe(ctx context.Context, c client.Client, missing []Service) error {
	if err := detachServe(c.Home, missing); err != nil {
		return fmt.Errorf("cannot start rouse: %w", err)
	}
	said := func() string {
		text, _ := os.ReadFile(c.Home.Path(serveOutput))
		return strings.TrimSpace(string(text))
	}
	const startTime = 20 * time.Second
	deadline := time.Now().Add(startTime)
	_, err := client.Retry(ctx, c, startTime, func() (api.None, error) {
		if missing = silent(ctx, c); len(missing) == 0 {
			return api.None{}, nil
		}
		if !strings.Contains(said(), incurableNote) && time.Now().Before(deadline) {
			return api.None{}, api.Errorf(api.Unavailable, "the %s is not up yet", missing[0].Name)
		}
		names := strings.Join(namesOf(missing), " and the ")
		// It could not have written that down itself.
		if free, known := c.Home.FreeBytes(); known && free < home.FullBelow {
			return api.None{}, fmt.Errorf("the %s did not start: the disk that holds %s is full", names, c.Home.Dir)
		}
		return api.None{}, fmt.Errorf("the %s did not start:\n%s", names, said())
	})
	return err
}

func detachServe(h home.Home, services []Service) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(h.Path(serveOutput), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	env := map[string]string{home.DetachedVariable: "1"}
	if h.Custom {
		// It may have been relative.
		env["ROUSE_HOME"] = h.Dir
	}
	cmd := exec.Command(self, append([]string{"serve"}, namesOf(services)...)...) //nolint:noctx // It outlives this command.
	cmd.Dir, cmd.Env = "/", supervise.Unsupervised(os.Environ()).With(env)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = out, out, &syscall.SysProcAttr{Setsid: true}
	return errors.Join(cmd.Start(), out.Close())
}

// orphan returns the process of s if `rouse up` started it, under a serve that
// has since been killed.
func orphan(ctx context.Context, c client.Client, s Service) (proc.ID, bool) {
	if _, kept := c.Home.Signer(s.Program.Keeper()); kept {
		return proc.ID{}, false
	}
	pid := s.pid(ctx, c)
	if detached, _ := proc.Getenv(pid, home.DetachedVariable); detached == "" || Locked(c.Home, s.Program.Keeper()) {
		return proc.ID{}, false
	}
	id, err := proc.Identify(pid)
	return id, err == nil
}

// AdoptOrphans starts a serve for the programs that have lost theirs.
func AdoptOrphans(ctx context.Context, c client.Client) error {
	orphans := where(func(s Service) bool {
		_, found := orphan(ctx, c, s)
		return found
	})
	if len(orphans) == 0 {
		return nil
	}
	if err := detachServe(c.Home, orphans); err != nil {
		return err
	}
	_, err := client.Read(ctx, c, func() (api.None, error) {
		for _, s := range orphans {
			if _, kept := c.Home.Signer(s.Program.Keeper()); !kept {
				return api.None{}, api.Errorf(api.Unavailable, "`rouse serve` is not up yet")
			}
		}
		return api.None{}, nil
	})
	return err
}

// EndServes ends the serve that keeps each service running, or the service
// itself if that was killed.
func EndServes(ctx context.Context, c client.Client) (err error) {
	for _, s := range Services {
		if serve, found := c.Home.Signer(s.Program.Keeper()); found {
			err = errors.Join(err, serve.End(ctx, stopTime+client.ReadPatience))
		}
		// A serve that had to be killed leaves one too.
		if process, found := orphan(ctx, c, s); found {
			err = errors.Join(err, process.End(ctx, stopTime))
		}
	}
	return err
}
