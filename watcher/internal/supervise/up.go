package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/uuid"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/tmux"
)

// Up asks for an agent to run.
type Up struct {
	Spec record.Spec `json:"spec"`
	// Env is the caller's environment.
	Env     kinds.Env     `json:"env"`
	Session kinds.Session `json:"session,omitempty"`
	// Adopt is the process that is on that session already, if any.
	Adopt *Adoption `json:"adopt,omitempty"`
}

// up starts an agent, and returns once it is ready or needs a person.
func (w *Watcher) up(ctx context.Context, name api.AgentName, up Up) (Report, error) {
	a, err := w.admit(ctx, name, up)
	if err != nil {
		return Report{}, err
	}
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.awaited--
	}()
	r, err := a.await(ctx, Report.settled)
	switch {
	case err == nil && r.Brake.On():
		return r, api.Errorf(api.Conflict, "agent %q is suspended, and stays so until `rouse resume %s`", name, cmp.Or(r.Spec.Root, name))
	case err != nil || r.PID != 0:
		return r, err
	case r.State == StateStopped:
		return r, fmt.Errorf("agent %q did not start: %s", name, cmp.Or(r.Problem, "it was stopped"))
	}
	return r, fmt.Errorf("agent %q did not start, and rouse keeps trying: %s", name, r.Problem)
}

// admit checks a request, and records it.
func (w *Watcher) admit(ctx context.Context, name api.AgentName, up Up) (*agent, error) {
	w.admitting.Lock()
	defer w.admitting.Unlock()
	if err := w.check(name, up); err != nil {
		return nil, err
	}
	a := w.find(name)
	if a == nil {
		folder := record.Of(w.home, name)
		if _, err := folder.Load(); errors.Is(err, record.ErrNewer) {
			return nil, err
		}
		// Stopped, until all of the request is stored.
		var err error
		if a, err = w.add(folder, record.Record{Spec: up.Spec, State: liveness.State{Down: liveness.TakenDown}}); err != nil {
			return nil, err
		}
		defer w.spawn(a.run)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.accept(ctx, up); err != nil {
		return nil, err
	}
	a.awaited++
	a.wake()
	return a, nil
}

func (w *Watcher) check(name api.AgentName, up Up) error {
	if err := errors.Join(name.Validate(), tmux.Installed()); err != nil {
		return err
	}
	env, err := withEnvFile(up.Env, up.Spec.EnvFile)
	if err == nil {
		_, err = w.command(name, up.Spec, env, cmp.Or(up.Session, kinds.Session(uuid.NewString())), up.Session != "")
	}
	if err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	if name.Task() != "" && (w.find(name) == nil || up.Adopt != nil) {
		return api.Errorf(api.Invalid, "agent name %q is reserved for the child of a task", name)
	}
	agents := w.all()
	if w.find(name) == nil && len(agents) >= api.MaxAgents {
		return api.Errorf(api.TooLarge, "there are %d agents already, which is the limit; stopped ones count, until `rouse down --forget NAME`", api.MaxAgents)
	}
	for _, other := range agents {
		if r := other.published.Load(); up.Session != "" && r.Session == up.Session && r.Name != name {
			return api.Errorf(api.Conflict, "session %s belongs to agent %q, and must not have two writers", up.Session, r.Name)
		}
	}
	if err := w.checkWriters(name, up, env); err != nil {
		return api.Errorf(api.Conflict, "%v", err)
	}
	return nil
}

// accept makes the request the agent's spec, unless it is for another agent of
// the same name.
func (a *agent) accept(ctx context.Context, up Up) error {
	old, running := a.rec.Spec, a.mind.Down == "" || a.mind.Run != nil
	moved := old.Dir != up.Spec.Dir
	foreign := moved || old.Kind != up.Spec.Kind || old.Generic.Name != up.Spec.Generic.Name
	changed := foreign || !slices.Equal(old.Args, up.Spec.Args)
	switch order := a.order(); {
	case up.Adopt != nil && a.mind.Run != nil && a.rec.Launch.Process == up.Adopt.Process:
		return nil
	case running && (changed || up.Adopt != nil || up.Session != "" && up.Session != a.rec.Session):
		return api.Errorf(api.Conflict, "agent %[1]q is in use in %[2]s, with %[3]s, on session %[4]s: pick another name, or run `rouse down %[1]s` first",
			a.name(), old.Dir, describeArgs(old.Args), a.rec.Session)
	case moved && a.rec.Proven && (order == nil || order.Delivery != nil):
		return api.Errorf(api.Conflict, "agent %[1]q may still be owed messages that were meant for %[2]s: pick another name, or cancel them (`rouse queue %[1]s`)", a.name(), old.Dir)
	}
	if up.Adopt != nil {
		if err := a.claimPane(ctx, up); err != nil {
			return err
		}
	}
	if old.Parent != "" {
		// A child has nothing but what it inherits.
		up.Spec, up.Session, foreign, changed = old, "", false, false
	}
	if a.mind.Run != nil {
		up.Spec.Socket = old.Socket
	}
	err := a.memory.SetEnv(up.Env)
	if err == nil && !running && (up.Session != "" || foreign) && up.Session != a.files.Session() {
		err = a.files.SetSession(up.Session)
		a.mind.Turns.Forgotten(a.now())
	}
	if err != nil {
		return err
	}
	down := a.mind.Down
	a.rec.Spec, a.rec.Proven, a.rec.Problem = up.Spec, a.rec.Proven && !changed, ""
	if !running {
		a.rec.Permission = ""
	}
	a.mind.Up()
	if err = a.adoptSpec(); err == nil && up.Adopt != nil {
		a.takeOver(up)
	}
	if err := errors.Join(err, a.save()); err != nil {
		if a.mind.Down = down; up.Adopt != nil {
			// Stopped with a process, the agent would end it.
			err = errors.Join(err, a.releasePane(ctx))
			a.mind.Run, a.rec.Launch = nil, record.Launch{}
		}
		return err
	}
	a.amend(func(r *Report) {
		if r.Spec, r.Problem = up.Spec, ""; a.mind.Run == nil || r.At.IsZero() || up.Adopt != nil {
			r.State = StateStarting
		}
	})
	return nil
}

func describeArgs(args []string) string {
	if len(args) == 0 {
		return "no arguments"
	}
	return "the arguments " + shellescape.QuoteCommand(args)
}
