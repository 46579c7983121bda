package turns

import (
	"slices"
	"strconv"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

// Ledger is the unsettled turns of one agent.
type Ledger struct {
	// Open is oldest first. It holds more than one only while the transcript
	// lags, or when a person's prompt has crossed a paste.
	Open   []*Turn  `json:"open,omitempty"`
	Parked []Parked `json:"parked,omitempty"`
	// Overtaken are the messages that were parked when a person began a turn. The
	// daemon lets go of each, unless a watcher had claimed it just before dying.
	Overtaken []Parked `json:"overtaken,omitempty"`
	// Writing is the turn that the transcript is at: only prompts name theirs.
	Writing kinds.PromptID `json:"writing,omitempty"`
	// Settled are the last few prompts whose late events must open nothing.
	Settled []kinds.PromptID `json:"settled,omitempty"`
	// Note goes to the agent with each paste, until one is received.
	Note string `json:"note,omitempty"`
	// Background is the last answered turn, if it left background work running.
	Background *api.Delivery `json:"background,omitempty"`
	// LastID keeps the ids that the ledger makes apart.
	LastID int64 `json:"lastId,omitempty"`

	facts []api.Fact
}

// TakeFacts returns what the daemon has yet to be told, and forgets it.
func (l *Ledger) TakeFacts() []api.Fact {
	facts := l.facts
	l.facts = nil
	return facts
}

func (l *Ledger) tell(d api.Delivery, at time.Time, fact api.Fact) {
	fact.Turn, fact.Attempt, fact.At = d.Turn, d.Attempt, at
	l.facts = append(l.facts, fact)
}

// Find returns the open turn with this id, or nil.
func (l *Ledger) Find(id api.TurnID) *Turn {
	return l.newest(func(t *Turn) bool { return t.Turn == id })
}

// Pasted returns the open turn that rouse typed, or nil. There is one at most.
func (l *Ledger) Pasted() *Turn {
	return l.newest(func(t *Turn) bool { return t.Paste != nil })
}

// Current returns the turn that the agent is on, or nil.
func (l *Ledger) Current() *Turn {
	return l.newest(func(t *Turn) bool { return t.Submitted })
}

func (l *Ledger) newest(match func(*Turn) bool) *Turn {
	for _, t := range slices.Backward(l.Open) {
		if match(t) {
			return t
		}
	}
	return nil
}

// Begin records that d is about to be pasted.
func (l *Ledger) Begin(d api.Delivery, now time.Time) *Turn {
	t := &Turn{Delivery: d, Origin: FromDaemon, StartedAt: now, Paste: &Paste{At: now, Count: 1}}
	same := func(p Parked) bool { return p.Turn == d.Turn }
	l.Overtaken = slices.DeleteFunc(l.Overtaken, same)
	if p, found := l.unpark(same); found {
		t.Origin, t.Noted, t.Spent = p.Origin, p.Break.Calls, p.Spent
	}
	l.Open = append(l.Open, t)
	return t
}

// Claimed applies the terms of the daemon's leave to a turn that has just begun.
func (t *Turn) Claimed(claim api.Claim) {
	if t.Command = claim.Command; claim.Once {
		t.Origin = FromSchedule
	} else if claim.Guarded {
		t.Origin = FromPlatform
	}
}

// BeginEmit records that the emit command's output is about to be pasted.
func (l *Ledger) BeginEmit(now time.Time) *Turn {
	t := l.start(FromEmit, now)
	t.Paste = &Paste{At: now, Count: 1}
	return t
}

// start opens a turn that the daemon did not ask for.
func (l *Ledger) start(origin Origin, at time.Time) *Turn {
	l.LastID = max(l.LastID+1, at.UnixNano())
	id := api.TurnID("t-" + strconv.FormatInt(l.LastID, 36))
	t := &Turn{Delivery: api.Delivery{Turn: id, Attempt: 1}, Origin: origin, StartedAt: at}
	l.Open = append(l.Open, t)
	l.tell(t.Delivery, at, api.Fact{Kind: api.TurnStarted, Internal: origin != FromPerson})
	if origin == FromPerson {
		// The person got there first.
		for _, p := range l.Parked {
			if p.Continuation && p.Origin != FromPerson {
				l.Overtaken = append(l.Overtaken, p)
			}
		}
		l.Parked = slices.DeleteFunc(l.Parked, func(p Parked) bool { return p.Continuation })
	}
	return t
}

func (l *Ledger) unpark(match func(Parked) bool) (Parked, bool) {
	i := slices.IndexFunc(l.Parked, match)
	if i < 0 {
		return Parked{}, false
	}
	p := l.Parked[i]
	l.Parked = slices.Delete(l.Parked, i, i+1)
	return p, true
}

// Obey brings the ledger in line with an order that was read after all its
// facts were stored.
func (l *Ledger) Obey(order api.Order, now time.Time) {
	if !order.Withheld && (order.Delivery == nil || order.Delivery.Attempt == 1) {
		// Parked turns go first, so the daemon has given these up.
		l.Parked, l.Overtaken = nil, nil
	}
	if order.Interrupt == "" {
		return
	}
	if t := l.Find(order.Interrupt); t != nil {
		t.Unwanted = true
		return
	}
	d := api.Delivery{Turn: order.Interrupt, Attempt: 1}
	if order.Delivery != nil && order.Delivery.Turn == d.Turn {
		d = *order.Delivery
	}
	l.tell(d, now, api.Fact{Kind: api.TurnInterrupted, Text: "interrupted before it was pasted"})
}

// maxNudges matches the daemon's budget for a parked turn.
const maxNudges = 3

// Nudge returns the turn that the watcher may continue with no daemon.
func (l *Ledger) Nudge() (Parked, bool) {
	i := slices.IndexFunc(l.Parked, func(p Parked) bool { return p.Continuation && p.Spent <= maxNudges && p.Origin != FromPlatform })
	if i < 0 {
		return Parked{}, false
	}
	return l.Parked[i], true
}

// Shift moves the ledger's times, so that a jump of the clock ages nothing.
func (l *Ledger) Shift(by time.Duration) {
	for _, t := range l.Open {
		t.StartedAt, t.EscapedAt = t.StartedAt.Add(by), time.Time{}
		// Events carry their own times, so only a step back moves what they are
		// compared with.
		if t.End != nil {
			t.End.At = t.End.At.Add(min(by, 0))
		}
		if t.Paste != nil {
			t.Paste.At = t.Paste.At.Add(min(by, 0))
		}
		for i := range t.Calls {
			t.Calls[i].StartedAt = t.Calls[i].StartedAt.Add(by)
		}
	}
}
