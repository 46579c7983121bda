package cli

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/urfave/cli/v2"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/internal/client"
)

func pruneCommand() *cli.Command {
	return &cli.Command{
		Name: "prune", Usage: "forget old messages, tasks, workflows, scheduled runs and alerts that have ended",
		Description: "What is still owed or running stays. The key of a forgotten message no longer guards against a repeat.",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "older-than", Usage: "forget what ended more than `D` ago, such as 30d"}, jsonFlag()},
		Action:      action(prune),
	}
}

func prune(ctx context.Context, c call) error {
	// Elsewhere a bare 30 is seconds. Here it may well mean days, and a wrong
	// guess cannot be undone.
	if !strings.ContainsFunc(c.String("older-than"), unicode.IsLetter) {
		return usage(c.Context, "say what to forget with --older-than and a unit, such as 30d or 12h")
	}
	age, err := duration(c.Context, "older-than")
	if err != nil {
		return err
	}
	var pruned struct {
		api.Pruned
		Alerts int `json:"alerts"`
	}
	before := time.Now().Add(-age)
	if pruned.Pruned, err = client.Write(ctx, c.Client, func() (api.Pruned, error) { return c.Daemon.Prune(ctx, before) }); err != nil {
		return err
	}
	pruned.Alerts, err = alert.Open(c.Home).Prune(before)
	if c.Bool("json") {
		return errors.Join(printJSON(c, pruned), err)
	}
	c.printf("forgot %s, %s, %s, %s, %s and %s\n", plural(pruned.Messages, "message"), plural(pruned.Turns, "turn"), plural(pruned.Tasks, "task"),
		plural(pruned.Workflows, "workflow"), plural(pruned.ScheduledRuns, "scheduled run"), plural(pruned.Alerts, "alert"))
	return err
}
