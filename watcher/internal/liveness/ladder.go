package liveness

import (
	"cmp"
	"time"

	"rouse/daemon/config"
)

// Excuse is time since an anchor that is not charged to the agent.
type Excuse struct {
	Anchor time.Time     `json:"anchor"`
	Time   time.Duration `json:"time"`
}

// Age returns how long the agent has had to react to the paste.
func (f Files) Age(excuse Excuse, now time.Time) time.Duration {
	if !excuse.Anchor.Equal(f.Anchor) {
		return now.Sub(f.Anchor)
	}
	return now.Sub(f.Anchor) - excuse.Time
}

// Ladder judges an agent by how it has reacted to the last paste.
func Ladder(f Files, excuse Excuse, cfg config.Watcher, now time.Time) Judgement {
	age, signal := f.Age(excuse, now), f.Signals.After(f.Anchor)
	switch {
	case f.Anchor.IsZero():
		return Judgement{Verdict: Healthy, Reason: cmp.Or(f.NoAnchor, NoPasteYet)}
	case age <= cfg.Grace:
		return Judgement{Verdict: Healthy, Reason: WithinGrace}
	case age >= cfg.StaleCeiling:
		return Judgement{Verdict: Healthy, Reason: PasteTooStale}
	case signal != "":
		return Judgement{Verdict: Healthy, Reason: SignalPastPaste, Signal: signal}
	case age >= cfg.DeadThreshold:
		return Judgement{Verdict: Respawn, Reason: DeadThreshold}
	}
	j := lowerRungs(f, cfg, now)
	if dead := now.Add(cfg.DeadThreshold - age); j.Verdict == Waiting && dead.Before(j.Due) {
		j.Due = dead
	}
	return j
}

// lowerRungs are the rows below the dead threshold.
func lowerRungs(f Files, cfg config.Watcher, now time.Time) Judgement {
	switch {
	case !f.Resubmitted.IsZero() && now.Sub(f.Resubmitted) > cfg.Grace:
		return Judgement{Verdict: Respawn, Reason: ResubmitFailed}
	case !f.Resubmitted.IsZero():
		return Judgement{Verdict: Waiting, Reason: ResubmitPending, Due: f.Resubmitted.Add(cfg.Grace)}
	case !f.Unresponsive.IsZero() && now.Sub(f.Unresponsive) >= cfg.UnstickWindow:
		return Judgement{Verdict: Resubmit, Reason: UnstickExhausted}
	}
	return Judgement{Verdict: Waiting, Reason: UnstickWindow, Due: cmp.Or(f.Unresponsive, now).Add(cfg.UnstickWindow)}
}

// cooled turns a respawn that comes too soon after the last into a block.
func cooled(j Judgement, f Files, cfg config.Watcher, now time.Time) Judgement {
	if j.Verdict == Respawn && !f.FreshSpawn.IsZero() && now.Sub(f.FreshSpawn) < cfg.Cooldown {
		j.Verdict, j.Due = Blocked, f.FreshSpawn.Add(cfg.Cooldown)
	}
	return j
}

// FromFiles is the verdict that the state files alone give.
func FromFiles(f Files, excuse Excuse, cfg config.Watcher, now time.Time) Judgement {
	if gate, found := authFailureGate(f.Failure, cfg); found && gate.Stands(now) {
		return gate.judgement()
	}
	return cooled(Ladder(f, excuse, cfg, now), f, cfg, now)
}

// Guard is what the idle-pane guard made of a dead-threshold respawn.
type Guard string

// The outcomes of the guard.
const (
	Suppress Guard = "suppress"
	Escalate Guard = "escalate"
	Proceed  Guard = "proceed"
)

// IdleGuard spares a pane that looks well, for as many pastes as the budget
// allows. overrides does not count the present one.
func IdleGuard(pane PaneState, retrying bool, overrides, budget int) Guard {
	switch {
	case pane != PaneIdle && pane != PaneEmpty && (pane != PaneBusy || !retrying):
		// A resume can be undone, and a missed wedge cannot.
		return Proceed
	case budget > 0 && overrides >= budget:
		return Escalate
	}
	return Suppress
}

// Rung is what one step of the ladder needs besides the files.
type Rung struct {
	Excuse   Excuse
	Pane     PaneState
	Retrying bool
	// Pending is set when there is text to resubmit.
	Pending bool
	// Counted is set when this anchor has already raised the override count.
	Counted bool
}

// Step is the ladder with its guard, cooldown and memory. It returns the files
// as they must be before the verdict is acted on.
func Step(f Files, r Rung, cfg config.Watcher, now time.Time) (Judgement, Files) {
	j := Ladder(f, r.Excuse, cfg, now)
	if j.Reason == DeadThreshold {
		j, f = guarded(j, f, r, cfg, now)
	}
	j = cooled(j, f, cfg, now)
	if j.Verdict == Resubmit && !r.Pending {
		j.Verdict = Waiting
	}
	switch j.Verdict {
	case Healthy:
		f = f.unmarked()
		// Within grace too, or an agent that is pasted to often would never reset.
		if !f.Anchor.IsZero() && f.Signals.After(f.Anchor) != "" {
			f.Overrides = 0
		}
	case Waiting:
		f.Unresponsive = cmp.Or(f.Unresponsive, now)
	case Resubmit:
		f.Resubmitted = now
	case Respawn:
		f = f.unmarked()
		f.FreshSpawn = now
		if j.Reason == DeadThreshold {
			f.Overrides = 0
		}
	default:
	}
	return j, f
}

func guarded(j Judgement, f Files, r Rung, cfg config.Watcher, now time.Time) (Judgement, Files) {
	before := f.Overrides
	if r.Counted {
		before = max(0, before-1)
	}
	guard := IdleGuard(r.Pane, r.Retrying, before, cfg.IdleOverrideMax)
	if guard == Suppress {
		f.Overrides = before + 1
		j = lowerRungs(f, cfg, now)
		if r.Pane == PaneBusy {
			j = Judgement{Verdict: Waiting, Reason: IdlePaneOverride}
		}
	}
	j.Guard = guard
	return j, f
}

func (f Files) unmarked() Files {
	f.Unresponsive, f.Resubmitted = time.Time{}, time.Time{}
	return f
}
