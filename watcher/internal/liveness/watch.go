package liveness

import (
	"strings"
	"time"

	"rouse/watcher/internal/kinds"
)

// watch is what may be forgotten: a new watcher only waits longer for it.
type watch struct {
	// pasteInDoubt is set while the last paste on record may never have been typed.
	pasteInDoubt bool

	idleSince, boxSince, unreadSince time.Time
	aloneSince, suspendedSince       time.Time
	woken                            bool
	probedAt, continuedAt            time.Time
	cpuAtUnread                      time.Duration
	absences                         int
	tokens                           string
	blindSince                       time.Time
	toollessSince                    time.Time
	// heardSince is since when the agent has read a probe that followed the last key.
	heardSince time.Time
	// stillSince is since when the screen has been stillText, under a spinner
	// that nothing bears out.
	stillSince time.Time
	stillText  string
	// signals and reportedAt are as last read. A change is news, whereas a time
	// may be from before a step of the clock.
	signals            Signals
	reportedAt, drewAt time.Time
	busy               bool
}

// stillSpinner is how long a spinner may stand still and be believed. A real
// one changes every second.
const stillSpinner = 10 * time.Second

// Pane sums up the agent's pane.
func (a *Agent) Pane(f Facts, now time.Time) PaneState {
	if f.Pane.Text == a.watch.stillText && lasted(a.watch.stillSince, stillSpinner, now) {
		f.Pane.Working = false
	}
	return f.Pane.State(a.Turns.Current() != nil, now)
}

// note keeps the timers that compare this reading with earlier ones.
func (a *Agent) note(f Facts, now time.Time) {
	w := &a.watch
	switch f.Pane.Reading {
	case ReadAbsent:
		w.absences++
	case ReadOK:
		w.absences = 0
		if w.unreadSince.IsZero() {
			w.cpuAtUnread = f.Process.CPU
		}
		since(&w.unreadSince, f.Pane.Unread > 0, now)
	default:
	}
	if lasted(w.blindSince, a.stuckMargin(), now) {
		// No key is tried on a pane that cannot be read, so a long spell of that starts the count over.
		a.Run.StuckSince = time.Time{}
	}
	since(&w.blindSince, f.Pane.Reading != ReadOK, now)
	since(&w.heardSince, f.Pane.Reading == ReadOK && f.Pane.Unread == 0 && w.probedAt.After(a.Run.TypedAt), now)
	since(&w.aloneSince, f.Order == nil, now)
	// A probe is unread for a moment, even on a healthy agent.
	deaf := f.Pane.Unread > 0 && now.Sub(w.unreadSince) >= time.Second
	a.noteStillness(f, deaf, now)
	pane := a.Pane(f, now)
	since(&w.idleSince, (pane == PaneIdle || pane == PaneTyping) && !deaf, now)

	began := pane == PaneBusy && !w.busy
	counted := f.Pane.Tokens != "" && f.Pane.Tokens != w.tokens
	if began || counted || pane == PaneBlocked || a.Files.Signals != w.signals {
		a.Run.ProgressAt = now
	}
	if f.Pane.Reading == ReadOK {
		w.busy = pane == PaneBusy
	}
	if counted {
		w.tokens = f.Pane.Tokens
	}
	w.signals = a.Files.Signals
	since(&w.toollessSince, f.Process.NoTools, now)
}

// noteStillness times a line that may only look like a spinner: the agent reads
// its input, calls itself idle and has no turn under way.
func (a *Agent) noteStillness(f Facts, deaf bool, now time.Time) {
	w, t := &a.watch, a.Turns.Current()
	// Only with something waiting is the pane read afresh in each pass.
	fresh := f.Pane.Reading == ReadOK && (a.HasWork(f) || f.Respawn)
	doubted := f.Pane.Working && f.Pane.Status == kinds.StatusIdle && !deaf && (t == nil || t.End != nil)
	since(&w.stillSince, fresh && doubted && f.Pane.Text == w.stillText, now)
	w.stillText = f.Pane.Text
}

// noteReceipt takes what the pane and the signals say of the last paste.
func (a *Agent) noteReceipt(f Facts, now time.Time) {
	pane := a.Pane(f, now)
	if t := a.Turns.Pasted(); t != nil && t.Local() {
		// Work or a dialog, where there was an idle box, is all that shows of it.
		t.Submitted = t.Submitted || (pane == PaneBusy || pane == PaneBlocked) && f.Pane.Box != kinds.OurText && t.Paste.Enters > 0
	} else if t != nil && t.Pending() {
		t.Paste.Verified = t.Paste.Verified || f.Pane.Box == kinds.OurText || strings.Contains(f.Pane.Text, "rouse "+string(t.Frame())+"]")
		a.noteVerified()
		// A bare touch is a submit hook too, where there is no payload to go by.
		if !a.Run.Hooked && a.Files.Signals.PasteReceived.After(t.Paste.At) && !a.Files.Signals.PasteReceived.After(now) {
			t.Submitted = true
		}
	}
}

// lastOutput returns when the agent last drew, by the clock as it is now.
func (w *watch) lastOutput(reported, now time.Time) time.Time {
	if !reported.Equal(w.reportedAt) {
		w.reportedAt, w.drewAt = reported, earlier(reported, now)
	}
	return w.drewAt
}

// noteVerified moves the anchor to a paste once it has shown.
func (a *Agent) noteVerified() {
	t := a.Turns.Pasted()
	if t != nil && t.Paste.Verified && !t.Paste.Anchored {
		t.Paste.Anchored = true
		a.Files.Anchor, a.Run.Misses = t.Paste.At.Truncate(time.Microsecond), 0
		a.excuse(t.StartedAt.Sub(t.Paste.At))
	}
	if t != nil && t.Received {
		a.Run.Taken = t.Paste.At
	}
}

// since keeps *t at the start of the unbroken time for which cond has held.
func since(t *time.Time, cond bool, now time.Time) {
	if !cond {
		*t = time.Time{}
	} else if t.IsZero() {
		*t = now
	}
}

// lasted reports whether t is set, and at least d ago.
func lasted(t time.Time, d time.Duration, now time.Time) bool {
	return !t.IsZero() && now.Sub(t) >= d
}

// quiet reports whether the agent has been idle, reading its input, for d.
func (a *Agent) quiet(f Facts, d time.Duration, now time.Time) bool {
	return f.Pane.Unread == 0 && lasted(a.watch.idleSince, d, now)
}
