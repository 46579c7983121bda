package cli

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
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/systemd"
)

// serveOutput holds what a serve in the background has printed.
const serveOutput = "serve.out"

// missingServices returns those of the daemon and the watcher that do not answer.
func (c call) missingServices(ctx context.Context) (missing []string) {
	if _, err := briefly(ctx, c.daemon.Health); err != nil {
		missing = append(missing, daemonService)
	}
	if _, err := briefly(ctx, c.watcher.Health); err != nil {
		missing = append(missing, watcherService)
	}
	return missing
}

// ensureServices starts the daemon and the watcher, unless they are running.
func (c call) ensureServices(ctx context.Context) (started bool, err error) {
	if err := c.adoptOrphans(ctx); err != nil {
		return false, err
	}
	missing := c.missingServices(ctx)
	if len(missing) == 0 {
		return false, nil
	}
	if _, err := config.Load(c.home, os.Getenv); err != nil {
		return false, err
	}
	if used, err := c.withUnits(ctx, (*systemd.Manager).Start); used || err != nil {
		return true, err
	}
	return true, c.startServe(ctx, missing)
}

func (c call) startServe(ctx context.Context, missing []string) error {
	output := c.home.Path(serveOutput)
	if err := detachServe(missing, output); err != nil {
		return fmt.Errorf("cannot start rouse: %w", err)
	}
	said := func() string {
		text, _ := os.ReadFile(output)
		return strings.TrimSpace(string(text))
	}
	const startTime = 20 * time.Second
	deadline := time.Now().Add(startTime)
	_, err := retry(ctx, c, startTime, func() (api.None, error) {
		if missing = c.missingServices(ctx); len(missing) == 0 {
			return api.None{}, nil
		}
		if strings.Contains(said(), incurableNote) || time.Now().After(deadline) {
			return api.None{}, fmt.Errorf("the %s did not start:\n%s", strings.Join(missing, " and the "), said())
		}
		return api.None{}, api.Errorf(api.Unavailable, "the %s is not up yet", missing[0])
	})
	return err
}

func detachServe(services []string, output string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(output, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	h, err := home.Find()
	env := map[string]string{home.DetachedVariable: "1"}
	if h.Custom {
		// It may have been relative.
		env["ROUSE_HOME"] = h.Dir
	}
	cmd := exec.Command(self, append([]string{"serve"}, services...)...) //nolint:noctx // It outlives this command.
	cmd.Dir, cmd.Env = "/", supervise.Unsupervised(os.Environ()).With(env)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = out, out, &syscall.SysProcAttr{Setsid: true}
	return errors.Join(err, cmd.Start(), out.Close())
}
