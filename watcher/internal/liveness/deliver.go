package liveness

import (
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/turns"
)

// Wait is what holds up a paste. It completes "waiting for".
type Wait string

// The things that a paste waits for.
const (
	WaitStopped Wait = "the agent to be started with `rouse up`"
	WaitStart   Wait = "the agent to start"
	WaitTurn    Wait = "the open turn to end"
	WaitBusy    Wait = "the agent to stop looking busy, with no turn open"
	WaitReceipt Wait = "the agent to take the last paste"
	WaitDialog  Wait = "a person to answer the dialog"
	WaitDraft   Wait = "a person to send or clear the draft in the input box"
	WaitPerson  Wait = "the person in the pane to stop typing"
	WaitUnread  Wait = "the agent to read its input"
	WaitScreen  Wait = "the input box to show"
	WaitHold    Wait = "the hold to end"
	WaitRetry   Wait = "the back-off after a failed turn"
	WaitFirst   Wait = "the orchestrator to go first"
)

// open reports whether the wait rests on a reading of the pane alone, so that
// nothing but a person may ever end it.
func (w Wait) open() bool {
	return w == WaitDraft || w == WaitPerson || w == WaitScreen || w == WaitBusy || w == WaitUnread
}

const (
	// enterAgain is the first wait before Enter is repeated. A second Enter that
	// crossed the first could land in a permission dialog.
	enterAgain = time.Second
	// keyGap keeps two Escapes or two clears from reading as one double press.
	keyGap = 2 * time.Second
	// aloneAfter is how long the daemon is waited for before a nudge.
	aloneAfter = 3 * time.Second
)

// owed returns what is to be pasted next.
func (a *Agent) owed(f Facts, now time.Time) Action {
	_, parked := a.Turns.Nudge()
	switch {
	case f.Order != nil && f.Order.Delivery != nil:
		return Deliver
	case f.Order == nil && parked && lasted(a.watch.aloneSince, aloneAfter, now):
		return Nudge
	case f.Emit && (len(a.Turns.Parked) == 0 || f.Order != nil && f.Order.Withheld):
		return Emit
	}
	return DoNothing
}

// HasWork reports whether a turn is open or anything waits to be pasted.
func (a *Agent) HasWork(f Facts) bool {
	return len(a.Turns.Open)+len(a.Turns.Parked) > 0 || f.Emit || f.Order != nil && f.Order.Delivery != nil
}

// queued reports whether a message waits that the agent has not taken up.
func (a *Agent) queued(f Facts) bool {
	if f.Order == nil || f.Order.Delivery == nil {
		return false
	}
	t := a.Turns.Find(f.Order.Delivery.Turn)
	return f.Order.Backlog || t == nil || t.Pending()
}

func (a *Agent) personActive(f Facts, now time.Time) bool {
	return f.Pane.Viewed && now.Sub(f.Pane.InputAt).Abs() < a.Config.Watcher.PersonActive
}

// work adds to a judgement what delivery calls for.
func (a *Agent) work(d Decision, f Facts, held bool, now time.Time) Decision {
	owed := a.owed(f, now)
	if d.Action = a.withdraw(f, now); d.Action != DoNothing {
		d.Wait = WaitTurn
		return d
	}
	if t := a.Turns.Pasted(); t != nil && t.Pending() {
		d.Wait = WaitReceipt
		if wait := a.keyboard(f, now); wait != "" {
			d.Wait = wait
		} else if !t.Unwanted {
			d.Action = a.unstick(t, f, held, now)
		}
	} else if len(a.Turns.Open) == 0 && (owed != DoNothing || a.Trouble.Remedy != NoRemedy) {
		if d.Wait = a.obstacle(f, held, now); d.Wait == "" {
			return a.remedy(d, f, owed)
		}
		if d.Wait == WaitRetry {
			d.Due = a.Files.Failure.RetryAt
		}
	} else if a.HasWork(f) && len(a.Turns.Open) > 0 {
		if d.Wait = WaitTurn; f.Pane.Dialog != kinds.NoDialog {
			d.Wait = WaitDialog
		}
	}
	since(&a.Run.BlockedSince, d.Wait.open() || d.Wait == WaitDialog && a.queued(f), now)
	switch {
	case d.Action != DoNothing:
	case a.shouldDismiss(f, now):
		d.Action = Dismiss
	case a.shouldProbe(f, now):
		d.Action = Probe
	}
	return d
}

