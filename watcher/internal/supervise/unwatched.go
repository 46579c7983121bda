package supervise

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
)

// Unwatched reports on an agent from its files, for when no watcher answers.
func Unwatched(h home.Home, name api.AgentName) (Report, error) {
	rec, err := record.Of(h, name).Load()
	r := Report{Name: name, Spec: rec.Spec, State: StateUnknown, Session: signals.Of(h, name).Session(), Respawns: rec.State.Respawns, At: time.Now()}
	r.Tokens, r.Brake = storedTokens(h, name, rec.Spec), brake.Of(h, cmp.Or(rec.Spec.Root, name)).Read()
	if r.Brake.On() && rec.State.Run == nil {
		r.State, r.Decision.Judgement = StateSuspended, liveness.Judgement{Verdict: liveness.Stopped, Reason: liveness.Suspended}
	}
	if rec.State.Down != "" && rec.State.Run == nil {
		r.State, r.Decision.Judgement = StateStopped, liveness.Judgement{Verdict: liveness.Stopped, Reason: rec.State.Down}
	}
	if process := rec.Launch.Process; process.PID != 0 && !process.Gone() {
		r.PID, r.Pane = process.PID, rec.Launch.Pane
	}
	return r, err
}

// LadderFiles reads all that the ladder judges by. An agent with no record is
// taken to be of the default kind, working in the current directory.
func LadderFiles(h home.Home, name api.AgentName) (liveness.Files, liveness.Excuse, error) {
	rec, err := record.Of(h, name).Load()
	if errors.Is(err, fs.ErrNotExist) {
		rec.Spec.Kind = DefaultKind
		// The kernel's answer, as the agent would get it: $PWD may hold links.
		rec.Spec.Dir, err = syscall.Getwd()
	}
	if err != nil {
		return liveness.Files{}, liveness.Excuse{}, err
	}
	kind, err := KindOf(rec.Spec)
	if err != nil {
		return liveness.Files{}, liveness.Excuse{}, err
	}
	files := signals.Of(h, name)
	places := kind.Locate(kinds.Env(os.Environ()).With(rec.Spec.Kept), rec.Spec.Dir, files.Session(), 0)
	return files.Read(places), rec.State.Excuse, nil
}
