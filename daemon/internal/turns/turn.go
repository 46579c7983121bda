// Package turns decides what facts, claims and stops do to an agent's turns.
// It is pure: values and a time go in, values come out.
package turns

import (
	"strings"
	"time"

	"rouse/daemon/api"
)

// State is where a turn stands.
type State string

// A turn is running or parked until it ends in one of the other states, which
// its message then shares.
const (
	Running     State = "running"
	Parked      State = "parked"
	Answered          = State(api.Answered)
	Interrupted       = State(api.Interrupted)
	Failed            = State(api.Failed)
	Cancelled         = State(api.Cancelled)
)

// Turn is an agent's work on one prompt.
type Turn struct {
	ID      api.TurnID
	State   State
	Attempt int
	// Continuation is set when this attempt's paste only asks the agent to go on.
	Continuation bool
	// Landed is set while the conversation holds the prompt.
	Landed bool
	// Awaited is set from a claim until the first fact about that attempt.
	Awaited bool
	// Stop is the end that the user asked for, while the turn still runs.
	Stop State
	// Deliveries counts the attempts that were begun.
	Deliveries int
	// Losses and Continuations are the budgets spent.
	Losses, Continuations int
	// ResultBudget, once results are at stake in the turn, takes their place, and
	// ResultFailures is what is spent of it.
	ResultBudget, ResultFailures int
	// Since is when the last attempt began.
	Since   time.Time
	EndedAt time.Time
	Reason  string
	Break   api.Break
	// Answer and Background are those of the fact that ended it. They are not stored here.
	Answer     string
	Background bool
}

// Open reports whether the turn has yet to end.
func (t Turn) Open() bool { return t.State == Running || t.State == Parked }

// HasMessage is false for a turn that a person or the agent itself began.
func (t Turn) HasMessage() bool { return !strings.HasPrefix(string(t.ID), "t-") }

// MessageState is the state of the turn's message.
func (t Turn) MessageState() api.State {
	switch {
	case !t.Open():
		return api.State(t.State)
	case t.Landed:
		return api.Received
	case t.State == Parked:
		return api.Queued
	}
	return api.Sent
}

// Delivery is the paste of the current attempt.
func (t Turn) Delivery() api.Delivery {
	return api.Delivery{Turn: t.ID, Attempt: t.Attempt, Continuation: t.Continuation}
}

// Paste is the text of the current attempt, given that of the turn's message.
func (t Turn) Paste(message string) string {
	if t.Continuation {
		return t.Break.Continuation()
	}
	return t.Break.Redelivery(message)
}

// Unbegun is the turn of a queued message before its first claim.
func Unbegun(id api.MessageID) Turn { return Turn{ID: api.TurnID(id), State: Parked, Attempt: 1} }

// Claimed is a parked turn once the watcher has leave to paste.
func (t Turn) Claimed(now time.Time) Turn {
	t = t.begin(now)
	t.Awaited = true
	return t
}

func (t Turn) begin(at time.Time) Turn {
	if t.State == Parked {
		t.State, t.Since = Running, at
		t.Deliveries++
	}
	t.Awaited = false
	return t
}

func (t Turn) end(state State, reason string, at time.Time) Turn {
	t.State, t.Reason, t.EndedAt, t.Stop, t.Awaited = state, reason, at, "", false
	return t
}

// Stopped is the turn once the user has asked for it to end as Interrupted or
// Cancelled. A parked turn ends at once; a running one when a fact says so.
func (t Turn) Stopped(as State, now time.Time) Turn {
	switch {
	case t.State == Parked:
		return t.end(as, "it was stopped before it went on", now)
	case t.State == Running && t.Stop != Cancelled:
		t.Stop = as
	}
	return t
}

// Refused is the turn once it has been denied its next paste.
func (t Turn) Refused(as State, reason string, now time.Time) Turn { return t.end(as, reason, now) }

// Abandoned is the turn once its agent is no longer wanted at all.
func (t Turn) Abandoned(reason string, now time.Time) Turn { return t.end(Cancelled, reason, now) }
