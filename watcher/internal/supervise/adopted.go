package supervise

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/tmux"
)

// Adoption is an agent's process that runs in a pane of the user's.
type Adoption struct {
	Process proc.ID     `json:"process"`
	Pane    tmux.PaneID `json:"pane"`
	// PanePID is the pane's own process, which is often a shell.
	PanePID int `json:"panePid"`
	// Busy is set if it is in the middle of a turn.
	Busy bool `json:"busy,omitempty"`
}

// soleWriter fails if a process other than own has the session open.
func soleWriter(spec record.Spec, env kinds.Env, session kinds.Session, own proc.ID) error {
	kind, err := KindOf(spec)
	if unlocked, is := kind.(kinds.Unlocked); is {
		for _, writer := range unlocked.Writers(env, spec.Dir, session) {
			if family, _ := proc.Family(own.PID); !slices.ContainsFunc(family, func(p proc.Process) bool { return p.ID == writer }) {
				return fmt.Errorf("session %s is open in process %d, and must not have two writers: quit that one, or supervise it where it is with `rouse adopt PANE`", session, writer.PID)
			}
		}
	}
	return err
}

// checkWriters refuses a request for a session that some other process has open.
func (w *Watcher) checkWriters(name api.AgentName, up Up, env kinds.Env) error {
	var own proc.ID
	if up.Adopt != nil {
		own = up.Adopt.Process
	} else if a := w.find(name); a != nil {
		own.PID = a.published.Load().PID
	}
	if up.Session == "" {
		return nil
	}
	return soleWriter(up.Spec, env, up.Session, own)
}

// claimPane marks the pane of a process that is about to be adopted.
func (a *agent) claimPane(ctx context.Context, up Up) error {
	if a.brake().Read().On() {
		return api.Errorf(api.Conflict, "agent %q is suspended, which would end the process: pick another name", a.name())
	}
	if err := a.w.servers.at(up.Spec.Socket).Claim(ctx, a.name(), up.Adopt.Pane, up.Adopt.PanePID); err != nil {
		return api.Errorf(api.Conflict, "cannot adopt pane %s, which is gone or is supervised already: %v", up.Adopt.Pane, err)
	}
	return nil
}

// takeOver makes a running process the agent's launch.
func (a *agent) takeOver(up Up) {
	it := up.Adopt
	a.rec.Launch = record.Launch{Tag: a.newTag(), Process: it.Process, Pane: it.Pane, HostPID: it.PanePID}
	a.rec.Proven, a.seen = true, liveness.Pane{}
	a.readSession(up.Session)
	if it.Busy {
		a.rewindToOpenTurn()
	}
	a.mind.Launched(liveness.Resume, signals.ModTime(a.places.Credentials), a.now())
	// No screen, however long it stays, is a start that failed.
	a.mind.Run.ReadyAt = a.now()
	a.log.Info("adopted", zap.Int("pid", it.Process.PID), zap.String("pane", string(it.Pane)), zap.String("session", string(up.Session)))
}

// listening reports whether keys would reach the agent, and not the user's shell.
func (a *agent) listening() bool {
	return !a.rec.Launch.Adopted() || a.rec.Launch.Process.Foreground()
}

// beforeEnding keeps what an adopted process has not read from the shell, which
// would read it next, and tells a process that quit from one that died.
func (a *agent) beforeEnding(ctx context.Context, f liveness.Facts) error {
	launch := a.rec.Launch
	if !f.Process.Gone {
		if f.Pane.Unread > 0 && a.listening() {
			ctx, cancel := context.WithTimeout(ctx, killTimeout)
			defer cancel()
			return proc.Discard(ctx, a.pane.TTY)
		}
		return nil
	}
	// Its exit status went to the shell. But it tidies up only if it is asked to
	// go, and a person who asks has first ended its turn.
	tidy, turn := signals.ModTime(a.places.Status).IsZero(), a.mind.Turns.Current()
	inPlace := f.Pane.Reading == liveness.ReadOK || launch.HostPID == launch.Process.PID && launch.Process.Boot == proc.BootID()
	a.mind.Run.Quit = a.mind.Run.Quit || tidy && inPlace && (turn == nil || turn.End != nil)
	return nil
}

// releasePane leaves the user their pane, once the adopted process has ended.
func (a *agent) releasePane(ctx context.Context) error {
	if !a.rec.Launch.Adopted() {
		return nil
	}
	if err := a.server.Release(ctx, a.name(), a.rec.Launch.Pane); !errors.Is(err, tmux.ErrAbsent) {
		return err
	}
	return nil
}
