package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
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
	q, err := client.Read(ctx, c.Client, func() (api.Queue, error) { return c.Daemon.Queue(ctx, name, c.Int("limit")) })
	if err != nil {
		return err
	}
	if q.Total > len(q.Messages) {
		defer c.Note("these are the first %d of %d; --limit shows more", len(q.Messages), q.Total)
	}
	if q.Total > 0 && len(q.Messages) == 0 && !c.Bool("json") {
		return nil
	}
	rows := [][]string{{"ID", "STATE", "AGE", "TEXT"}}
	for _, m := range q.Messages {
		rows = append(rows, []string{string(m.ID), string(m.State), explain.Span(time.Since(m.CreatedAt)), fmt.Sprintf("%.50s", m.Preview)})
	}
	return listing(c, q.Messages, nil, rows, string(name)+" is owed nothing")
}
