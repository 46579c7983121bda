package keeper

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"rouse/daemon/home"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/systemd"
)

func eachUnit(do func(systemd.Unit) error) error {
	var units errgroup.Group
	for _, unit := range systemd.Units {
		units.Go(func() error { return do(unit) })
	}
	return units.Wait()
}

// Units are the units, installed for one home.
type Units struct {
	*systemd.Manager
	// Env is what they start with.
	Env     kinds.Env
	Enabled bool
}

// UnitsOf returns nil unless both units are in use for h. The caller closes them.
func UnitsOf(ctx context.Context, h home.Home) (*Units, error) {
	// A manager that hangs must not hang the command.
	lasting, giveUp := context.WithCancelCause(ctx)
	defer time.AfterFunc(client.WritePatience, func() { giveUp(errors.New("your systemd user manager does not answer")) }).Stop()
	manager, err := systemd.Connect(lasting)
	if err != nil {
		return nil, context.Cause(lasting)
	}
	own := &Units{Manager: manager, Enabled: true}
	for _, unit := range systemd.Units {
		state, err := manager.State(lasting, unit)
		if err != nil || !state.Serves(h) {
			manager.Close()
			return nil, err
		}
		own.Env, own.Enabled = state.Env, own.Enabled && state.Enabled
	}
	return own, nil
}

// withUnits does something to both units, if they are h's.
func withUnits(ctx context.Context, h home.Home, do func(*systemd.Manager, context.Context, systemd.Unit) error) (used bool, err error) {
	own, err := UnitsOf(ctx, h)
	if own == nil {
		return false, err
	}
	defer own.Close()
	return true, eachUnit(func(unit systemd.Unit) error { return do(own.Manager, ctx, unit) })
}

// InstallUnits hands the home over to the units. outdated means that one was
// running already, as it was set up before.
func InstallUnits(ctx context.Context, c client.Client, manager *systemd.Manager, setup systemd.Setup) (outdated bool, err error) {
	running, err := checkTakeover(ctx, c, manager)
	if err != nil {
		return false, err
	}
	changed, err := manager.Install(ctx, setup)
	if err != nil {
		return false, err
	}
	if err := EndServes(ctx, c); err != nil {
		return false, err
	}
	return changed && running, eachUnit(func(unit systemd.Unit) error { return manager.Start(ctx, unit) })
}

// checkTakeover refuses to displace what is not this home's serve, and reports
// whether a unit runs already.
func checkTakeover(ctx context.Context, c client.Client, manager *systemd.Manager) (running bool, err error) {
	for _, s := range Services {
		state, err := manager.State(ctx, s.Unit)
		if err != nil {
			return false, err
		}
		if state.InUse() && !state.Serves(c.Home) {
			return false, fmt.Errorf("the units serve %s, and a user has only one pair: run `rouse service uninstall` for that home first", state.Home.Dir)
		}
		if state.PID == 0 && Locked(c.Home, s.Program) && !Locked(c.Home, s.Program.Keeper()) {
			if _, orphaned := orphan(ctx, c, s); !orphaned {
				return false, fmt.Errorf("%s was started by hand, or by another supervisor: stop it first, which stops no agent", s.Program)
			}
		}
		running = running || state.PID != 0
	}
	return running, nil
}

// ErrOtherHome means that the one pair of units is taken.
var ErrOtherHome = errors.New("the units serve another home")

// RemoveUnits stops and removes the units, if they are h's.
func RemoveUnits(ctx context.Context, h home.Home) (removed bool, err error) {
	manager, err := systemd.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer manager.Close()
	for _, unit := range systemd.Units {
		state, err := manager.State(ctx, unit)
		if err != nil {
			return false, err
		}
		if state.InUse() && !state.Serves(h) {
			return false, fmt.Errorf("%w, %s: select it as you did to install them", ErrOtherHome, state.Home.Dir)
		}
		removed = removed || state.InUse() || manager.Wrote(unit)
	}
	if !removed {
		return false, nil
	}
	if err := eachUnit(func(unit systemd.Unit) error { return manager.Stop(ctx, unit) }); err != nil {
		return false, err
	}
	return true, manager.Uninstall(ctx)
}
