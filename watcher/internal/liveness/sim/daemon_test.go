package sim

import (
	"slices"
	"time"

	"rouse/daemon/api"
)

// owed is a turn as the daemon sees it.
type owed struct {
	api.Delivery
	// number is the message's place in the queue, or 0 for a turn with none.
	number                  int
	begun, running, awaited bool
	stop                    bool
	losses, continuations   int
	since                   time.Time
	mayInterrupt, mayFail   bool
}

// desk models the daemon for one agent: its open turns and queue, oldest first.
type desk struct {
	open  []*owed
	ended func(*owed, api.Fact)
}

func (d *desk) first(match func(*owed) bool) *owed {
	if i := slices.IndexFunc(d.open, match); i >= 0 {
		return d.open[i]
	}
	return nil
}

func (d *desk) next() *owed {
	if t := d.first(func(t *owed) bool { return !t.running && t.Continuation }); t != nil {
		return t
	}
	if t := d.first(func(t *owed) bool { return t.awaited && t.number == 0 }); t != nil {
		return t
	}
	return d.first(func(t *owed) bool { return t.number > 0 })
}

func (d *desk) order() *api.Order {
	order := &api.Order{}
	if t := d.next(); t != nil {
		order.Delivery = new(t.Delivery)
	}
	if t := d.first(func(t *owed) bool { return t.stop }); t != nil {
		order.Interrupt = t.Turn
	}
	return order
}

func (d *desk) claim(delivery api.Delivery, now time.Time) bool {
	t := d.next()
	if t == nil || t.Delivery != delivery || t.stop {
		return false
	}
	t.begin(now)
	t.awaited = true
	return true
}

func (t *owed) begin(at time.Time) {
	if !t.running {
		t.since = at
	}
	t.begun, t.running, t.awaited = true, true, false
}

func (d *desk) close(t *owed, fact api.Fact) {
	d.open = slices.DeleteFunc(d.open, func(other *owed) bool { return other == t })
	d.ended(t, fact)
}

// interrupt is `rouse interrupt`.
func (d *desk) interrupt() {
	for _, t := range slices.Clone(d.open) {
		t.mayInterrupt = t.mayInterrupt || t.begun
		if t.stop = t.running; t.begun && !t.running {
			d.close(t, api.Fact{Kind: api.TurnInterrupted})
		}
	}
}

func (d *desk) store(fact api.Fact) {
	t := d.first(func(t *owed) bool { return t.Turn == fact.Turn })
	switch {
	case t == nil && fact.Kind == api.TurnStarted:
		d.start(fact)
	case t == nil:
	case fact.Kind == api.TurnAnswered:
		d.close(t, fact)
	case fact.Kind == api.TurnInterrupted || fact.Kind == api.TurnFailed:
		if fact.Attempt == t.Attempt || !t.running && fact.Attempt == t.Attempt-1 {
			d.close(t, fact)
		}
	case fact.Attempt != t.Attempt:
	case fact.Kind == api.TurnBroken:
		d.broken(t, fact)
	default:
		t.begin(fact.At)
	}
}

func (d *desk) start(fact api.Fact) {
	for _, t := range slices.Clone(d.open) {
		if t.running && t.number == 0 || !t.running && t.Continuation && !fact.Internal {
			d.close(t, api.Fact{Kind: api.TurnInterrupted, Text: "overtaken"})
		}
	}
	d.open = append(d.open, &owed{Delivery: api.Delivery{Turn: fact.Turn, Attempt: 1}, begun: true, running: true, since: fact.At})
}

func (d *desk) broken(t *owed, fact api.Fact) {
	const budget, freshBudgetAfter = 3, 10 * time.Minute
	if t.running && fact.At.Sub(t.since) >= freshBudgetAfter {
		t.continuations = 0
	}
	switch {
	case fact.Break.Free:
	case fact.Break.Landed:
		t.continuations++
	default:
		t.losses++
	}
	switch {
	case t.stop || !fact.Break.Landed && t.number == 0:
		d.close(t, api.Fact{Kind: api.TurnInterrupted, Text: fact.Break.Reason})
	case t.continuations > budget || t.losses >= budget:
		d.close(t, api.Fact{Kind: api.TurnFailed, Text: fact.Break.Reason})
	default:
		t.running, t.awaited, t.Continuation = false, false, fact.Break.Landed
		t.Attempt++
	}
}