// keyboard returns what keeps rouse from typing at all, or "".
func (a *Agent) keyboard(f Facts, now time.Time) Wait {
	switch pane := a.Pane(f, now); {
	case f.Pane.Dialog != kinds.NoDialog:
		return WaitDialog
	case f.Pane.Box == kinds.Draft:
		return WaitDraft
	case a.personActive(f, now):
		return WaitPerson
	case f.Pane.Unread > 0:
		return WaitUnread
	case pane == PaneBusy && a.Turns.Current() == nil:
		return WaitBusy
	case pane == PaneBusy:
		return WaitTurn
	case pane != PaneIdle && pane != PaneTyping:
		return WaitScreen
	}
	return ""
}

// obstacle returns what keeps rouse from a new paste, or "".
func (a *Agent) obstacle(f Facts, held bool, now time.Time) Wait {
	if wait := a.keyboard(f, now); wait != "" {
		return wait
	}
	switch {
	case held:
		return WaitHold
	case f.Respawn && a.Turns.Background == nil:
		return WaitRespawn
	case f.Pane.Box != kinds.EmptyBox:
		return WaitDraft
	case now.Sub(a.Trouble.CompactedAt) < keyGap:
		return WaitTurn
	}
	return a.afterFailure(f, now)
}

// unstick looks at a paste that has no receipt, and acts on what it sees.
func (a *Agent) unstick(t *turns.Turn, f Facts, held bool, now time.Time) Action {
	cfg, paste := a.Config.Watcher, t.Paste
	overdue := a.pasteAge(t, now) > a.patience()
	if f.Pane.Box == kinds.OurText {
		switch {
		case overdue && paste.Enters > 1 && a.quiet(f, keyGap, now):
			paste.Cleared = true
			return Clear
		case !held && (paste.Enters == 0 || a.quiet(f, doubled(enterAgain, 30*time.Second, paste.Enters), now)):
			if paste.Enters > 0 && cfg.DirectEvidence && !lasted(a.watch.heardSince, calm, now) {
				// An agent that has stalled may be about to act on the last Enter.
				if a.watch.probedAt.After(a.Run.TypedAt) {
					return DoNothing
				}
				return Probe
			}
			paste.Enters++
			return Enter
		}
		return DoNothing
	}
	if held || t.Command || !a.quiet(f, cfg.ReceiptWait, now) {
		return DoNothing
	}
	if !paste.Verified && a.watch.pasteInDoubt {
		paste.Count--
		return a.repaste(t, f)
	}
	if !paste.Verified {
		a.Run.Misses++
	}
	switch {
	case a.Run.Misses >= a.Config.AgentDeadThreshold:
	case paste.Count == 1 && !paste.Cleared:
		return a.repaste(t, f)
	case !paste.Verified || overdue:
		a.Turns.Break(t, "the agent did not take the paste", false, now)
	}
	return DoNothing
}

// DoubtPaste says that the last paste may never have been typed, because the
// watcher died or could not save. If it does not show, that is no fault of the
// agent's or the message's, and it is made again at no cost to either.
func (a *Agent) DoubtPaste() { a.watch.pasteInDoubt = true }

// patience is the age by which the ladder has had its turn at a paste.
func (a *Agent) patience() time.Duration {
	cfg := a.Config.Watcher
	return max(cfg.DeadThreshold, 2*cfg.Grace+cfg.UnstickWindow) + 2*cfg.ReceiptWait
}

