package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

func keyFlag(noun string) cli.Flag {
	return &cli.StringFlag{Name: "key", Usage: "asking again with the same `KEY` gives the same " + noun + ", not a second one"}
}

// submit makes a request under a key, and names the key if the outcome is unknown.
func submit[T any](ctx context.Context, c call, noun, key string, request func() (T, error)) (T, error) {
	reply, err := retry(ctx, c, writePatience, request)
	if api.KindOf(err) == api.Unavailable || errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w\nthe %s is not known to be stored; asking again with --key %s cannot double it", err, noun, key)
	}
	return reply, err
}

// starter returns the agent that runs this command, or else that of --to.
// Failing both it is the implied one, if any, which is then told nothing.
func (c call) starter() (s api.Starter, err error) {
	s.Notify = c.IsSet("to") || c.caller() != ""
	if s.Agent, err = c.parent(); err != nil && s.Notify {
		return s, err
	}
	// With no agent, the daemon says so if the work cannot do without one.
	if rec, err := record.Of(c.home, s.Agent).Load(); err == nil {
		s.Dir = rec.Spec.Dir
	}
	return s, nil
}

// laterEnv is this command's environment, for shell commands that outlive it.
// They belong to no launch, or an agent's respawn would end them.
func laterEnv() kinds.Env { return supervise.Unsupervised(os.Environ()) }

// workflowFile reads a file, or with - standard input, as far as the limit needs.
func (c call) workflowFile(path string) (file api.WorkflowFile, err error) {
	from := io.NopCloser(c.App.Reader)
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
