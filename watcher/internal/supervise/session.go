package supervise

import (
	"slices"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/signals"
)

// selfNaming reports whether a kind of agent picks its own session ids.
func selfNaming(kind kinds.Kind) bool {
	_, does := kind.(kinds.SelfNaming)
	return does
}

// unrecorded reports whether the agent keeps no transcript.
func (a *agent) unrecorded() bool {
	_, is := a.kind.(kinds.Unrecorded)
	return is
}

// openSession finds the session of an agent that has no hooks to name it.
func (a *agent) openSession() kinds.Session {
	naming, does := a.kind.(kinds.SelfNaming)
	if !does || a.mind.Run.Hooked || time.Since(a.seen.OutputAt) > lookAtLeast && len(a.mind.Turns.Open) == 0 {
		return ""
	}
	return naming.SessionAmong(a.rec.Launch.Process.OpenFiles())
}

// rewind goes back to where the open turns began, in the transcript of a session
// that became known only after them.
func (a *agent) rewind(now time.Time) {
	since := now
	for _, t := range a.mind.Turns.Open {
		if t.StartedAt.Before(since) {
			since = t.StartedAt
		}
		if t.Paste != nil && t.Paste.At.Before(since) {
			since = t.Paste.At
		}
	}
	// A transcript's times are rounded.
	since = since.Add(-time.Second)
	a.rec.Offset, _ = signals.Lines(a.places.Transcript, 0, func(line []byte) bool {
		return !slices.ContainsFunc(a.kind.Transcript(line), func(e kinds.Event) bool { return e.At.After(since) })
	})
}

// pickSession says which session to start on, and how.
func (a *agent) pickSession() (liveness.Mode, kinds.Session) {
	session := a.files.Session()
	a.readSession(session)
	// A transcript that rouse cannot make out is still not to be abandoned.
	const surelyUsed = 256 << 10
	conversation := a.rec.Offset > surelyUsed
	_, _ = signals.Lines(a.places.Transcript, 0, func(line []byte) bool {
		conversation = conversation || slices.ContainsFunc(a.kind.Transcript(line), func(e kinds.Event) bool {
			return e.Kind != kinds.Commanded && e.Kind != kinds.CommandFailed
		})
		return !conversation
	})
	mode := a.mind.NextMode(conversation || a.unrecorded() && session != "")
	// A file with no conversation in it can be neither resumed nor begun.
	if session == "" || mode == liveness.Replace || mode == liveness.Begin && !signals.ModTime(a.places.Transcript).IsZero() {
		session = kinds.Session(uuid.NewString())
	}
	if mode != liveness.Resume && selfNaming(a.kind) {
		session = ""
	}
	return mode, session
}

// followSession moves to the session that a person has cleared or resumed into.
func (a *agent) followSession(session kinds.Session) error {
	if session == "" || session == a.rec.Session || !a.ready() {
		return nil
	}
	a.log.Info("the agent moved to another session", zap.String("session", string(session)), zap.String("from", string(a.rec.Session)))
	a.mind.Turns.Moved(a.now())
	a.readSession(session)
	// The daemon hears of a receipt in this session before the pass publishes.
	a.amend(func(r *Report) { r.Session = session })
	return a.files.SetSession(session)
}

// readSession starts reading a session's transcript at its present end.
func (a *agent) readSession(session kinds.Session) {
	a.rec.Session = session
	a.locate()
	a.rec.Offset = signals.Size(a.places.Transcript)
}

// rewindToOpenTurn goes back to the prompt of a turn that has not ended, so that
// it is followed, and continued if it breaks.
func (a *agent) rewindToOpenTurn() {
	open, at := int64(-1), int64(0)
	_, _ = signals.Lines(a.places.Transcript, 0, func(line []byte) bool {
		for _, event := range a.kind.Transcript(line) {
			if event.Kind == kinds.Prompted {
				open = at
			} else if slices.Contains([]kinds.EventKind{kinds.Closed, kinds.Interrupted, kinds.Failed}, event.Kind) {
				open = -1
			}
		}
		at += int64(len(line))
		return true
	})
	if a.rec.Offset = at; open >= 0 {
		a.rec.Offset = open
	}
}
