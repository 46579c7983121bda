package notify

import (
	"cmp"
	"slices"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/config"
)

// event is the news that a notice carries.
type event string

const (
	raised   event = "raised"
	resolved event = "resolved"
)

// job is one notice that a channel owes.
type job struct {
	alert alert.Alert
	event event
	told  alert.Telling
}

func (j *job) notice() *alert.Notice {
	if j.event == resolved {
		return &j.told.Resolved
	}
	return &j.told.Raised
}

// policy decides what one channel sends, and when.
type policy struct {
	name   alert.Channel
	limits config.Alerts
	// resolves: it also reports the end of an episode.
	resolves bool
	// ordered: its reader takes the last word on an agent and key for the truth.
	ordered bool
	// since is when it was first configured. What ended before that is history.
	since time.Time
	// reconfigured is when the settings last changed, which may have repaired it.
	reconfigured time.Time
}

// owes returns the next notice about a that is not yet settled.
func (p policy) owes(a alert.Alert) (job, bool) {
	told, begun := a.Told[p.name]
	switch {
	case a.BellOnly && p.name != alert.Bell:
	case !begun && !a.Open() && a.EndedAt().Before(p.since):
	case !told.Raised.Settled():
		return job{a, raised, told}, true
	case p.resolves && told.Raised.Outcome == alert.Sent && !a.ResolvedAt.IsZero() && !told.Resolved.Settled():
		return job{a, resolved, told}, true
	}
	return job{}, false
}

// plan returns the jobs to do now, in order. When there are none, next is the
// time to ask again, or zero if nothing is owed. alerts are oldest first.
func (p policy) plan(alerts []alert.Alert, now time.Time) (due []job, next time.Time) {
	type subject struct {
		agent api.AgentName
		key   alert.Key
	}
	behind := map[subject]bool{}
	var quietUntil time.Time
	for _, a := range alerts {
		j, owed := p.owes(a)
		if !owed || (!a.OneOff && behind[subject{a.Agent, a.Key}]) {
			continue
		}
		if p.ordered && !a.OneOff {
			behind[subject{a.Agent, a.Key}] = true
		}
		retry, quiet := p.waits(*j.notice(), now)
		if quiet.After(quietUntil) {
			quietUntil = quiet
		}
		if !retry.After(now) {
			due = append(due, j)
		} else if next.IsZero() || retry.Before(next) {
			next = retry
		}
	}
	if quietUntil.After(now) {
		return nil, quietUntil
	}
	// Neither a notice that keeps failing nor a backlog holds up a new episode.
	rank := func(j job) int {
		if j.alert.Open() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(due, func(a, b job) int {
		return cmp.Or(cmp.Compare(a.notice().Attempts, b.notice().Attempts), cmp.Compare(rank(a), rank(b)))
	})
	return due, next
}

// waits returns when n may be tried again, and until when its failure keeps the
// whole channel quiet, so that a backlog never hammers a service that is down.
func (p policy) waits(n alert.Notice, now time.Time) (retry, quiet time.Time) {
	switch {
	case n.Attempts == 0, n.LastAt.After(now): // The second: the clock was set back.
		return time.Time{}, time.Time{}
	case n.Throttled:
		return n.RetryAt, n.RetryAt
	case n.LastAt.Before(p.reconfigured):
		return time.Time{}, time.Time{}
	}
	return n.RetryAt, n.LastAt.Add(p.backoff(1))
}

// backoff is the wait after this many failures.
func (p policy) backoff(failures int) time.Duration {
	wait := p.limits.Retry
	for ; failures > 1 && wait < p.limits.RetryMax; failures-- {
		wait *= 2
	}
	return min(wait, p.limits.RetryMax)
}

// expired reports that a has been over for too long to be news.
func (p policy) expired(a alert.Alert, now time.Time) bool {
	return !a.Open() && now.Sub(a.EndedAt()) > p.limits.GiveUp
}
