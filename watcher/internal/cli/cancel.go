package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
)

func cancelCommand() *cli.Command {
	return &cli.Command{
		Name: "cancel", Usage: "withdraw messages; one that is being worked on is interrupted", ArgsUsage: "ID...",
		Action: action(func(ctx context.Context, c call) error {
			ids, err := words(c.Context, 1, math.MaxInt)
			if err != nil {
				return err
			}
			// The last first, or each cancel would let the next one through.
			running := map[string]bool{}
			for _, id := range slices.Backward(slices.Sorted(slices.Values(ids))) {
				m, cancelErr := client.Write(ctx, c.Client, func() (api.Message, error) { return c.Daemon.Cancel(ctx, api.MessageID(id)) })
				if err = errors.Join(err, cancelErr); api.KindOf(cancelErr) == api.Unavailable {
					return err
				} else if cancelErr == nil {
					running[id] = !m.State.Settled()
				}
			}
			for _, id := range ids {
				if stillRunning, accepted := running[id]; accepted {
					err = errors.Join(err, c.reportCancel(ctx, api.MessageID(id), stillRunning))
				}
			}
			return err
		}),
	}
}

func (c call) reportCancel(ctx context.Context, id api.MessageID, running bool) error {
	if running {
		ctx, cancel := context.WithTimeout(ctx, 2*client.ReadPatience)
		defer cancel()
		m, err := c.Daemon.Message(ctx, id, api.Answered)
		if err != nil {
			c.printf("%[1]s is cancelled as soon as that can be done: see `rouse why` and `rouse show %[1]s`\n", id)
			return nil
		}
		if m.State != api.Cancelled {
			return fmt.Errorf("message %s was %s before it could be cancelled", id, m.State)
		}
	}
	c.printf("%s is cancelled\n", id)
	return nil
}
