package cli

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/urfave/cli/v2"
	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/daemon/service"
	"rouse/watcher/internal/supervise"
)

func watchCommand() *cli.Command {
	return &cli.Command{
		Name: "watch", Usage: "run the watcher in the foreground",
		Description: "It needs no daemon to judge, respawn, hold, nudge and alert. Ending it ends no agent.",
		Action: action(func(ctx context.Context, c call) error {
			ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			cfg, err := config.Load(c.Home, os.Getenv)
			if err != nil {
				return exitError{code: service.ExitIncurable, error: err}
			}
			return c.asWatcher(cfg, c.Home.Logger(home.Watcher), func(w *supervise.Watcher) error { return watch(ctx, w) })
		}),
	}
}

// watch runs the watcher, and keeps its supervisor informed.
func watch(ctx context.Context, w *supervise.Watcher) error {
	// It runs for days on a small heap, where memory counts for more than collections.
	debug.SetGCPercent(40)
	var watchdog sync.WaitGroup
	defer watchdog.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return w.Run(ctx, func() {
		service.Ready()
		watchdog.Go(func() { service.Watchdog(ctx, w.Progress) })
	})
}

// asWatcher runs do as the home's only watcher.
func (c call) asWatcher(cfg config.Config, log *zap.Logger, do func(*supervise.Watcher) error) error {
	lock, err := c.Home.Lock(home.Watcher)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	defer home.ExitWhenVoid(lock)()
	w, err := supervise.New(c.Home, cfg, log)
	if err != nil {
		return err
	}
	return do(w)
}

func launchCommand() *cli.Command {
	return &cli.Command{
		Name: supervise.LauncherCommand, Hidden: true, ArgsUsage: "NAME STATE_DIR",
		Action: func(c *cli.Context) error {
			args, err := words(c, 2, 2)
			if err != nil {
				return err
			}
			return supervise.Launch(home.At(args[1]), api.AgentName(args[0]))
		},
	}
}