// stuck reports whether a paste can be neither submitted nor taken back. The
// ladder misses that if the paste never showed, or if a late line of the turn
// before looks like an answer to it.
func (a *Agent) stuck(f Facts, excused bool, now time.Time) bool {
	if f.Pane.Reading != ReadOK && !excused {
		return false
	}
	t, pane := a.Turns.Pasted(), a.Pane(f, now)
	excused = excused || pane == PaneBusy || pane == PaneBlocked || f.Pane.Box == kinds.Draft || a.personActive(f, now)
	lying := t != nil && (f.Pane.Box == kinds.OurText || t.Pending() && f.Pane.Unread > 0)
	since(&a.Run.StuckSince, lying && !excused, now)
	return lasted(a.Run.StuckSince, a.patience()+a.stuckMargin(), now)
}

func (a *Agent) stuckMargin() time.Duration { return a.Config.Watcher.Grace / 2 }

// pasteAge is the age of a paste as the ladder counts it.
func (a *Agent) pasteAge(t *turns.Turn, now time.Time) time.Duration {
	if t.Paste.Anchored && !a.Files.Anchor.IsZero() {
		return min(now.Sub(t.StartedAt), a.Files.Age(a.Excuse, now))
	}
	return now.Sub(t.StartedAt)
}

func (a *Agent) repaste(t *turns.Turn, f Facts) Action {
	a.watch.pasteInDoubt = false
	t.Paste.Count++
	t.Paste.Enters, t.Paste.Cleared = enters(f.Pane), false
	return Repaste
}

// enters is 1 if Enter may go with a paste. With a person watching, or a shell
// behind the agent, it goes later, once the box is seen to hold our text alone.
func enters(pane Pane) int {
	if pane.Viewed || pane.Shared {
		return 0
	}
	return 1
}

// Begin records that a delivery, or an emit if d is nil, is about to be pasted.
func (a *Agent) Begin(d *api.Delivery, f Facts, now time.Time) *turns.Turn {
	var t *turns.Turn
	if d != nil {
		t = a.Turns.Begin(*d, now)
	} else {
		t = a.Turns.BeginEmit(now)
	}
	t.Paste.Enters, a.watch.pasteInDoubt = enters(f.Pane), false
	a.Run.TypedAt, a.Run.ProgressAt = now, now
	a.watch.idleSince, a.Run.BlockedSince, a.Run.StuckSince = time.Time{}, time.Time{}, time.Time{}
	return t
}

// withdraw stops a turn that the user no longer wants, and takes back our text
// when an Escape has returned it to the box.
func (a *Agent) withdraw(f Facts, now time.Time) Action {
	if f.Pane.Reading != ReadOK || f.Pane.Dialog != kinds.NoDialog || f.Pane.Unread > 0 {
		return DoNothing
	}
	pane := a.Pane(f, now)
	if t := a.Turns.Current(); t != nil && t.Unwanted && t.End == nil && pane == PaneBusy && now.Sub(t.EscapedAt) >= keyGap {
		t.EscapedAt = now
		return Escape
	}
	t := a.Turns.Pasted()
	if t == nil || f.Pane.Box != kinds.OurText || pane == PaneBusy || a.personActive(f, now) {
		return DoNothing
	}
	// Just after a submit, the screen may not yet have dropped the text.
	settled := a.Config.Watcher.ReceiptWait
	if (t.Received || t.Unwanted) && !t.Paste.Cleared {
		settled = min(settled, time.Second)
	}
	if (t.Submitted || t.Unwanted) && a.quiet(f, settled, now) {
		t.Paste.Cleared = true
		return Clear
	}
	return DoNothing
}

func (a *Agent) shouldDismiss(f Facts, now time.Time) bool {
	cfg := a.Config.Watcher
	stood := slices.ContainsFunc(a.Gates, func(g Gate) bool { return g.Dialog && lasted(g.Since, cfg.Grace, now) })
	return stood && cfg.OnDialog == config.DialogDismiss && f.Pane.Dialog == kinds.QuestionDialog && f.Pane.Unread == 0 &&
		!a.personActive(f, now) && lasted(a.Run.BlockedSince, cfg.Grace, now) && now.Sub(a.Run.TypedAt) >= cfg.Grace
}
