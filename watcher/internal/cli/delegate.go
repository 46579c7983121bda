package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
)

func delegateCommand() *cli.Command {
	return &cli.Command{
		Name: "delegate", Usage: "give work to a child agent, whose answer goes to its parent", ArgsUsage: "TEXT|-",
		Description: "Prints the task's id once it is on disk. The child has its parent's kind, arguments, directory and permissions.\n" +
			"In an agent's pane, that agent is the parent.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "the `PARENT`'s name"},
			switchFlag("worktree", "work in a git worktree of the parent's last commit, on a branch of its own"),
			keyFlag("task"),
			switchFlag("wait", "wait for its end and print the answer instead; fail unless it succeeded"),
			timeoutFlag(),
			jsonFlag(),
		},
		Action: action(delegate),
	}
}

func delegate(ctx context.Context, c call) error {
	prompt, err := c.text()
	if err != nil {
		return err
	}
	key, err := c.key()
	if err != nil {
		return err
	}
	parent, err := byTo(c, c.Parent)
	if err != nil {
		return err
	}
	reply, err := c.Delegate(ctx, api.Delegate{Parent: parent, Prompt: prompt, Worktree: c.Bool("worktree"), Key: key})
	if err != nil {
		return err
	}
	switch task := reply.Task; {
	case reply.Existing:
		c.Note("that was delegated before, as %s, which is %s", task.ID, task.State)
	case task.State == api.TaskQueued:
		c.Note("%s waits until %s has room for another child", task.ID, parent)
	}
	if c.Bool("wait") {
		return waitTask(ctx, c, reply.Task.ID)
	}
	return printID(c, reply.Task.ID, reply.Task)
}
