package cli

import (
	"context"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/keeper"
	"rouse/watcher/internal/supervise"
)

func downCommand() *cli.Command {
	return &cli.Command{
		Name: "down", Usage: "stop an agent, and keep it stopped", ArgsUsage: "[NAME]",
		Description: "Its queue and session are kept. A message that it was working on goes on after `rouse up`.",
		Flags: []cli.Flag{
			switchFlag("all", "stop every agent"),
			switchFlag("quit", "with --all, also stop the daemon and the watcher"),
		},
		Action: action(down),
	}
}

func down(ctx context.Context, c call) error {
	names, err := c.agentsToStop()
	if err != nil {
		return err
	}
	if err := c.forEach(ctx, names, c.stop); err != nil || !c.Bool("quit") {
		return err
	}
	return keeper.Quit(ctx, c.Client)
}

func (c call) agentsToStop() ([]api.AgentName, error) {
	if c.Bool("quit") && !c.Bool("all") {
		return nil, usage(c.Context, "--quit needs --all")
	}
	return c.namedOrAll()
}

func (c call) stop(ctx context.Context, name api.AgentName) (string, error) {
	return "is stopped; its queue is kept", c.withWatcher(ctx, func() (supervise.Report, error) { return c.Watcher.Down(ctx, name) },
		func(w *supervise.Watcher) error { return w.Down(ctx, name) })
}

// withWatcher asks the watcher, or stands in for one that is not running.
func (c call) withWatcher(ctx context.Context, ask func() (supervise.Report, error), standIn func(*supervise.Watcher) error) error {
	_, err := client.Write(ctx, c.Client, func() (supervise.Report, error) {
		r, err := ask()
		if api.KindOf(err) != api.Unavailable {
			return r, err
		}
		// A mistake in the config file must not keep an agent running.
		cfg, loadErr := config.Load(c.Home, os.Getenv)
		if loadErr != nil {
			cfg = config.Default()
		}
		if own := c.asWatcher(cfg, standIn); !errors.Is(own, home.ErrRunning) {
			return r, own
		}
		return r, err
	})
	return err
}
