// Package meter counts the tokens of an agent and its children, and says when a
// budget is spent. It does no I/O.
package meter

import (
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
)

// Account is all that is known of the tokens of one agent that the user started.
// The totals and the places that they were read up to are stored as one, so a
// crash can only cause lines to be read again from totals that lack them.
type Account struct {
	// Total includes the agent's subagents and children.
	Total   kinds.Tokens              `json:"total"`
	Readers map[api.AgentName]*Reader `json:"readers,omitempty"`
	// Spent is what the budget counts since RefilledAt, oldest first.
	Spent      []Slice   `json:"spent,omitempty"`
	RefilledAt time.Time `json:"refilledAt,omitzero"`
}

// Slice is the counted tokens of a short stretch of time.
type Slice struct {
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Tokens int64     `json:"tokens"`
}

// slicesPerPeriod is how finely a period is kept. A slice counts until its end
// has left the period, so the budget errs on the safe side.
const slicesPerPeriod = 100

// Reader is how far one agent's present session has been read.
type Reader struct {
	Own     kinds.Tokens  `json:"own"`
	Session kinds.Session `json:"session,omitempty"`
	// Floor is the time up to which the session's lines are history: a resumed or
	// forked one holds responses that were counted before, or were never ours.
	Floor time.Time `json:"floor"`
	// Latest is the time of the newest response that was counted.
	Latest time.Time          `json:"latest"`
	Files  map[string]*Cursor `json:"files,omitempty"`
}

// Cursor is a place in one transcript, and the response that was read last.
type Cursor struct {
	Offset int64       `json:"offset"`
	Last   kinds.Usage `json:"last,omitzero"`
}

// Reader returns an agent's reader. A new one counts nothing from before now.
func (a *Account) Reader(name api.AgentName, now time.Time) *Reader {
	if a.Readers[name] == nil {
		if a.Readers == nil {
			a.Readers = map[api.AgentName]*Reader{}
		}
		a.Readers[name] = &Reader{Floor: now, Latest: now}
	}
	return a.Readers[name]
}

// Move starts on another session.
func (r *Reader) Move(session kinds.Session) {
	r.Session, r.Floor, r.Files = session, r.Latest, nil
}

// Cursor returns the place in a file of the present session.
func (r *Reader) Cursor(file string) *Cursor {
	if r.Files[file] == nil {
		if r.Files == nil {
			r.Files = map[string]*Cursor{}
		}
		r.Files[file] = &Cursor{}
	}
	return r.Files[file]
}

// Count takes in an event that r has read at c.
func (a *Account) Count(r *Reader, c *Cursor, event kinds.Event, period time.Duration) {
	usage := event.Usage
	if usage.Tokens == (kinds.Tokens{}) {
		return
	}
	if usage.Response != c.Last.Response || usage.Response == "" {
		c.Last = kinds.Usage{Response: usage.Response}
	}
	more := usage.Beyond(c.Last.Tokens)
	if c.Last.Tokens = c.Last.Plus(more); !event.At.After(r.Floor) {
		return
	}
	if event.At.After(r.Latest) {
		r.Latest = event.At
	}
	r.Own, a.Total = r.Own.Plus(more), a.Total.Plus(more)
	if event.At.After(a.RefilledAt) {
		a.spend(more.Counted(), event.At, period)
	}
}

func (a *Account) spend(tokens int64, at time.Time, period time.Duration) {
	width := period / slicesPerPeriod
	i := slices.IndexFunc(a.Spent, func(s Slice) bool { return !at.Before(s.From) && at.Sub(s.From) <= width })
	if i < 0 {
		a.Spent = slices.DeleteFunc(a.Spent, func(s Slice) bool { return at.Sub(s.To) > period })
		i, a.Spent = len(a.Spent), append(a.Spent, Slice{From: at, To: at})
	}
	if a.Spent[i].Tokens += tokens; at.After(a.Spent[i].To) {
		a.Spent[i].To = at
	}
}

// Refill starts the budget afresh, once for each time given.
func (a *Account) Refill(at time.Time) {
	if !at.IsZero() && !at.Equal(a.RefilledAt) {
		a.Spent, a.RefilledAt = nil, at
	}
}

// Reading is an agent's tokens as they are shown.
type Reading struct {
	// Tokens are, for a child, its own; for any other agent, its children's too.
	kinds.Tokens
	// Spent is how much of Budget is used. Both are left out with no budget.
	Spent  int64 `json:"spent,omitempty"`
	Budget int64 `json:"budget,omitempty"`
}

// Exhausted reports whether there is a budget, and it is reached.
func (r Reading) Exhausted() bool { return r.Budget > 0 && r.Spent >= r.Budget }

// Read returns the reading of the whole account.
func (a *Account) Read(budget config.Budget, now time.Time) Reading {
	reading := Reading{Tokens: a.Total, Budget: int64(budget.Tokens)}
	for _, s := range a.Spent {
		if budget.Tokens > 0 && now.Sub(s.To) < budget.Period {
			reading.Spent += s.Tokens
		}
	}
	return reading
}
