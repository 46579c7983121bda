package client

import (
	"context"
	"fmt"
	"io"
	"os"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/generic"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

// Parent returns the agent that work is done for. An agent cannot name another,
// whose children might have more permission than it has itself.
func (c Client) Parent(named api.AgentName) (api.AgentName, error) {
	name, err := c.meantParent(named)
	if rec, _ := record.Of(c.Home, name).Load(); err == nil && rec.Spec.Kind == generic.Name {
		return "", fmt.Errorf("agent %q is a generic one, which would run a task's result as its input: name another", name)
	}
	return name, err
}

func (c Client) meantParent(named api.AgentName) (api.AgentName, error) {
	caller := c.Caller()
	if caller == "" {
		return c.Recipient(named)
	}
	if named != "" && named != caller {
		return "", fmt.Errorf("this runs in the pane of %s, which can only be the parent itself", caller)
	}
	return caller, nil
}

// Delegate completes a request from the parent's record, and makes it.
func (c Client) Delegate(ctx context.Context, request api.Delegate) (api.Delegated, error) {
	if err := c.MustExist(request.Parent); err != nil {
		return api.Delegated{}, err
	}
	parent, err := record.Of(c.Home, request.Parent).Load()
	if err != nil {
		return api.Delegated{}, err
	}
	request.Dir, request.Inside = parent.Spec.Dir, c.Caller() == request.Parent
	reply, err := Submit(ctx, c, "task", request.Key, func() (api.Delegated, error) { return c.Daemon.Delegate(ctx, request) })
	if err == nil && parent.State.Down != "" {
		c.Note("%s waits for its parent, which is stopped: `rouse up %s`", reply.Task.ID, request.Parent)
	}
	return reply, err
}

// NotePrinted keeps a result that its own agent has just been shown from being
// pasted to it too. If that fails the agent sees it twice, and loses nothing.
func (c Client) NotePrinted(ctx context.Context, t api.Task) {
	if t.Agent != nil && !t.State.Open() && t.Agent.Parent == c.Caller() {
		c.printedToCaller(ctx, string(t.ID))
	}
}

func (c Client) printedToCaller(ctx context.Context, source string) {
	_, _ = Write(ctx, c, func() (api.None, error) { return api.None{}, c.Daemon.Printed(ctx, c.Caller(), source) })
}

// NoteShown keeps a result that its own agent has just read from being pasted to it too.
func (c Client) NoteShown(ctx context.Context, w api.Workflow) {
	if !w.State.Open() && w.Starter.Notify && w.Starter.Agent == c.Caller() {
		c.printedToCaller(ctx, string(w.ID))
	}
}

// Starter returns the agent that runs this command, or else the named one.
// Failing both it is the implied one, if any, which is then told nothing.
func (c Client) Starter(named api.AgentName) (s api.Starter, err error) {
	s.Notify = named != "" || c.Caller() != ""
	if s.Agent, err = c.Parent(named); err != nil && s.Notify {
		return s, err
	}
	// With no agent, the daemon says so if the work cannot do without one.
	if rec, err := record.Of(c.Home, s.Agent).Load(); err == nil {
		s.Dir = rec.Spec.Dir
	}
	return s, nil
}

// LaterEnv is this command's environment, for shell commands that outlive it.
// They belong to no launch, or an agent's respawn would end them.
func LaterEnv() kinds.Env { return supervise.Unsupervised(os.Environ()) }

// WorkflowFile reads a file, or with - stdin, as far as the limit needs.
func WorkflowFile(path string, stdin io.Reader) (file api.WorkflowFile, err error) {
	from := io.NopCloser(stdin)
	if file.Path = "stdin"; path != "-" {
		file.Path = path
		from, err = os.Open(path)
	}
	if err == nil {
		defer func() { _ = from.Close() }()
		file.Content, err = io.ReadAll(io.LimitReader(from, api.MaxWorkflowBytes+1))
	}
	if err != nil {
		return file, fmt.Errorf("cannot read the workflow: %w", err)
	}
	return file, nil
}

// WorkflowExample teaches the format, to a person and to a model.
const WorkflowExample = `A workflow is a YAML file such as:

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
