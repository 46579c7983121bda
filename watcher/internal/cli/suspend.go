package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/watcher/internal/supervise"
)

func suspendCommand() *cli.Command {
	return &cli.Command{
		Name: "suspend", Usage: "stop an agent with its children, workflows and schedules, until `rouse resume`", ArgsUsage: "[NAME]",
		Description: "Nothing is lost. It stays suspended across restarts, reboots and `rouse up`.",
		Flags:       []cli.Flag{switchFlag("all", "suspend every agent"), timeoutFlag()},
		Action: action(func(ctx context.Context, c call) error {
			return c.moveBrakes(ctx, func(b brake.Brake) (bool, error) { return b.Suspend(brake.ByUser) }, c.awaitSuspended)
		}),
	}
}

func resumeCommand() *cli.Command {
	return &cli.Command{
		Name: "resume", Usage: "let a suspended agent go on where it stopped", ArgsUsage: "[NAME]",
		Description: "If its token budget is spent, it gets a new one.",
		Flags:       []cli.Flag{switchFlag("all", "resume every agent"), timeoutFlag()},
		Action:      action(func(ctx context.Context, c call) error { return c.moveBrakes(ctx, brake.Brake.Resume, c.awaitResumed) }),
	}
}

// moveBrakes moves every brake first, so that a slow agent delays no other.
func (c call) moveBrakes(ctx context.Context, move func(brake.Brake) (bool, error), await func(context.Context, api.AgentName, bool) (string, error)) error {
	names, err := c.namedOrAll()
	if err != nil {
		return err
	}
	moved := map[api.AgentName]bool{}
	names = slices.DeleteFunc(names, func(name api.AgentName) bool {
		changed, moveErr := move(brake.Of(c.Home, name))
		moved[name], err = changed, errors.Join(err, moveErr)
		return moveErr != nil
	})
	return errors.Join(err, c.forEach(ctx, names, func(ctx context.Context, name api.AgentName) (string, error) { return await(ctx, name, moved[name]) }))
}

func (c call) awaitSuspended(ctx context.Context, name api.AgentName, _ bool) (string, error) {
	err := c.withWatcher(ctx, func() (supervise.Report, error) { return c.Watcher.HeedBrake(ctx, name) },
		func(w *supervise.Watcher) error { return w.HeedBrake(ctx, name) })
	if err != nil {
		return "", fmt.Errorf("%s is marked as suspended, but may still be running: %w", name, err)
	}
	return fmt.Sprintf("is suspended; `rouse resume %s` goes on", name), nil
}

func (c call) awaitResumed(ctx context.Context, name api.AgentName, moved bool) (string, error) {
	if !moved {
		return "was not suspended", nil
	}
	switch r, err := c.Watcher.HeedBrake(ctx, name); {
	case api.FrozenOf(err) != nil:
		return "", fmt.Errorf("%s is marked as resumed, but %w", name, err)
	case api.KindOf(err) == api.Unavailable || err == nil && r.State == supervise.StateStopped:
		return fmt.Sprintf("is resumed, and goes on after `rouse up %s`", name), nil
	case err != nil:
		return "", err
	case r.PID == 0 && r.Problem != "":
		return "", fmt.Errorf("%s is resumed, but did not start, and rouse keeps trying: %s", name, r.Problem)
	}
	return "is resumed", nil
}
