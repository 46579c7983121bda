package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
)

func workflowCommand() *cli.Command {
	waiting := func(more ...cli.Flag) []cli.Flag {
		return append(more, switchFlag("wait", "show its progress, then print its result; fail unless it succeeded"), timeoutFlag(), jsonFlag())
	}
	return &cli.Command{
		Name: "workflow", Usage: "run a graph of shell and agent steps that survives restarts",
		Subcommands: []*cli.Command{{
			Name: "run", Usage: "start a workflow in this directory and environment, and print its id", ArgsUsage: "FILE|-",
			Description: client.WorkflowExample,
			Flags: waiting(
				&cli.StringFlag{Name: "to", Usage: "the `NAME` of the agent that gets the result, and that agent steps take after"},
				keyFlag("workflow")),
			Action: action(runWorkflow),
		}, {
			Name: "list", Usage: "list workflows, newest first",
			Flags:  []cli.Flag{&cli.IntFlag{Name: "limit", Value: 100, Usage: "list the latest `N`"}, jsonFlag()},
			Action: action(listWorkflows),
		}, {
			Name: "show", Usage: "show a workflow's steps, or print the output of one", ArgsUsage: "ID [STEP]",
			Flags: waiting(), Action: action(showWorkflow),
		}, {
			Name: "cancel", Usage: "end a workflow's running steps, and start no more", ArgsUsage: "ID",
			Action: withArgument(cancelWorkflow),
		}, {
			Name: "retry", Usage: "run again the steps that did not succeed, in this environment", ArgsUsage: "ID",
			Flags: waiting(), Action: withArgument(retryWorkflow),
		}},
	}
}

func (c call) workflowRequest() (run api.RunWorkflow, err error) {
	args, err := words(c.Context, 1, 1)
	if err == nil {
		run.Key, err = c.key()
	}
	if err == nil {
		run.Starter, err = byTo(c, c.Starter)
	}
	if err == nil {
		run.File, err = client.WorkflowFile(args[0], c.App.Reader)
	}
	if run.Env = client.LaterEnv(); err == nil {
		run.Dir, err = os.Getwd()
	}
	return run, err
}

func runWorkflow(ctx context.Context, c call) error {
	request, err := c.workflowRequest()
	if err != nil {
		return err
	}
	w, err := client.Submit(ctx, c.Client, "workflow", request.Key, func() (api.Workflow, error) { return c.Daemon.RunWorkflow(ctx, request) })
	if err != nil {
		return err
	}
	return c.begun(ctx, w)
}

func retryWorkflow(ctx context.Context, c call, id api.WorkflowID) error {
	request := api.RetryWorkflow{Env: client.LaterEnv(), Key: client.NewKey()}
	w, err := client.Write(ctx, c.Client, func() (api.Workflow, error) { return c.Daemon.RetryWorkflow(ctx, id, request) })
	if err != nil {
		return err
	}
	return c.begun(ctx, w)
}

func (c call) begun(ctx context.Context, w api.Workflow) error {
	switch {
	case c.Bool("wait"):
		return c.awaitWorkflow(ctx, w)
	case c.Bool("json"):
		return printJSON(c, w)
	}
	c.printf("%s\n", w.ID)
	c.Note("`rouse workflow show --wait %s` follows it", w.ID)
	return nil
}

func (c call) awaitWorkflow(ctx context.Context, w api.Workflow) error {
	w, err := c.follow(ctx, w)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w waiting for workflow %[2]s, which goes on: see `rouse workflow show %[2]s`", client.ErrTimeout, w.ID)
	case err != nil:
		return err
	case c.Bool("json"):
		err = printJSON(c, w)
	case w.Result != "":
		c.printAnswer(w.Result)
	}
	shown(ctx, c, c.NoteShown, w)
	if w.State != api.RunSucceeded {
		return fmt.Errorf("workflow %s %s\n`rouse workflow retry %[1]s` runs the steps that did not succeed", w.ID, withReason(w.State, w.Reason))
	}
	return err
}

func listWorkflows(ctx context.Context, c call) error {
	all, err := client.Read(ctx, c.Client, func() ([]api.Workflow, error) { return c.Daemon.Workflows(ctx, c.Int("limit")) })
	rows := [][]string{{"ID", "STATE", "STEPS", "AGE", "NAME"}}
	for _, w := range all {
		rows = append(rows, []string{string(w.ID), string(w.State), fmt.Sprintf("%d/%d", w.Succeeded, w.Total), explain.Span(time.Since(w.StartedAt)), w.Name})
	}
	return listing(c, all, err, rows, "there are no workflows")
}

func showWorkflow(ctx context.Context, c call) error {
	args, err := words(c.Context, 1, 2)
	if err != nil {
		return err
	}
	id := api.WorkflowID(args[0])
	if len(args) == 2 {
		return c.showStep(ctx, id, api.StepName(args[1]))
	}
	w, err := client.Read(ctx, c.Client, func() (api.Workflow, error) { return c.Daemon.Workflow(ctx, id) })
	switch {
	case err != nil:
		return err
	case c.Bool("wait"):
		return c.awaitWorkflow(ctx, w)
	}
	defer shown(ctx, c, c.NoteShown, w)
	if c.Bool("json") {
		return printJSON(c, w)
	}
	c.printf("%s\n\n", printable(fmt.Sprintf("workflow %s (%s) in %s\n%s", w.ID, w.Name, w.Dir, withReason(w.State, w.Reason))))
	rows := [][]string{{"STEP", "STATE", "TIME", "TASK", "NOTE"}}
	for _, s := range w.Steps {
		rows = append(rows, []string{string(s.Name), string(s.State), elapsed(s.StartedAt, s.EndedAt), string(s.Task), stepNote(s)})
	}
	if err = c.table(rows); w.Result != "" {
		c.printf("\n")
		c.printAnswer(w.Result)
	}
	return err
}

func (c call) showStep(ctx context.Context, id api.WorkflowID, name api.StepName) error {
	if c.Bool("wait") {
		return usage(c.Context, "--wait is for a whole workflow")
	}
	s, err := client.Read(ctx, c.Client, func() (api.Step, error) { return c.Daemon.Step(ctx, id, name) })
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return printJSON(c, s)
	}
	c.printOutput(api.Task{Output: s.Output, Dropped: s.Dropped})
	if s.State == api.RunSucceeded {
		return nil
	}
	hint := ""
	if s.Task != "" {
		hint = fmt.Sprintf("; `rouse task show %s` has all that it printed", s.Task)
	}
	return fmt.Errorf("step %s has not succeeded (%s)%s", s.Name, withReason(s.State, s.Reason), hint)
}

func cancelWorkflow(ctx context.Context, c call, id api.WorkflowID) error {
	w, err := client.Write(ctx, c.Client, func() (api.Workflow, error) { return c.Daemon.CancelWorkflow(ctx, id) })
	if err == nil {
		c.printf("%s is cancelled, with %d of %s done\n", w.ID, w.Succeeded, plural(w.Total, "step"))
	}
	return err
}
