package cli

import (
	"context"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Usage: "copy the database to a new file, while rouse runs", ArgsUsage: "FILE",
		Flags: []cli.Flag{jsonFlag()}, Action: action(backup),
	}
}

func backup(ctx context.Context, c call) error {
	args, err := words(c.Context, 1, 1)
	if err != nil {
		return err
	}
	path, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	made, err := retry(ctx, c, readPatience, func() (api.Backup, error) { return c.daemon.Backup(ctx, path) })
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, made)
	}
	c.printf("wrote %s (%d bytes)\n", made.Path, made.Bytes)
	return nil
}

func pruneCommand() *cli.Command {
	return &cli.Command{
		Name: "prune", Usage: "forget old messages, tasks, workflows and scheduled runs that have ended",
		Description: "What is still owed or running stays. The key of a forgotten message no longer guards against a repeat.",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "older-than", Usage: "forget what ended more than `D` ago, such as 30d"}, jsonFlag()},
		Action:      action(prune),
	}
}

func prune(ctx context.Context, c call) error {
	if _, err := words(c.Context, 0, 0); err != nil {
		return err
	}
	// Elsewhere a bare 30 is seconds. Here it may well mean days, and a wrong
	// guess cannot be undone.
	if !strings.ContainsFunc(c.String("older-than"), unicode.IsLetter) {
		return usage(c.Context, "say what to forget with --older-than and a unit, such as 30d or 12h")
	}
	age, err := duration(c.Context, "older-than")
	if err != nil {
		return err
	}
	pruned, err := retry(ctx, c, writePatience, func() (api.Pruned, error) { return c.daemon.Prune(ctx, time.Now().Add(-age)) })
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, pruned)
	}
	c.printf("forgot %s, %s, %s, %s and %s\n", plural(pruned.Messages, "message"), plural(pruned.Turns, "turn"), plural(pruned.Tasks, "task"),
		plural(pruned.Workflows, "workflow"), plural(pruned.ScheduledRuns, "scheduled run"))
	return nil
}
