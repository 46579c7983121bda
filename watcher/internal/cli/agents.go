package cli

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"rouse/daemon/api"
)

// agentArgument returns the agent that a command's optional NAME means.
func (c call) agentArgument() (api.AgentName, error) {
	args, err := words(c.Context, 0, 1)
	if err != nil {
		return "", err
	}
	if len(args) == 0 {
		return c.ImpliedAgent()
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

// namedOrAll returns the agents that NAME or --all means.
func (c call) namedOrAll() ([]api.AgentName, error) {
	if c.Bool("all") {
		if _, err := words(c.Context, 0, 0); err != nil {
			return nil, err
		}
		return c.OwnAgents()
	}
	name, err := c.agentArgument()
	if err != nil {
		return nil, err
	}
	return []api.AgentName{name}, c.MustExist(name)
}

// forEach does something to several agents at once, then prints how each now stands.
// A failure stops none of the others, unless each would only wait as long for it.
func (c call) forEach(ctx context.Context, names []api.AgentName, do func(context.Context, api.AgentName) (string, error)) error {
	lines, errs := make([]string, len(names)), make([]error, len(names))
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(16)
	for i, name := range names {
		all.Go(func() error {
			if err := ctx.Err(); errors.Is(err, context.Canceled) {
				return err
			}
			line, err := do(ctx, name)
			if api.FrozenOf(err) != nil || errors.Is(err, context.Canceled) {
				return err
			}
			lines[i], errs[i] = line, err
			return nil
		})
	}
	frozen := all.Wait()
	for i, name := range names {
		if errs[i] == nil && lines[i] != "" {
			c.printf("%s %s\n", name, lines[i])
		}
	}
	return errors.Join(errors.Join(errs...), frozen)
}

// byTo hands the agent of --to to one of the client's ways to settle on one.
func byTo[T any](c call, settle func(named api.AgentName) (T, error)) (none T, _ error) {
	if !c.IsSet("to") {
		return settle("")
	}
	named, err := c.agentName(c.String("to"))
	if err != nil {
		return none, err
	}
	return settle(named)
}

// logged checks the name of an agent whose past is asked for. A child that has
// ended has no record, and the logs still tell of it.
func (c call) logged(name api.AgentName) error {
	if name.Task() != "" {
		return nil
	}
	return c.MustExist(name)
}
