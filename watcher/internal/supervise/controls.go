package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

// family returns an agent and its descendants.
func (w *Watcher) family(name api.AgentName) ([]*agent, error) {
	a := w.find(name)
	if a == nil {
		return nil, api.Errorf(api.NotFound, "there is no agent %q", name)
	}
	return append([]*agent{a}, w.descendants(name)...), nil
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

// settled reports whether a start has come to something, good or bad.
func (r Report) settled() bool {
	return r.Problem != "" && r.PID == 0 || r.State != StateStarting && r.State != StateBackoff && r.Decision.Verdict != liveness.Respawn
}

// HeedBrake stops a suspended agent in place of Run, for when no watcher is running.
func (w *Watcher) HeedBrake(ctx context.Context, name api.AgentName) error {
	defer w.servers.close()
	if err := w.loadAll(); err != nil {
		return err
	}
	family, err := w.family(name)
	for _, a := range family {
		if a.brake().Read().On() {
			_, passErr := a.pass(ctx)
			a.unwatch()
			err = errors.Join(err, passErr)
		}
	}
	return err
}

// Respawn asks for an agent's process to be replaced.
type Respawn struct {
	// PID is that process. If it has gone already, only its successor is awaited,
	// which makes the request safe to repeat.
	PID int `json:"pid"`
}

// respawn starts an agent again once it is idle, and returns when the new
// process is ready. The request lapses with ctx, unless it has begun.
func (w *Watcher) respawn(ctx context.Context, name api.AgentName, request Respawn) (Report, error) {
	family, err := w.family(name)
	if err != nil {
		return Report{}, err
	}
	a := family[0]
	if err := a.wantRespawn(request.PID); err != nil {
		return Report{}, err
	}
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.respawners[request.PID]--; a.respawners[request.PID] == 0 {
			delete(a.respawners, request.PID)
		}
		a.wake()
	}()
	r, err := a.await(ctx, func(r Report) bool {
		return r.State == StateStopped || r.Brake.On() || r.PID != request.PID && (r.settled() || r.FailedStarts > 0)
	})
	switch {
	case err != nil:
		return r, err
	case r.State == StateStopped || r.Brake.On():
		return r, api.Errorf(api.Conflict, "agent %q was stopped or suspended meanwhile", name)
	case r.Facts.Pane.Dialog != kinds.NoDialog && r.Turn == nil:
		return r, fmt.Errorf("agent %[1]q has started again, but a dialog is open: `rouse attach %[1]s`", name)
	case r.PID == 0 || r.State == StateStarting:
		return r, fmt.Errorf("agent %q did not start again: %s\nrouse keeps trying on session %s, and will not replace it",
			name, cmp.Or(r.Problem, "it was killed before it was ready"), r.Session)
	}
	return r, nil
}

// wantRespawn records the request, unless the new process could not even be launched.
func (a *agent) wantRespawn(pid int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	env, err := a.fullEnvironment()
	if err == nil {
		_, err = a.w.command(a.name(), a.rec.Spec, env, a.rec.Session, true)
	}
	if err != nil {
		return api.Errorf(api.Conflict, "agent %q is left running, since it could not be started again: %v", a.name(), err)
	}
	if a.respawners == nil {
		a.respawners = map[int]int{}
	}
	a.respawners[pid]++
	a.wake()
	return nil
}

func (a *agent) respawnWanted() bool { return a.respawners[a.rec.Launch.Process.PID] > 0 }

// slash returns the keys of a command. If it must not be typed, its turn is ended.
func (a *agent) slash(claim api.Claim, now time.Time) (keys string, ok bool) {
	t := a.mind.Turns.Pasted()
	keys, err := a.kind.Slash(claim.Text)
	switch {
	case claim.Repeat:
		a.mind.Turns.Break(t, "the watcher lost track of it", true, now)
	case err != nil:
		a.mind.Turns.Fail(t, "the command was not run: "+err.Error(), now)
	default:
		return keys, true
	}
	return "", false
}

// HeedBrake returns once an agent stands as its brake says.
func (c Client) HeedBrake(ctx context.Context, name api.AgentName) (Report, error) {
	return api.Call[Report](ctx, c.Socket, http.MethodPost, agentPath(name)+"/brake", api.None{})
}

// Respawn replaces an agent's process once it is idle, and returns when the new one is ready.
func (c Client) Respawn(ctx context.Context, name api.AgentName, request Respawn) (Report, error) {
	return api.Call[Report](ctx, c.Socket, http.MethodPost, agentPath(name)+"/respawn", request)
}
