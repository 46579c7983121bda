package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rouse/watcher/internal/client"
	"rouse/watcher/internal/timeline"
)

func logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "show what happened to an agent, in order", ArgsUsage: "[NAME]",
		Description: "With --json each record is one line, and holds the facts that were decided on.",
		Flags: []cli.Flag{
			switchFlag("follow", "keep printing as more happens", "f"),
			switchFlag("all", "show every agent"),
			&cli.StringFlag{Name: "since", Usage: "show all since `WHEN`: 90m, 12h, 2027-03-01 or \"2027-03-01 18:30\""},
			&cli.IntFlag{Name: "lines", Aliases: []string{"n"}, Value: 200, Usage: "without --since, show the last `N` records; 0 for all"},
			jsonFlag(),
		},
		Action: action(printLog),
	}
}

func printLog(ctx context.Context, c call) error {
	query, err := c.logQuery()
	if err != nil {
		return err
	}
	reader := timeline.NewReader(c.Home, query)
	entries, err := reader.Past()
	for _, entry := range entries {
		c.printEntry(entry)
	}
	if err != nil || !c.Bool("follow") {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return reader.Follow(ctx, func(entry timeline.Entry) {
		if c.printEntry(entry); c.out.err != nil {
			stop()
		}
	})
}

func (c call) logQuery() (query timeline.Query, err error) {
	if c.Bool("all") {
		_, err = words(c.Context, 0, 0)
	} else if query.Agent, err = c.agentArgument(); err == nil {
		err = c.logged(query.Agent)
	}
	if errors.Is(err, client.ErrNoAgents) && !c.Args().Present() {
		err = nil
	}
	if err == nil && c.IsSet("since") {
		query.Since, err = c.since()
	}
	if !c.IsSet("since") || c.IsSet("lines") {
		query.Last = c.Int("lines")
	}
	return query, err
}

// unshown are the fields that the line has already, or that only --json has room for.
var unshown = []string{"time", "level", "agent", "msg", "event", "facts", "files", "screen", "turn"}

func (c call) printEntry(entry timeline.Entry) {
	if c.Bool("json") {
		c.printf("%s", entry.Line)
		return
	}
	line := entry.Message
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(entry.Line, &fields)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if value := string(fields[key]); !slices.Contains(unshown, key) {
			if !strings.Contains(value, " ") {
				value = strings.Trim(value, `"`)
			}
			line += " " + key + "=" + value
		}
	}
	if entry.Agent != "" && c.Bool("all") {
		line = string(entry.Agent) + ": " + line
	}
	c.hang(fmt.Sprintf("%s %-5s ", entry.Time.Local().Format("Jan 02 15:04:05.000"), entry.Level), line)
}
