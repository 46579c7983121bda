package liveness

import (
	"time"

	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/turns"
)

// BeginUnrecorded makes a paste that has just begun one that no transcript will
// vouch for. From here on it may have been acted on, so it is never made again.
func (a *Agent) BeginUnrecorded(t *turns.Turn, f Facts) {
	t.Origin, t.Submitted, t.Paste.Enters = turns.FromUnrecorded, true, 1
	t.Paste.Before = turns.Before{Screen: f.Pane.Text, Heartbeat: a.Files.Signals.Heartbeat, PasteReceived: a.Files.Signals.PasteReceived}
}

// Infer follows a turn by the screen and the signals, for an agent that keeps no
// transcript, and returns the facts as the other rules are to see them. drewAt
// is the last output that tmux itself told of.
func (a *Agent) Infer(kind kinds.Unrecorded, f Facts, pasted string, drewAt, now time.Time) Facts {
	t, ready := a.Turns.Pasted(), f.Pane.Box == kinds.EmptyBox
	// It may work for any length of time, with no process or output to show for it.
	f.Process.NoTools = false
	if t == nil && !ready || t != nil && t.Received {
		// A program at work need not read what a person types ahead.
		f.Pane.Unread = 0
	}
	if t == nil {
		return f
	}
	before, signals, end := t.Paste.Before, a.Files.Signals, kind.TurnEnd()
	signalled, read := !signals.Heartbeat.Equal(before.Heartbeat), f.Pane.Reading == ReadOK && !f.Process.Gone
	reacted := read && f.Pane.Unread == 0 && (f.Pane.Text != before.Screen || drewAt.After(t.Paste.At))
	if !t.Received && (reacted || signalled || !signals.PasteReceived.Equal(before.PasteReceived)) {
		a.Absorb(nil, []kinds.Event{{Kind: kinds.Prompted, At: now, Text: kinds.LastLine(t.Frame())}}, now)
	}
	if !t.Received || t.End != nil {
		return f
	}
	still := lasted(later(f.Pane.OutputAt, a.Run.ProgressAt), end.Settle, now) && signals == a.watch.signals
	switch {
	case !read || !ready || !still:
		f.Pane.Working = read && (!ready || !t.Unwanted)
	case t.Unwanted:
		a.Absorb(nil, []kinds.Event{{Kind: kinds.Interrupted, At: now}}, now)
	case signalled || !end.Signalled:
		a.Absorb(nil, []kinds.Event{{Kind: kinds.Stopped, At: now, Text: kind.Answer(before.Screen, f.Pane.Text, pasted)}}, now)
	default:
		f.Pane.Working = true
	}
	return f
}
