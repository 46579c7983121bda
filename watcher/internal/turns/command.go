package turns

import (
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

// A slash command has no frame to know it by, and is never typed twice. What
// follows it is its receipt: a prompt that is a command, after which it is an
// ordinary turn; or else a line of output, or another session.

// Local reports whether the turn is a command that has begun no work of the model's.
func (t *Turn) Local() bool { return t.Command && !t.Prompted }

func (l *Ledger) localCommand(at time.Time) *Turn {
	// A transcript keeps milliseconds.
	if t := l.Pasted(); t != nil && t.Local() && t.End == nil && !at.Before(t.Paste.At.Truncate(time.Millisecond)) {
		return t
	}
	return nil
}

// commandPrompted returns our command, if event is the prompt that it has become.
func (l *Ledger) commandPrompted(event kinds.Event) *Turn {
	if t := l.Pasted(); t != nil && t.Command && t.End == nil && !t.Received && strings.HasPrefix(event.Text, "/") {
		t.Prompted = true
		return t
	}
	return nil
}

func (l *Ledger) commanded(event kinds.Event) {
	if t := l.localCommand(event.At); t != nil {
		t.Submitted, t.End = true, &End{Kind: event.Kind, At: event.At, Answer: event.Text}
	}
}

// Moved says that the agent is in another session, which is all that /clear leaves.
func (l *Ledger) Moved(now time.Time) { l.commanded(kinds.Event{Kind: kinds.Commanded, At: now}) }

// settleCommand closes a local command that is over. While it works, or has a
// dialog open, the agent is not idle.
func (l *Ledger) settleCommand(t *Turn, view View, now time.Time) {
	switch {
	case t.End != nil && view.Calm:
		l.closeCommand(t, now)
	case t.Paste.Cleared && view.Idle && view.Box != kinds.OurText:
		l.stop(t, now)
	case !view.Quiet || view.Box != kinds.EmptyBox:
	case t.Unwanted || t.Remedy:
		l.stop(t, now)
	case t.Submitted:
		l.close(t, now, api.Fact{Kind: api.TurnAnswered})
	default:
		l.Fail(t, "the command left no sign that it ran, and is not typed again", now)
	}
}

func (l *Ledger) closeCommand(t *Turn, now time.Time) {
	switch {
	case t.End.Kind == kinds.Interrupted, t.End.Kind == kinds.CommandFailed && (t.Unwanted || t.Remedy):
		l.stop(t, now)
	case t.End.Kind == kinds.CommandFailed, t.End.Kind == kinds.Failed:
		l.Fail(t, "the command failed: "+t.End.Answer+t.End.Failure.Text, now)
	default:
		l.close(t, now, api.Fact{Kind: api.TurnAnswered, Text: t.End.Answer})
	}
}
