package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
)

func interruptCommand() *cli.Command {
	return &cli.Command{
		Name: "interrupt", Usage: "stop an agent's open turn, as Escape would", ArgsUsage: "[NAME]",
		Description: "The next message in the queue follows. A dialog gets no key, so the request waits until it is closed.",
		Action:      action(interrupt),
	}
}

func interrupt(ctx context.Context, c call) error {
	name, err := c.agentArgument()
	if err != nil {
		return err
	}
	// Only the wait for the daemon is repeated: a second request could stop the next turn.
	if _, err := client.Write(ctx, c.Client, func() (api.Health, error) { return c.Daemon.Health(ctx) }); err != nil {
		return err
	}
	switch result, err := c.Daemon.Interrupt(ctx, name); {
	case err != nil:
		return err
	case result.Turn == "":
		c.printf("%s has no open turn\n", name)
	case result.Ended:
		c.printf("interrupted %s\n", result.Turn)
	default:
		c.printf("%s is interrupted as soon as that can be done: see `rouse why %s`\n", result.Turn, name)
	}
	return nil
}
