package supervise

import (
	"cmp"
	"context"
	"fmt"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

// Respawn asks for an agent's process to be replaced.
type Respawn struct {
	// PID is that process. If it has gone already, only its successor is awaited,
	// which makes the request safe to repeat.
	PID int `json:"pid"`
}

// respawn starts an agent again once it is idle, and returns when the new
// process is ready. The request lapses with ctx, unless it has begun.
func (w *Watcher) respawn(ctx context.Context, name api.AgentName, request Respawn) (Report, error) {
	a, err := w.named(name)
	if err != nil {
		return Report{}, err
	}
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
		return r.State == StateStopped || r.Brake.On() || r.PID != request.PID && (r.settled() || r.FailedStarts > 0 && r.Problem != "" || r.FailedStarts > 1)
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
