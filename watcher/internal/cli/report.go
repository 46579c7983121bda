package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
	"rouse/watcher/internal/recap"
	"rouse/watcher/internal/record"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "say what finished, what failed, what was recovered and what needs a person",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "since", Usage: "look back over `D`", DefaultText: "12h"},
			&cli.IntFlag{Name: "limit", Usage: "list the newest `N` of each section; the counts are of all", Value: 20},
			jsonFlag(),
		},
		Action: action(report),
	}
}

func report(ctx context.Context, c call) error {
	span, err := duration(c.Context, "since")
	if err != nil {
		return err
	}
	now := time.Now()
	in := recap.Facts{Now: now, Since: now.Add(-cmp.Or(span, 12*time.Hour)), Limit: c.Int("limit")}
	gaps := c.gather(ctx, &in)
	out := recap.Make(in)
	if out.Complete = gaps == nil; gaps != nil {
		gaps = fmt.Errorf("the report is incomplete: %w", gaps)
	}
	if c.Bool("json") {
		return errors.Join(printJSON(c, out), gaps)
	}
	return errors.Join(c.printReport(out, now), gaps)
}

// gather reads all that it can, and returns what it could not.
func (c call) gather(ctx context.Context, in *recap.Facts) error {
	patient, cancel := context.WithTimeout(ctx, client.WritePatience)
	defer cancel()
	var workErr, alertErr error
	in.Work, workErr = c.Daemon.Report(patient, in.Since, in.Limit)
	in.Alerts, alertErr = alert.Open(c.Home).Since(in.Since)
	s, err := c.Status(ctx)
	in.DaemonDown, in.WatcherDown = s.Daemon == nil, s.Watcher == nil
	for _, a := range s.Agents {
		respawns, readErr := record.Of(c.Home, a.Name).RespawnsSince(in.Since)
		agent := recap.Agent{Name: a.Name, Child: a.Parent != "", State: a.State, Problem: a.Problem, Respawns: respawns}
		if a.Queued != nil {
			agent.Queued = *a.Queued
		}
		in.Agents, err = append(in.Agents, agent), errors.Join(err, readErr)
	}
	return errors.Join(workErr, alertErr, err)
}

func (c call) printReport(r recap.Report, now time.Time) error {
	c.printf("Since %s (%s)\n", r.Since.Local().Format("Mon 2 Jan 15:04"), explain.Ago(r.Since, now))
	layout := "15:04"
	if now.Sub(r.Since) >= 24*time.Hour {
		layout = "2 Jan 15:04"
	}
	var err error
	for _, part := range []struct {
		heading string
		api.Section
	}{{"Needs a person", r.NeedsPerson}, {"Failed or stopped", r.Failed}, {"Recovered", r.Recovered}, {"Finished", r.Finished}} {
		var counts []string
		total := 0
		for _, subject := range slices.Sorted(maps.Keys(part.Counts)) {
			counts, total = append(counts, plural(part.Counts[subject], string(subject))), total+part.Counts[subject]
		}
		c.printf("\n%s: %s\n", part.heading, cmp.Or(strings.Join(counts, ", "), "nothing"))
		if more := total - len(part.Entries); more > 0 {
			c.printf("  (%d earlier; --limit lists more)\n", more)
		}
		var rows [][]string
		for _, e := range part.Entries {
			what := e.State
			if e.Title != "" {
				what += fmt.Sprintf(" %q", clip(e.Title, 40))
			}
			if e.Reason != "" {
				what += ": " + clip(e.Reason, 160)
			}
			rows = append(rows, []string{"", e.At.Local().Format(layout), strings.TrimSpace(string(e.Subject) + " " + e.ID), cmp.Or(string(e.Agent), "-"), what})
		}
		err = errors.Join(err, c.table(rows))
	}
	if r.Queued > 0 {
		c.printf("\nStill queued: %s\n", plural(r.Queued, "message"))
	}
	return err
}
