package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/supervise"
)

func verdictCommand() *cli.Command {
	return &cli.Command{
		Name: "verdict", Usage: "judge an agent by its state files alone", ArgsUsage: "[NAME]",
		Description: "It acts on nothing, and needs nothing running. `rouse why` adds what the pane and the process show.",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "at", Usage: "judge as of `EPOCH`, in seconds since 1970"}, jsonFlag()},
		Action:      action(verdict),
	}
}

// ladderVerdict is the output of `rouse verdict --json`. Lengths are in seconds.
type ladderVerdict struct {
	Name api.AgentName `json:"name"`
	liveness.Judgement
	At  time.Time `json:"at"`
	Age *float64  `json:"age,omitempty"`
	liveness.Files
	Grace         float64 `json:"grace"`
	UnstickWindow float64 `json:"unstickWindow"`
	DeadThreshold float64 `json:"deadThreshold"`
	StaleCeiling  float64 `json:"staleCeiling"`
}

func verdict(_ context.Context, c call) error {
	name, err := c.agentArgument()
	if errors.Is(err, client.ErrNoAgents) {
		// The files may be another program's work.
		name, err = api.DefaultAgent, nil
	}
	if err != nil {
		return err
	}
	now := time.Now()
	if c.IsSet("at") {
		if now, err = signals.ParseEpoch(c.String("at")); err != nil {
			return usage(c.Context, "--at: %v", err)
		}
		now = cmp.Or(now, time.Unix(0, 0))
	}
	cfg, err := config.Load(c.Home, os.Getenv)
	if err != nil {
		return err
	}
	for _, warning := range cfg.Warnings {
		c.Note("WARN: %s", warning)
	}
	files, excuse, err := supervise.LadderFiles(c.Home, name)
	if err != nil {
		return err
	}
	if files.Anchor.IsZero() && c.MustExist(name) != nil {
		c.Note("rouse has never started an agent %q", name)
	}
	w := cfg.Monitor.Watcher
	out := ladderVerdict{
		Name: name, Judgement: liveness.FromFiles(files, excuse, w, now), At: now, Files: files,
		Grace: w.Grace.Seconds(), UnstickWindow: w.UnstickWindow.Seconds(), DeadThreshold: w.DeadThreshold.Seconds(), StaleCeiling: w.StaleCeiling.Seconds(),
	}
	if !files.Anchor.IsZero() {
		out.Age = new(files.Age(excuse, now).Seconds())
	}
	if c.Bool("json") {
		return printJSON(c, out)
	}
	c.printf("%s %s\n", out.Verdict, out.Reason)
	for _, line := range explain.Files(files, now) {
		c.printf("  %s\n", printable(line))
	}
	return nil
}
