package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
)

func scheduleCommand() *cli.Command {
	return &cli.Command{
		Name: "schedule", Usage: "send a message or start work at set times",
		Subcommands: []*cli.Command{{
			Name: "add", Usage: "store a schedule, and print its id",
			Description: "Give one of --cron, --at and --in, and one of --send, --delegate, --run and --workflow:\n\n" +
				`  rouse schedule add --cron '30 9 * * mon-fri' --send 'Triage the new issues.'`,
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "cron", Usage: "at each `SLOT` of minute, hour, day, month and weekday; or @hourly, @daily, '@every 10m'"},
				&cli.StringFlag{Name: "at", Usage: "once, at `TIME`: 17:30, or '2031-05-17 17:30'"},
				&cli.StringFlag{Name: "in", Usage: "once, after `D`, such as 90m"},
				&cli.StringFlag{Name: "tz", Usage: "read the times in `ZONE`, such as Europe/Berlin, not in this shell's"},
				&cli.StringFlag{Name: "send", Usage: "send `TEXT` to the agent"},
				&cli.StringFlag{Name: "delegate", Usage: "give `PROMPT` to a new child of the agent"},
				&cli.StringFlag{Name: "run", Usage: "run a shell `COMMAND` in this directory and environment"},
				&cli.StringFlag{Name: "workflow", Usage: "run the workflow that `FILE` holds now"},
				&cli.StringFlag{Name: "to", Usage: "the agent's `NAME`; it also gets the results of --delegate and --workflow"},
				switchFlag("worktree", "give each child of --delegate a git worktree"), keyFlag("schedule"), jsonFlag(),
			},
			Action: action(addSchedule),
		}, {
			Name: "list", Usage: "list the schedules, or the runs of one", ArgsUsage: "[ID]",
			Flags:  []cli.Flag{&cli.IntFlag{Name: "limit", Value: 100, Usage: "list the latest `N` runs"}, jsonFlag()},
			Action: action(listSchedules),
		}, {
			Name: "remove", Usage: "forget a schedule; a run that has begun goes on", ArgsUsage: "ID",
			Action: withArgument(removeSchedule),
		}},
	}
}

// oneOf returns the only one of these flags that was given.
func (c call) oneOf(flags ...string) (string, error) {
	given := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !c.IsSet(flag) })
	if len(given) != 1 {
		return "", usage(c.Context, "give exactly one of --%s", strings.Join(flags, ", --"))
	}
	return given[0], nil
}

func (c call) when() (api.When, error) {
	when := api.When{Cron: c.String("cron"), At: c.String("at"), In: c.String("in"), Zone: cmp.Or(strings.TrimSpace(c.String("tz")), localZone())}
	if _, err := c.oneOf("cron", "at", "in"); err != nil {
		return when, err
	}
	_, err := duration(c.Context, "in")
	return when, err
}

// localZone names this shell's time zone, which need not be the daemon's.
func localZone() string {
	zone, set := os.LookupEnv("TZ")
	if zone = strings.TrimPrefix(zone, ":"); set && !filepath.IsAbs(zone) {
		return cmp.Or(zone, "UTC")
	}
	path := cmp.Or(zone, "/etc/localtime")
	if target, err := os.Readlink(path); err == nil {
		path = target
	}
	if _, name, found := strings.Cut(path, "zoneinfo/"); found {
		return name
	}
	return "Local"
}

func (c call) work() (w api.Work, err error) {
	flag, err := c.oneOf("send", "delegate", "run", "workflow")
	if err == nil {
		w.Dir, err = os.Getwd()
	}
	if err != nil {
		return w, err
	}
	switch w.Text, w.Worktree = c.String(flag), c.Bool("worktree"); flag {
	case "run":
		// An agent's own command lasts as long as the agent, but reports to nobody.
		w.Kind, w.Starter = api.WorkCommand, api.Starter{Agent: c.Caller(), Notify: c.IsSet("to")}
	case "send":
		if w.Kind, w.Starter.Agent = api.WorkMessage, c.Caller(); c.IsSet("to") || c.Caller() == "" {
			w.Starter.Agent, err = byTo(c, c.Recipient)
		}
	case "delegate":
		w.Kind = api.WorkDelegate
		if w.Starter, err = byTo(c, c.Starter); w.Starter.Agent == "" {
			_, err = byTo(c, c.Parent)
		}
	default:
		w.Kind, w.Text = api.WorkWorkflow, ""
		if w.Starter, err = byTo(c, c.Starter); err == nil {
			w.File, err = client.WorkflowFile(c.String(flag), c.App.Reader)
		}
	}
	return w, err
}

