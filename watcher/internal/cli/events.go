package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/timeline"
)

func eventsCommand() *cli.Command {
	return &cli.Command{
		Name: "events", Usage: "print events as they happen, one JSON object a line", ArgsUsage: "[NAME]",
		Description: "Events are message states, verdicts, respawns, holds, alerts and tasks: of every agent, or of NAME. " +
			"To go on where a script stopped, give --since the cursor of the last event that it handled. It needs nothing running.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "since", Usage: "start after `WHEN`: an event's cursor, 90m, 12h or 2027-03-01", DefaultText: "now"},
			switchFlag("no-follow", "print the events so far, and exit; all that are kept, without --since"),
		},
		Action: action(printEvents),
	}
}

func printEvents(ctx context.Context, c call) error {
	var only api.AgentName
	args, err := words(c.Context, 0, 1)
	if len(args) == 1 {
		if only, err = c.agentName(args[0]); err == nil {
			err = c.logged(only)
		}
	}
	if err != nil {
		return err
	}
	after, err := c.cursor()
	if err != nil {
		return err
	}
	events := timeline.NewEvents(c.Home, after)
	if c.IsSet("since") && events.Outrun() {
		c.Note("the logs no longer reach that far back, so some events may be missing")
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := json.NewEncoder(c.out)
	out.SetEscapeHTML(false)
	emit := func(e timeline.Event) {
		if ctx.Err() == nil && (only == "" || e.Agent == only) {
			if err := out.Encode(e); err != nil {
				stop(err)
			}
		}
	}
	if err = events.Past(emit); err == nil && !c.Bool("no-follow") {
		err = events.Follow(ctx, emit)
	}
	return cmp.Or(err, context.Cause(ctx))
}

func (c call) cursor() (after timeline.Cursor, err error) {
	switch text := strings.TrimSpace(c.String("since")); {
	case timeline.IsCursor(text):
		if err := after.UnmarshalText([]byte(text)); err != nil {
			return after, usage(c.Context, "--since %v", err)
		}
		return after, nil
	case c.IsSet("since"):
		since, err := c.since()
		return timeline.CursorAt(since), err
	case c.Bool("no-follow"):
		return timeline.CursorAt(time.Time{}), nil
	}
	return timeline.CursorAt(time.Now()), nil
}
