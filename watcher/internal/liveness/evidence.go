package liveness

import (
	"cmp"
	"slices"
	"time"

	"rouse/watcher/internal/kinds"
)

const (
	// silence is longer than a working agent ever goes without drawing.
	silence = 1500 * time.Millisecond
	// probeEvery is how often a silent agent with work is probed.
	probeEvery = 2 * time.Second
	// wakeUp is how long a stopped process has to react to SIGCONT.
	wakeUp = 2 * time.Second
	// maxHangs is how often a turn may hang with nothing done in between.
	maxHangs = 3
)

// frozen decides for an agent that does not take its input.
func (a *Agent) frozen(f Facts, now time.Time) (Decision, bool) {
	cfg, w := a.Config.Watcher, &a.watch
	if !cfg.DirectEvidence || w.unreadSince.IsZero() {
		w.continuedAt = time.Time{}
		return Decision{}, false
	}
	from := later(w.unreadSince, f.Pane.OutputAt, a.Run.ProgressAt)
	limit := cfg.Frozen
	const busyShare = 20
	if f.Process.Starved || f.Process.CPU-w.cpuAtUnread > now.Sub(w.unreadSince)/busyShare {
		limit = max(limit, cfg.Grace)
	}
	waiting := Decision{Judgement: Judgement{Verdict: Waiting, Reason: Frozen, Due: from.Add(limit)}, Wait: WaitUnread}
	switch {
	case now.Sub(from) < min(silence, limit):
		return Decision{}, false
	case f.Process.Stopped && w.continuedAt.IsZero():
		w.continuedAt, waiting.Action = now, Continue
		return waiting, true
	case f.Pane.Reading != ReadOK || now.Sub(from) < limit || now.Sub(w.continuedAt) < wakeUp:
		return waiting, true
	}
	return respawn(Frozen), true
}

// shouldWake reports, once, that the agent is suspended: its pane has no shell
// in which to type fg.
func (a *Agent) shouldWake(f Facts, now time.Time) bool {
	w := &a.watch
	since(&w.suspendedSince, f.Pane.Suspended, now)
	due, before := lasted(w.suspendedSince, silence, now), w.woken
	w.woken = due
	return due && !before
}

// shouldProbe reports whether to give a silent agent something to read. Quiet
// alone is no evidence, and a dialog or an unknown screen gets no key.
func (a *Agent) shouldProbe(f Facts, now time.Time) bool {
	known := f.Pane.Box != kinds.NoBox || f.Pane.Blank || f.Pane.Working
	return a.Config.Watcher.DirectEvidence && a.HasWork(f) && known && f.Pane.Reading == ReadOK &&
		f.Pane.Dialog == kinds.NoDialog && f.Pane.Unread == 0 && !a.personActive(f, now) &&
		now.Sub(later(f.Pane.OutputAt, a.Run.TypedAt)) >= silence && now.Sub(a.watch.probedAt) >= probeEvery
}

// SuspectsHang reports whether Decide will need Process.NoTools.
func (a *Agent) SuspectsHang(now time.Time) bool {
	return a.Run != nil && a.watch.busy && lasted(a.Run.ProgressAt, a.Config.Watcher.TurnHung, now)
}

// OldestCall returns the earliest unfinished tool call, if any.
func (a *Agent) OldestCall() (kinds.Call, bool) {
	calls := a.running()
	if len(calls) == 0 {
		return kinds.Call{}, false
	}
	return slices.MinFunc(calls, func(x, y kinds.Call) int { return cmp.Compare(x.Uptime, y.Uptime) }), true
}

func (a *Agent) running() []kinds.Call {
	var calls []kinds.Call
	for _, t := range a.Turns.Open {
		calls = append(calls, t.Running()...)
	}
	return calls
}

// hung decides for an agent that looks busy and gets nowhere.
func (a *Agent) hung(f Facts, now time.Time) (Decision, bool) {
	run, cfg := a.Run, a.Config.Watcher
	if t := a.Turns.Pasted(); t != nil && t.Remedy && t.First && f.Pane.Box == kinds.OurText {
		// The Escape took the prompt back, but a session's first stays in its file.
		// Pasted again, it would be there twice; a new process has it once.
		return respawn(TurnHung), true
	}
	if !cfg.DirectEvidence || a.Pane(f, now) != PaneBusy || !a.HasWork(f) {
		return Decision{}, false
	}
	if run.ProgressAt.After(run.EscapedAt) && lasted(run.EscapedAt, cfg.TurnHung, now) {
		// It went on after all.
		run.EscapedAt = time.Time{}
	}
	if !run.EscapedAt.IsZero() {
		due := later(run.EscapedAt, run.ProgressAt).Add(3 * cfg.ReceiptWait)
		switch {
		case run.ProgressAt.After(run.EscapedAt.Add(cfg.ReceiptWait)):
			return Decision{}, false
		case now.Before(due):
			return Decision{Judgement: Judgement{Verdict: Waiting, Reason: TurnHung, Due: due}, Wait: WaitTurn}, true
		}
		return respawn(TurnHung), true
	}
	remote := slices.ContainsFunc(a.running(), func(c kinds.Call) bool { return c.Remote })
	// A long call's process ends a moment before anything says that it returned.
	returning := len(a.running()) > 0 && !lasted(a.watch.toollessSince, cfg.ReceiptWait, now)
	if !a.SuspectsHang(now) || !f.Process.NoTools || remote || returning {
		return Decision{}, false
	}
	a.Trouble.Hangs++
	if t := a.Turns.Current(); t != nil && a.Trouble.Hangs > maxHangs {
		a.Turns.Fail(t, "its turn hung again after each interrupt and respawn", now)
		a.Trouble.Hangs = 0
		return respawn(TurnHung), true
	}
	if a.Trouble.Hangs > 1 {
		// The last Escape was no cure.
		return respawn(TurnHung), true
	}
	run.EscapedAt = now
	for _, t := range a.Turns.Open {
		t.Remedy = true
	}
	return Decision{Judgement: Judgement{Verdict: Interrupt, Reason: TurnHung}, Action: Escape}, true
}
