package cli

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/systemd"
)

var programOf = map[systemd.Unit]home.Program{systemd.Daemon: home.Daemon, systemd.Watcher: home.Watcher}

func eachUnit(do func(systemd.Unit) error) error {
	var units errgroup.Group
	for _, unit := range systemd.Units {
		units.Go(func() error { return do(unit) })
	}
	return units.Wait()
}

// ownUnits are the units, installed for this home.
type ownUnits struct {
	*systemd.Manager
	env     kinds.Env
	enabled bool
}

// units returns nil unless both units are in use for this home. The caller
// closes them.
func (c call) units(ctx context.Context) (*ownUnits, error) {
	// A manager that hangs must not hang the command.
	lasting, giveUp := context.WithCancelCause(ctx)
	defer time.AfterFunc(writePatience, func() { giveUp(errors.New("your systemd user manager does not answer")) }).Stop()
	manager, err := systemd.Connect(lasting)
	if err != nil {
		return nil, context.Cause(lasting)
	}
	own := &ownUnits{Manager: manager, enabled: true}
	for _, unit := range systemd.Units {
		state, err := manager.State(lasting, unit)
		if err != nil || !state.Serves(c.home) {
			manager.Close()
			return nil, err
		}
		own.env, own.enabled = state.Env, own.enabled && state.Enabled
	}
	return own, nil
}

// withUnits does something to both units, if they are this home's.
func (c call) withUnits(ctx context.Context, do func(*systemd.Manager, context.Context, systemd.Unit) error) (used bool, err error) {
	own, err := c.units(ctx)
	if own == nil {
		return false, err
	}
	defer own.Close()
	return true, eachUnit(func(unit systemd.Unit) error { return do(own.Manager, ctx, unit) })
}

func (c call) endServes(ctx context.Context) error {
	return errors.Join(c.endServe(ctx, home.Daemon), c.endServe(ctx, home.Watcher))
}
