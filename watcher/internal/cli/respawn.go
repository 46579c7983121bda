package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/supervise"
)

func respawnCommand() *cli.Command {
	return &cli.Command{
		Name: "respawn", Usage: "start an agent again on its session, once it is idle", ArgsUsage: "[NAME]",
		Description: "The new process runs the program as it is installed now. With --all the agents go one by one, and the first failure stops the rest.",
		Flags:       []cli.Flag{switchFlag("all", "respawn every running agent"), timeoutFlag()},
		Action:      action(respawn),
	}
}

func respawn(ctx context.Context, c call) error {
	names, err := c.namedOrAll()
	if err != nil {
		return err
	}
	for i, name := range names {
		if err := c.respawnOne(ctx, name); err != nil && i+1 < len(names) {
			return fmt.Errorf("%w\nleft as they were: %s", err, client.ListNames(names[i+1:]))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c call) respawnOne(ctx context.Context, name api.AgentName) error {
	before, err := client.Read(ctx, c.Client, func() (supervise.Report, error) { return c.Watcher.Report(ctx, name) })
	if err != nil {
		return err
	}
	var unfit string
	switch {
	case before.State == supervise.StateStopped || before.Brake.On():
		unfit = "is not running; its next start is a new process anyway"
	case name == c.Caller():
		unfit = "runs this command, so it would never be idle"
	case before.FailedStarts > 0 && before.PID == 0:
		return fmt.Errorf("agent %[1]q is failing to start as it is: see `rouse why %[1]s`", name)
	case before.State != supervise.StateIdle:
		c.Note("%s is %s; waiting until it is idle", name, before.State)
	}
	if unfit != "" && !c.Bool("all") {
		return fmt.Errorf("agent %q %s", name, unfit)
	} else if unfit != "" {
		c.printf("%s is skipped: it %s\n", name, unfit)
		return nil
	}
	after, err := client.Write(ctx, c.Client, func() (supervise.Report, error) {
		return c.Watcher.Respawn(ctx, name, supervise.Respawn{PID: before.PID})
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return c.respawnTimedOut(context.WithoutCancel(ctx), before)
	}
	if err == nil {
		c.printf("%s is respawned: pid %d, session %s\n", name, after.PID, after.Session)
	}
	return err
}

func (c call) respawnTimedOut(ctx context.Context, before supervise.Report) error {
	if now, _ := c.Report(ctx, before.Name); now.PID == before.PID {
		return fmt.Errorf("%w waiting for %s, so agent %q was not respawned", client.ErrTimeout, cmp.Or(now.RespawnWait, liveness.WaitTurn), before.Name)
	}
	return fmt.Errorf("%w while agent %[2]q was starting again, which goes on: see `rouse why %[2]s`", client.ErrTimeout, before.Name)
}
