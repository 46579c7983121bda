package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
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
			Description: workflowExample,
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
			Action: action(cancelWorkflow),
		}, {
			Name: "retry", Usage: "run again the steps that did not succeed, in this environment", ArgsUsage: "ID",
			Flags: waiting(), Action: action(retryWorkflow),
		}},
	}
}

const workflowExample = `A workflow is a YAML file such as:

  steps:
    test:
      run: make test
      timeout: 10m
      idempotent: true
    review:
      needs: test
      prompt: Sum up this test run. ${{ steps.test.output }}
    save:
      env:
        TEXT: ${{ steps.review.output }}
      run: printf '%s\n' "$TEXT" >review.txt`

func (c call) workflowRequest() (run api.RunWorkflow, err error) {
	args, err := words(c.Context, 1, 1)
	if err == nil {
		run.Key, err = c.key()
	}
	if err == nil {
		run.Starter, err = c.starter()
	}
	if err == nil {
		run.File, err = c.workflowFile(args[0])
	}
	if run.Env = laterEnv(); err == nil {
		run.Dir, err = os.Getwd()
	}
	return run, err
}

func runWorkflow(ctx context.Context, c call) error {
	request, err := c.workflowRequest()
	if err != nil {
		return err
	}
	w, err := submit(ctx, c, "workflow", request.Key, func() (api.Workflow, error) { return c.daemon.RunWorkflow(ctx, request) })
	if err != nil {
		return err
	}
	return c.begun(ctx, w)
}

func retryWorkflow(ctx context.Context, c call) error {
	args, err := words(c.Context, 1, 1)
	if err != nil {
		return err
	}
	request := api.RetryWorkflow{Env: laterEnv()}
	if request.Key, err = c.key(); err != nil {
		return err
	}
	w, err := retry(ctx, c, writePatience, func() (api.Workflow, error) { return c.daemon.RetryWorkflow(ctx, api.WorkflowID(args[0]), request) })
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
	c.note("`rouse workflow show --wait %s` follows it", w.ID)
	return nil
}

func (c call) awaitWorkflow(ctx context.Context, w api.Workflow) error {
	w, err := c.follow(ctx, w)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w waiting for workflow %[2]s, which goes on: see `rouse workflow show %[2]s`", timeoutError{}, w.ID)
	case err != nil:
		return err
	case c.Bool("json"):
		err = printJSON(c, w)
	case w.Result != "":
		c.printAnswer(w.Result)
	}
	c.noteShown(ctx, w)
	if w.State != api.RunSucceeded {
		return fmt.Errorf("workflow %s %s\n`rouse workflow retry %[1]s` runs the steps that did not succeed", w.ID, withReason(w.State, w.Reason))
	}
	return err
}

// noteShown keeps a result that its own agent has just read from being pasted to it too.
func (c call) noteShown(ctx context.Context, w api.Workflow) {
	if !w.State.Open() && w.Starter.Notify && w.Starter.Agent == c.caller() {
		c.printedToCaller(ctx, string(w.ID))
	}
}

func withReason(state api.RunState, reason string) string {
	return strings.TrimSuffix(string(state)+": "+reason, ": ")
}

func listWorkflows(ctx context.Context, c call) error {
	if _, err := words(c.Context, 0, 0); err != nil {
		return err
	}
	all, err := retry(ctx, c, readPatience, func() ([]api.Workflow, error) { return c.daemon.Workflows(ctx, c.Int("limit")) })
	rows := [][]string{{"ID", "STATE", "STEPS", "AGE", "NAME"}}
	for _, w := range all {
		rows = append(rows, []string{string(w.ID), string(w.State), fmt.Sprintf("%d/%d", w.Succeeded, w.Total), explain.Span(time.Since(w.StartedAt)), w.Name})
	}
	return listing(c, all, err, rows, "there are no workflows")
}

// listing prints items as JSON, or else rows, which start with a heading.
func listing[T any](c call, items []T, err error, rows [][]string, none string) error {
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return printJSON(c, items)
	case len(items) == 0:
		c.note("%s", none)
		return nil
	}
	return c.table(rows)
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
	w, err := retry(ctx, c, readPatience, func() (api.Workflow, error) { return c.daemon.Workflow(ctx, id) })
	switch {
	case err != nil:
		return err
	case c.Bool("wait"):
		return c.awaitWorkflow(ctx, w)
	}
	defer c.noteShown(ctx, w)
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
	s, err := retry(ctx, c, readPatience, func() (api.Step, error) { return c.daemon.Step(ctx, id, name) })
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

func cancelWorkflow(ctx context.Context, c call) error {
	args, err := words(c.Context, 1, 1)
	if err != nil {
		return err
	}
	w, err := retry(ctx, c, writePatience, func() (api.Workflow, error) { return c.daemon.CancelWorkflow(ctx, api.WorkflowID(args[0])) })
	if err == nil {
		c.printf("%s is cancelled, with %d of %s done\n", w.ID, w.Succeeded, plural(w.Total, "step"))
	}
	return err
}
