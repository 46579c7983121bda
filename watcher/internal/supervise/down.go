package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
)

// down stops an agent, and returns once its process is gone.
func (w *Watcher) down(ctx context.Context, name api.AgentName) (Report, error) {
	a, err := w.named(name)
	if err != nil {
		return Report{}, err
	}
	a.mu.Lock()
	if a.mind.Down = cmp.Or(a.mind.Down, liveness.TakenDown); a.mind.Run == nil {
		a.memory.Forget()
	}
	err = a.save()
	a.mu.Unlock()
	a.wake()
	stopped := func(r Report) bool { return r.State == StateStopped }
	r, waitErr := a.await(ctx, stopped)
	for _, child := range w.descendants(name) {
		if waitErr == nil {
			_, waitErr = child.await(ctx, stopped)
		}
	}
	if err != nil {
		err = fmt.Errorf("agent %q is stopped, but would come back with the next watcher: %w", name, err)
	}
	return r, errors.Join(waitErr, err)
}

// heedBrake returns once an agent and its children stand as their brake says:
// stopped, or else ready or in need of a person.
func (w *Watcher) heedBrake(ctx context.Context, name api.AgentName) (r Report, err error) {
	family, err := w.family(name)
	if err != nil {
		return r, err
	}
	own := brake.Of(w.home, name)
	state := own.Read()
	for _, a := range family {
		a.wake()
	}
	heeds := func(r Report) bool {
		if r.State == StateStopped {
			return true
		}
		if r.Brake.On() != state.On() {
			// Somebody may have moved the brake again.
			return own.Read().On() != state.On()
		}
		return r.State == StateSuspended || !state.On() && r.settled()
	}
	for _, a := range family[1:] {
		if state.On() && err == nil {
			_, err = a.await(ctx, heeds)
		}
	}
	r, waitErr := family[0].await(ctx, heeds)
	return r, cmp.Or(err, waitErr)
}

// Down stops an agent in place of Run, for when no watcher is running.
func (w *Watcher) Down(ctx context.Context, name api.AgentName) error {
	return w.passOnce(ctx, name, func(a *agent) bool {
		if a.name() == name {
			a.mind.Down = cmp.Or(a.mind.Down, liveness.TakenDown)
		}
		return true
	})
}

// HeedBrake stops a suspended agent in place of Run, for when no watcher is running.
func (w *Watcher) HeedBrake(ctx context.Context, name api.AgentName) error {
	return w.passOnce(ctx, name, func(a *agent) bool { return a.brake().Read().On() })
}

// passOnce gives one pass to each of an agent's family that is to stop.
func (w *Watcher) passOnce(ctx context.Context, name api.AgentName, stops func(*agent) bool) error {
	defer w.servers.close()
	if err := w.loadAll(); err != nil {
		return err
	}
	family, err := w.family(name)
	if err != nil {
		if _, damage := record.Of(w.home, name).Load(); damage != nil && !errors.Is(damage, fs.ErrNotExist) {
			return damage
		}
		return err
	}
	for _, a := range family {
		if stops(a) {
			_, passErr := a.pass(ctx)
			a.unwatch()
			err = errors.Join(err, passErr)
		}
	}
	return err
}
