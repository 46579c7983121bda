package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/explain"
)

func queueCommand() *cli.Command {
	return &cli.Command{
		Name: "queue", Usage: "list the messages that an agent is owed, in order", ArgsUsage: "[NAME]",
		Flags:  []cli.Flag{&cli.IntFlag{Name: "limit", Value: 1000, Usage: "list the first `N`"}, jsonFlag()},
		Action: action(queue),
	}
}

func queue(ctx context.Context, c call) error {
	name, err := c.agentArgument()
	if err != nil {
		return err
	}
	q, err := retry(ctx, c, readPatience, func() (api.Queue, error) { return c.daemon.Queue(ctx, name, c.Int("limit")) })
	if err != nil {
		return err
	}
	if q.Total > len(q.Messages) {
		defer c.note("these are the first %d of %d; --limit shows more", len(q.Messages), q.Total)
	}
	if c.Bool("json") {
		return printJSON(c, append([]api.QueueEntry{}, q.Messages...))
	}
	if q.Total == 0 {
		c.note("%s is owed nothing", name)
		return nil
	}
	rows := [][]string{{"ID", "STATE", "AGE", "TEXT"}}
	for _, m := range q.Messages {
		rows = append(rows, []string{string(m.ID), string(m.State), explain.Span(time.Since(m.CreatedAt)), fmt.Sprintf("%.50s", m.Preview)})
	}
	return c.table(rows)
}

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "show a message, and what became of it", ArgsUsage: "ID",
		Flags:  []cli.Flag{switchFlag("wait", "first wait until it is settled; fail unless it is answered"), timeoutFlag(), jsonFlag()},
		Action: action(show),
	}
}

func show(ctx context.Context, c call) error {
	args, err := words(c.Context, 1, 1)
	if err != nil {
		return err
	}
	var until api.State
	if c.Bool("wait") {
		until = api.Answered
	}
	m, err := c.awaitMessage(ctx, api.MessageID(args[0]), until)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return errors.Join(printJSON(c, m), outcome(m, until))
	}
	rows := [][]string{{"id", string(m.ID)}, {"agent", address(m.Host, m.Agent)}, {"state", string(m.State)}}
	if m.Reason != "" {
		rows = append(rows, []string{"reason", m.Reason})
	}
	if m.Attempts > 1 {
		rows = append(rows, []string{"pastes", fmt.Sprint(m.Attempts, ", continuations included")})
	}
	for _, moment := range []struct {
		name string
		at   time.Time
	}{{"stored", m.CreatedAt}, {"received", m.ReceivedAt}, {"expires", m.ExpiresAt}, {"settled", m.SettledAt}} {
		if !moment.at.IsZero() {
			rows = append(rows, []string{moment.name, moment.at.Local().Format(time.DateTime)})
		}
	}
	for _, call := range m.Calls {
		rows = append(rows, []string{"call", fmt.Sprintf("%s, %s: %.80s", call.Tool, call.State, call.Input)})
	}
	err = c.table(rows)
	c.printf("\n> %s\n", strings.ReplaceAll(printable(strings.TrimRight(m.Text, "\r\n")), "\n", "\n> "))
	if m.State == api.Answered {
		c.printf("\n")
		c.printAnswer(m.Answer)
	}
	return errors.Join(err, outcome(m, until))
}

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
				m, cancelErr := retry(ctx, c, writePatience, func() (api.Message, error) { return c.daemon.Cancel(ctx, api.MessageID(id)) })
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
		ctx, cancel := context.WithTimeout(ctx, 2*readPatience)
		defer cancel()
		m, err := c.daemon.Message(ctx, id, api.Answered)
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
	if _, err := retry(ctx, c, writePatience, func() (api.Health, error) { return c.daemon.Health(ctx) }); err != nil {
		return err
	}
	switch result, err := c.daemon.Interrupt(ctx, name); {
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