func addSchedule(ctx context.Context, c call) error {
	add := api.AddSchedule{Env: client.LaterEnv()}
	var err error
	add.Work, err = c.work()
	if err == nil {
		add.When, err = c.when()
	}
	if err == nil {
		add.Key, err = c.key()
	}
	if err != nil {
		return err
	}
	s, err := client.Submit(ctx, c.Client, "schedule", add.Key, func() (api.Schedule, error) { return c.Daemon.AddSchedule(ctx, add) })
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return printJSON(c, s)
	}
	if c.printf("%s\n", s.ID); !s.Next.IsZero() {
		c.Note("the next run is at %s", nextRun(s))
	}
	if s.Kind == api.WorkWorkflow {
		c.Note("it runs %s as it is now; after an edit, remove the schedule and add it again", add.Work.File.Path)
	}
	return nil
}

func nextRun(s api.Schedule) string {
	if s.Next.IsZero() {
		return "never"
	}
	zone, err := time.LoadLocation(s.When.Zone)
	if err != nil {
		zone = time.Local
	}
	return fmt.Sprintf("%s (in %s)", s.Next.In(zone).Format("Mon 2006-01-02 15:04 MST"), explain.Span(max(0, time.Until(s.Next))))
}

func listSchedules(ctx context.Context, c call) error {
	args, err := words(c.Context, 0, 1)
	if err != nil {
		return err
	}
	if len(args) == 1 {
		return c.listRuns(ctx, api.ScheduleID(args[0]))
	}
	all, err := client.Read(ctx, c.Client, func() ([]api.Schedule, error) { return c.Daemon.Schedules(ctx) })
	rows := [][]string{{"ID", "WHEN", "NEXT", "LAST RUN", "WHAT"}}
	for _, s := range all {
		when, last, what := "once", "none", string(s.Kind)
		if s.When.Cron != "" {
			when = s.When.Cron + " " + s.When.Zone
		}
		if s.Last != nil {
			last = fmt.Sprintf("%s, %s", s.Last.State, explain.Ago(s.Last.StartedAt, time.Now()))
		}
		if s.Skipped > 0 {
			last += fmt.Sprintf(" (%s skipped)", plural(s.Skipped, "slot"))
		}
		if s.Starter.Agent != "" {
			what += " for " + string(s.Starter.Agent)
		}
		rows = append(rows, []string{string(s.ID), when, nextRun(s), last, fmt.Sprintf("%s: %.40s", what, s.Preview)})
	}
	return listing(c, all, err, rows, "there are no schedules")
}

func (c call) listRuns(ctx context.Context, id api.ScheduleID) error {
	runs, err := client.Read(ctx, c.Client, func() ([]api.ScheduledRun, error) { return c.Daemon.ScheduledRuns(ctx, id, c.Int("limit")) })
	rows := [][]string{{"SLOT", "STATE", "TIME", "WORK", "NOTE"}}
	for _, r := range runs {
		rows = append(rows, []string{r.Slot.Local().Format(time.DateTime + " MST"), string(r.State), elapsed(r.StartedAt, r.EndedAt), r.Work, r.Reason})
	}
	return listing(c, runs, err, rows, "it has not run yet")
}

func removeSchedule(ctx context.Context, c call, id api.ScheduleID) error {
	s, err := client.Write(ctx, c.Client, func() (api.Schedule, error) { return c.Daemon.RemoveSchedule(ctx, id) })
	if err != nil {
		return err
	}
	if c.printf("%s is removed\n", s.ID); s.Last != nil && s.Last.State.Open() {
		c.Note("its %s %s goes on, unless you cancel it", s.Kind, s.Last.Work)
	}
	return nil
}
