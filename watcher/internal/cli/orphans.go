package cli

import (
	"context"
	"errors"
	"syscall"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/proc"
)

// orphan returns the process of p if `rouse up` started it, under a serve that
// has since been killed.
func (c call) orphan(ctx context.Context, p home.Program) (proc.ID, bool) {
	if _, kept := c.home.Signer(p.Keeper()); kept {
		return proc.ID{}, false
	}
	pid, _ := briefly(ctx, func(ctx context.Context) (int, error) {
		if p == home.Watcher {
			health, err := c.watcher.Health(ctx)
			return health.PID, err
		}
		health, err := c.daemon.Health(ctx)
		return health.PID, err
	})
	if detached, _ := proc.Getenv(pid, home.DetachedVariable); detached == "" || c.locked(p.Keeper()) {
		return proc.ID{}, false
	}
	id, err := proc.Identify(pid)
	return id, err == nil
}

func (c call) orphaned(ctx context.Context, p home.Program) bool {
	_, found := c.orphan(ctx, p)
	return found
}

// adoptOrphans starts a serve for the programs that have lost theirs.
func (c call) adoptOrphans(ctx context.Context) error {
	var names []string
	var programs []home.Program
	for name, p := range map[string]home.Program{daemonService: home.Daemon, watcherService: home.Watcher} {
		if c.orphaned(ctx, p) {
			names, programs = append(names, name), append(programs, p)
		}
	}
	if len(names) == 0 {
		return nil
	}
	if err := detachServe(names, c.home.Path(serveOutput)); err != nil {
		return err
	}
	_, err := retry(ctx, c, readPatience, func() (api.None, error) {
		for _, p := range programs {
			if _, kept := c.home.Signer(p.Keeper()); !kept {
				return api.None{}, api.Errorf(api.Unavailable, "`rouse serve` is not up yet")
			}
		}
		return api.None{}, nil
	})
	return err
}

// endServe ends the serve that keeps p running, or p itself if that was killed.
func (c call) endServe(ctx context.Context, p home.Program) error {
	process, found := c.home.Signer(p.Keeper())
	if !found {
		process, found = c.orphan(ctx, p)
	}
	if !found {
		return nil
	}
	return errors.Join(process.Signal(syscall.SIGTERM), process.Wait(ctx))
}
