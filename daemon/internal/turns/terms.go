package turns

import (
	"time"

	"rouse/daemon/api"
)

// Terms are what the sender of a message asked for besides its delivery.
type Terms struct {
	Command, Notify bool
	ExpiresAt       time.Time
}

// ExpiredReason is the reason of a message that was cancelled by its deadline.
const ExpiredReason = "it expired before it began"

// Overdue reports whether the turn must not begin any more. A paste that was
// lost before it had any effect is no beginning.
func (terms Terms) Overdue(t Turn, now time.Time) bool {
	unbegun := t.State == Parked && !t.Landed && len(t.Break.Calls)+len(t.Break.Recovered) == 0
	return unbegun && !terms.ExpiresAt.IsZero() && !now.Before(terms.ExpiresAt)
}

// Final reports whether a break ends the turn for good. A command is never
// typed twice, though a turn that it began may go on. A scheduled run goes on
// only after a suspension. An attempt that typed nothing ends neither.
func (terms Terms) Final(b *api.Break, scheduled bool) bool {
	if b != nil && b.Untyped {
		return false
	}
	return terms.Command && (b == nil || !b.Landed) || scheduled && (b == nil || !b.Suspended)
}
