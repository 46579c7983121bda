package client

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

// ErrAmbiguous means that no one agent is implied.
var ErrAmbiguous = errors.New("name the agent that you mean")

// ErrNoAgents means that the home has no agent at all.
var ErrNoAgents = errors.New("there is no agent yet: start one with `rouse up`")

// ImpliedAgent returns the only agent, or else the one that works here.
func (c Client) ImpliedAgent() (api.AgentName, error) {
	names, err := c.OwnAgents()
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", ErrNoAgents
	case len(names) == 1:
		return names[0], nil
	}
	here, err := RealDir(".")
	if err != nil {
		return "", err
	}
	switch holders := c.AgentsHolding(names, here); {
	case len(holders) == 1:
		return holders[0], nil
	case slices.Contains(holders, api.DefaultAgent):
		return api.DefaultAgent, nil
	}
	return "", fmt.Errorf("%w: %s", ErrAmbiguous, ListNames(names))
}

// OwnAgents lists the agents that the user started, without their children.
func (c Client) OwnAgents() ([]api.AgentName, error) {
	names, err := record.Names(c.Home)
	return slices.DeleteFunc(names, func(name api.AgentName) bool { return name.Task() != "" }), err
}

// Caller returns the agent in whose pane this command runs, or "".
func (c Client) Caller() api.AgentName {
	if !strings.HasPrefix(os.Getenv(supervise.LaunchVariable), c.Home.ID()+"-") {
		return ""
	}
	return api.AgentName(os.Getenv(supervise.AgentVariable))
}

// AgentsHolding returns the agents whose directory is dir or holds it.
func (c Client) AgentsHolding(names []api.AgentName, dir string) []api.AgentName {
	return slices.DeleteFunc(slices.Clone(names), func(name api.AgentName) bool {
		rec, err := record.Of(c.Home, name).Load()
		return err != nil || !Within(dir, rec.Spec.Dir)
	})
}

// Within reports whether path is dir, or lies below it.
func Within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// RealDir resolves a directory as the agent's own process will see it.
func RealDir(dir string) (string, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the directory %s: %w", dir, err)
	}
	return resolved, nil
}

// ListNames joins names for a sentence.
func ListNames(names []api.AgentName) string { return strings.Join(Texts(names), ", ") }

// MustExist refuses an agent that was never started.
func (c Client) MustExist(name api.AgentName) error {
	names, err := record.Names(c.Home)
	switch {
	case err != nil || slices.Contains(names, name):
		return err
	case len(names) == 0:
		return fmt.Errorf("unknown agent %q: %w", name, ErrNoAgents)
	}
	return fmt.Errorf("unknown agent %q; there is %s", name, ListNames(names))
}

// Standing is a report, and where it came from.
type Standing struct {
	supervise.Report
	// Watched is false if it is from the files. Frozen may say why.
	Watched bool
	Frozen  *api.Frozen
}

// Report asks the watcher about an agent, or else reads its files.
func (c Client) Report(ctx context.Context, name api.AgentName) (Standing, error) {
	r, err := Briefly(ctx, func(ctx context.Context) (supervise.Report, error) { return c.Watcher.Report(ctx, name) })
	if err == nil {
		return Standing{Report: r, Watched: true}, nil
	}
	frozen := api.FrozenOf(err)
	if r, err = supervise.Unwatched(c.Home, name); errors.Is(err, os.ErrNotExist) {
		err = c.MustExist(name)
	}
	return Standing{Report: r, Frozen: frozen}, err
}

// Texts returns values as plain strings.
func Texts[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// Recipient returns named, or if that is empty the implied agent.
func (c Client) Recipient(named api.AgentName) (api.AgentName, error) {
	if named != "" {
		return named, nil
	}
	return c.ImpliedAgent()
}
