package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rouse/daemon/api"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

var errNoAgents = errors.New("there is no agent yet: start one with `rouse up`")

// agentArgument returns the agent that a command's optional NAME means.
func (c call) agentArgument() (api.AgentName, error) {
	args, err := words(c.Context, 0, 1)
	if err != nil {
		return "", err
	}
	if len(args) == 0 {
		return c.impliedAgent()
	}
	return c.agentName(args[0])
}

func (c call) agentName(given string) (api.AgentName, error) {
	name := api.AgentName(given)
	if err := name.Validate(); err != nil {
		return "", exitError{code: exitUsage, error: err}
	}
	return name, nil
}

// impliedAgent returns the only agent, or else the one that works here.
func (c call) impliedAgent() (api.AgentName, error) {
	names, err := c.ownAgents()
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", errNoAgents
	case len(names) == 1:
		return names[0], nil
	}
	here, err := realDir(".")
	if err != nil {
		return "", err
	}
	switch holders := c.agentsHolding(names, here); {
	case len(holders) == 1:
		return holders[0], nil
	case slices.Contains(holders, api.DefaultAgent):
		return api.DefaultAgent, nil
	}
	return "", exitError{code: exitUsage, error: fmt.Errorf("name the agent that you mean: %s", listNames(names))}
}

// ownAgents lists the agents that the user started, without their children.
func (c call) ownAgents() ([]api.AgentName, error) {
	names, err := record.Names(c.home)
	return slices.DeleteFunc(names, func(name api.AgentName) bool { return name.Task() != "" }), err
}

// caller returns the agent in whose pane this command runs, or "".
func (c call) caller() api.AgentName {
	if !strings.HasPrefix(os.Getenv(supervise.LaunchVariable), c.home.ID()+"-") {
		return ""
	}
	return api.AgentName(os.Getenv(supervise.AgentVariable))
}

// agentsHolding returns the agents whose directory is dir or holds it.
func (c call) agentsHolding(names []api.AgentName, dir string) []api.AgentName {
	return slices.DeleteFunc(slices.Clone(names), func(name api.AgentName) bool {
		rec, err := record.Of(c.home, name).Load()
		return err != nil || !within(dir, rec.Spec.Dir)
	})
}

func within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// realDir resolves a directory as the agent's own process will see it.
func realDir(dir string) (string, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the directory %s: %w", dir, err)
	}
	return resolved, nil
}

func listNames(names []api.AgentName) string { return strings.Join(texts(names), ", ") }

// mustExist refuses an agent that was never started.
func (c call) mustExist(name api.AgentName) error {
	names, err := record.Names(c.home)
	switch {
	case err != nil || slices.Contains(names, name):
		return err
	case len(names) == 0:
		return fmt.Errorf("unknown agent %q: %w", name, errNoAgents)
	}
	return fmt.Errorf("unknown agent %q; there is %s", name, listNames(names))
}

// report asks the watcher about an agent, or else reads its files.
func (c call) report(ctx context.Context, name api.AgentName) (r supervise.Report, watched bool, err error) {
	r, err = briefly(ctx, func(ctx context.Context) (supervise.Report, error) { return c.watcher.Report(ctx, name) })
	if err == nil {
		return r, true, nil
	}
	if r, err = supervise.Unwatched(c.home, name); errors.Is(err, os.ErrNotExist) {
		err = c.mustExist(name)
	}
	return r, false, err
}
