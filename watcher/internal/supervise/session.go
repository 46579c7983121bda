package supervise

import (
	"slices"
	"time"

	"rouse/watcher/internal/kinds"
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
