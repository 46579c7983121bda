package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "show a message, and what became of it", ArgsUsage: "ID",
		Flags:  []cli.Flag{switchFlag("wait", "first wait until it is settled; fail unless it is answered"), timeoutFlag(), jsonFlag()},
		Action: withArgument(show),
	}
}

func show(ctx context.Context, c call, id api.MessageID) error {
	var until api.State
	if c.Bool("wait") {
		until = api.Answered
	}
	m, err := c.awaitMessage(ctx, id, until)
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

// awaitMessage reads a message once it has got as far as until, or has settled.
func (c call) awaitMessage(ctx context.Context, id api.MessageID, until api.State) (api.Message, error) {
	retry := client.Read[api.Message]
	if until != "" {
		retry = client.Await[api.Message]
	}
	m, err := retry(ctx, c.Client, func() (api.Message, error) { return c.Daemon.Message(ctx, id, until) })
	if errors.Is(err, context.DeadlineExceeded) {
		return m, fmt.Errorf("%w waiting for message %[2]s, which is still owed: see `rouse show %[2]s`", client.ErrTimeout, id)
	}
	return m, err
}

// outcome fails for a message that settled short of until.
func outcome(m api.Message, until api.State) error {
	if until == "" || m.State == api.Answered || until == api.Received && !m.ReceivedAt.IsZero() {
		return nil
	}
	return fmt.Errorf("message %s is %s", m.ID, withReason(m.State, m.Reason))
}
