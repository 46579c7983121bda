package liveness

import "time"

// clockSlack is the largest stall or step of the clock that goes unnoticed.
const clockSlack = 2 * time.Second

// Lost returns how much of the wall-clock time between two beats of the watcher
// no agent may be charged for: a stall of the watcher, a sleep of the host or a
// step of the clock. It is negative after a step back. wall and monotonic are
// the time that each clock says has passed, and beat is the most that should.
func Lost(wall, monotonic, beat time.Duration) time.Duration {
	if lost := wall - min(monotonic, beat); lost.Abs() > clockSlack {
		return lost
	}
	return 0
}

func shift(by time.Duration, times ...*time.Time) {
	for _, t := range times {
		if !t.IsZero() {
			*t = t.Add(by)
		}
	}
}

// Forgive takes lost time, which ended at now, off everything that is timed
// against the agent. What is timed for it, such as a limit's reset, runs on.
func (a *Agent) Forgive(lost time.Duration, now time.Time) {
	w, f := &a.watch, &a.Files
	shift(lost, &w.idleSince, &w.boxSince, &w.unreadSince, &w.aloneSince, &w.toollessSince, &w.stillSince, &w.blindSince, &w.probedAt, &w.heardSince, &w.continuedAt, &f.Unresponsive, &f.Resubmitted)
	if run := a.Run; run != nil {
		shift(lost, &run.StartedAt, &run.ReadyAt, &run.ProgressAt, &run.TypedAt, &run.EscapedAt, &run.BlockedSince, &run.StuckSince)
	}
	for i := range a.Gates {
		shift(lost, &a.Gates[i].Since, &a.Gates[i].Until)
	}
	a.Turns.Shift(lost)
	if lost > 0 {
		if !f.Anchor.IsZero() && f.Anchor.Before(now.Add(clockSlack-lost)) {
			a.excuse(lost)
		}
		return
	}
	if a.Run != nil {
		shift(lost, &a.Run.Taken)
	}
	// Or every signal from now on would look older than the paste.
	shift(lost.Truncate(time.Microsecond), &f.Anchor, &a.Excuse.Anchor, &a.Overridden, &f.FreshSpawn, &f.Failure.At, &f.Failure.RetryAt,
		&w.drewAt, &a.Starts.NotBefore, &a.Trouble.ServedAt, &a.Trouble.CompactedAt)
}

// Forgive keeps a step back of the clock from prolonging a hold.
func (h Holds) Forgive(lost time.Duration) Holds {
	if lost < 0 {
		shift(lost, &h.Auth.Since, &h.Auth.LiftedAt, &h.Auth.TrialAt, &h.API.Since, &h.API.LiftedAt)
	}
	return h
}
