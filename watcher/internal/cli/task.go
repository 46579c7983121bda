package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
)

func taskCommand() *cli.Command {
	return &cli.Command{
		Name: "task", Usage: "run shell commands in the background, and follow them and delegated work",
		Subcommands: []*cli.Command{{
			Name: "run", Usage: "start a command in this directory and environment, and print its id", ArgsUsage: "-- COMMAND [ARG...]",
			Description: "A single argument is run by sh. Several are a program and its arguments, taken as they are.",
			Flags: []cli.Flag{
				keyFlag("task"),
				switchFlag("wait", "wait for its end and print its output instead; fail unless it succeeded"), timeoutFlag(), jsonFlag(),
			},
			Action: action(runTask),
		}, {
			Name: "list", Usage: "list tasks, newest first",
			Flags:  []cli.Flag{&cli.IntFlag{Name: "limit", Value: 100, Usage: "list the latest `N`"}, jsonFlag()},
			Action: action(listTasks),
		}, {
			Name: "show", Usage: "show a task and its output so far", ArgsUsage: "ID",
			Flags: []cli.Flag{jsonFlag()}, Action: withArgument(showTask),
		}, {
			Name: "wait", Usage: "wait for a task's end and print its output; fail unless it succeeded", ArgsUsage: "ID",
			Flags: []cli.Flag{timeoutFlag(), jsonFlag()}, Action: withArgument(waitTask),
		}, {
			Name: "cancel", Usage: "end a task, with the processes and the children that it started", ArgsUsage: "ID",
			Action: withArgument(cancelTask),
		}},
	}
}

func (c call) taskRequest() (api.RunTask, error) {
	// Without the "--", a flag meant for the command could be taken as ours.
	before, command := split(c.Context)
	if len(before) > 0 || strings.TrimSpace(strings.Join(command, "")) == "" {
		return api.RunTask{}, usage(c.Context, "give the command after --, as in `rouse task run -- make test`")
	}
	if len(command) == 1 {
		command = []string{"/bin/sh", "-c", command[0]}
	}
	key, err := c.key()
	if err != nil {
		return api.RunTask{}, err
	}
	dir, err := os.Getwd()
	return api.RunTask{Command: command, Dir: dir, Env: os.Environ(), Key: key}, err
}

func runTask(ctx context.Context, c call) error {
	request, err := c.taskRequest()
	if err != nil {
		return err
	}
	task, err := client.Submit(ctx, c.Client, "task", request.Key, func() (api.Task, error) { return c.Daemon.RunTask(ctx, request) })
	switch {
	case err != nil:
		return err
	case c.Bool("wait"):
		return waitTask(ctx, c, task.ID)
	}
	return printID(c, task.ID, task)
}

func listTasks(ctx context.Context, c call) error {
	tasks, err := client.Read(ctx, c.Client, func() ([]api.Task, error) { return c.Daemon.Tasks(ctx, c.Int("limit")) })
	rows := [][]string{{"ID", "STATE", "AGE", "WORK"}}
	for _, t := range tasks {
		rows = append(rows, []string{string(t.ID), taskState(t), explain.Span(time.Since(t.StartedAt)), fmt.Sprintf("%.60s", taskWork(t))})
	}
	return listing(c, tasks, err, rows, "there are no tasks")
}

func showTask(ctx context.Context, c call, id api.TaskID) error {
	t, err := client.Read(ctx, c.Client, func() (api.Task, error) { return c.Daemon.Task(ctx, id) })
	if err != nil {
		return err
	}
	defer shown(ctx, c, c.NotePrinted, t)
	if c.Bool("json") {
		return printJSON(c, t)
	}
	rows := slices.Concat([][]string{{"id", string(t.ID)}, {"state", taskState(t)}}, taskDetails(t),
		[][]string{{"started", t.StartedAt.Local().Format(time.DateTime)}})
	if !t.EndedAt.IsZero() {
		rows = append(rows, []string{"ended", t.EndedAt.Local().Format(time.DateTime)})
	}
	if t.Reason != "" {
		rows = append(rows, []string{"reason", t.Reason})
	}
	err = c.table(rows)
	if len(t.Output) > 0 {
		c.printf("\n")
		c.printOutput(t)
	}
	return err
}

func waitTask(ctx context.Context, c call, id api.TaskID) error {
	t, err := client.Await(ctx, c.Client, func() (api.Task, error) { return c.Daemon.WaitTask(ctx, id) })
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w waiting for task %[2]s, which was not cancelled: see `rouse task show %[2]s`", client.ErrTimeout, id)
	case err != nil:
		return err
	case c.Bool("json"):
		err = printJSON(c, t)
	default:
		c.printOutput(t)
	}
	shown(ctx, c, c.NotePrinted, t)
	if t.State != api.TaskSucceeded {
		return fmt.Errorf("task %s %s", t.ID, withReason(taskState(t), t.Reason))
	}
	return err
}

func cancelTask(ctx context.Context, c call, id api.TaskID) error {
	t, err := client.Write(ctx, c.Client, func() (api.Task, error) { return c.Daemon.CancelTask(ctx, id) })
	if err == nil {
		c.printf("%s is cancelled\n", t.ID)
		shown(ctx, c, c.NotePrinted, t)
	}
	return err
}

func taskWork(t api.Task) string {
	if t.Agent != nil {
		return "for " + string(t.Agent.Parent) + ": " + t.Agent.Prompt
	}
	return strings.Join(t.Command, " ")
}

func taskDetails(t api.Task) [][]string {
	a := t.Agent
	if a == nil {
		return [][]string{{"command", taskWork(t)}, {"directory", t.Dir}}
	}
	rows := [][]string{{"prompt", fmt.Sprintf("%.200s", a.Prompt)}, {"parent", string(a.Parent)}}
	if t.State == api.TaskRunning {
		rows = append(rows, []string{"child", string(a.Child)})
	}
	if a.Background {
		rows = append(rows, []string{"waiting", "for the child's background work to end"})
	}
	if a.Sandbox != nil {
		rows = append(rows, []string{"worktree", a.Sandbox.Path}, []string{"branch", a.Sandbox.Branch})
	}
	if a.Result != "" {
		rows = append(rows, []string{"result", string(a.Result)})
	}
	return rows
}

func taskState(t api.Task) string {
	if t.State == api.TaskFailed && t.ExitStatus != nil {
		return fmt.Sprintf("failed (exit %d)", *t.ExitStatus)
	}
	return string(t.State)
}

func (c call) printOutput(t api.Task) {
	if t.Dropped > 0 {
		c.Note("the first %d bytes of the output were not kept", t.Dropped)
	}
	if t.Agent != nil && len(t.Output) > 0 {
		c.printAnswer(string(t.Output))
	} else {
		c.printRaw(string(t.Output))
	}
}
