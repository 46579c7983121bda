package cli

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds/generic"
	"rouse/watcher/internal/record"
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
	parent, err := c.parent()
	if err != nil {
		return err
	}
	reply, err := c.delegate(ctx, api.Delegate{Parent: parent, Prompt: prompt, Worktree: c.Bool("worktree"), Key: key})
	if err != nil {
		return err
	}
	switch task := reply.Task; {
	case reply.Existing:
		c.note("that was delegated before, as %s, which is %s", task.ID, task.State)
	case task.State == api.TaskQueued:
		c.note("%s waits until %s has room for another child", task.ID, parent)
	}
	switch {
	case c.Bool("wait"):
		return waitTask(ctx, c, reply.Task.ID)
	case c.Bool("json"):
		return printJSON(c, reply.Task)
	}
	c.printf("%s\n", reply.Task.ID)
	return nil
}

// parent returns the agent that work is done for. An agent cannot name another,
// whose children might have more permission than it has itself.
func (c call) parent() (api.AgentName, error) {
	name, err := c.meantParent()
	if rec, _ := record.Of(c.home, name).Load(); err == nil && rec.Spec.Kind == generic.Name {
		return "", fmt.Errorf("agent %q is a generic one, which would run a task's result as its input: name another", name)
	}
	return name, err
}

func (c call) meantParent() (api.AgentName, error) {
	caller := c.caller()
	if caller == "" {
		return c.recipient()
	}
	if c.IsSet("to") && api.AgentName(c.String("to")) != caller {
		return "", fmt.Errorf("this runs in the pane of %s, which can only be the parent itself", caller)
	}
	return caller, nil
}

// delegate completes a request from the parent's record, and makes it.
func (c call) delegate(ctx context.Context, request api.Delegate) (api.Delegated, error) {
	if err := c.mustExist(request.Parent); err != nil {
		return api.Delegated{}, err
	}
	parent, err := record.Of(c.home, request.Parent).Load()
	if err != nil {
		return api.Delegated{}, err
	}
	request.Dir, request.Inside = parent.Spec.Dir, c.caller() == request.Parent
	reply, err := submit(ctx, c, "task", request.Key, func() (api.Delegated, error) { return c.daemon.Delegate(ctx, request) })
	if err == nil && parent.State.Down != "" {
		c.note("%s waits for its parent, which is stopped: `rouse up %s`", reply.Task.ID, request.Parent)
	}
	return reply, err
}

// notePrinted keeps a result that its own agent has just been shown from being
// pasted to it too. If that fails the agent sees it twice, and loses nothing.
func (c call) notePrinted(ctx context.Context, t api.Task) {
	if t.Agent != nil && !t.State.Open() && t.Agent.Parent == c.caller() {
		c.printedToCaller(ctx, string(t.ID))
	}
}

func (c call) printedToCaller(ctx context.Context, source string) {
	_, _ = retry(ctx, c, writePatience, func() (api.None, error) { return api.None{}, c.daemon.Printed(ctx, c.caller(), source) })
}
