package cli

import (
	"context"
	"errors"
	"fmt"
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
		Description: "Its queue and session are kept. A message that it was working on goes on after `rouse up`.\n" +
			"--forget is refused while it has a message, a task, a workflow or a schedule that has not ended. Its history and its transcript stay.",
		Flags: []cli.Flag{
			switchFlag("all", "stop every agent"),
			switchFlag("forget", "then remove it from rouse, which frees its name"),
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
	do := c.stop
	if c.Bool("forget") {
		do = c.forget
	}
	if err := c.forEach(ctx, names, do); err != nil || !c.Bool("quit") {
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

func (c call) forget(ctx context.Context, name api.AgentName) (string, error) {
	if task := name.Task(); task != "" {
		return "", fmt.Errorf("%s is the child of a task, and goes with it: `rouse task cancel %s`", name, task)
	}
	if _, err := c.stop(ctx, name); err != nil {
		return "", err
	}
	last, _ := supervise.Unwatched(c.Home, name)
	// The watcher asks the daemon, and would not say that it is frozen.
	_, err := client.Read(ctx, c.Client, func() (api.Health, error) { return c.Daemon.Health(ctx) })
	if err == nil {
		_, err = client.Write(ctx, c.Client, func() (api.None, error) { return api.None{}, c.Watcher.Forget(ctx, name) })
	}
	switch failure, _ := errors.AsType[*api.Error](err); {
	case failure != nil && failure.Unanswered:
		// `rouse up`, the usual remedy, would start an agent too.
		return "", fmt.Errorf("%s is stopped, but not forgotten: %w; run `rouse serve` meanwhile, or start any agent", name, failure)
	case err != nil:
		return "", fmt.Errorf("%s is stopped, but not forgotten: %w", name, err)
	case last.Session == "":
		return "is forgotten; its history is kept", nil
	}
	return fmt.Sprintf("is forgotten; its history is kept\n  it was in %s, on session %s", printable(last.Spec.Dir), last.Session), nil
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
		if own := c.asWatcher(cfg, c.Home.QuietLogger(home.Watcher), standIn); !errors.Is(own, home.ErrRunning) {
			return r, own
		}
		return r, err
	})
	return err
}
