package turns

import (
	"slices"
	"time"

	"rouse/daemon/api"
)

// Desk is all that an agent's Order depends on.
type Desk struct {
	// Open holds the open turns, oldest first. More than one has a message only
	// if a later message has passed one that was withheld.
	Open []Turn
	// Withheld names the turns that must not go on yet, should they be parked.
	Withheld []api.TurnID
	// Head is the first message that may begin, if any.
	Head api.MessageID
	// Child is nil for an agent that the user started.
	Child *api.Child
}

// waits reports whether the open turn at i is parked, and has to stay so: it is
// withheld, or a message that passed it has yet to end.
func (d Desk) waits(i int) bool {
	t := d.Open[i]
	return t.State == Parked && t.HasMessage() && (slices.Contains(d.Withheld, t.ID) || slices.ContainsFunc(d.Open[i+1:], Turn.HasMessage))
}

// Next returns the turn whose paste is next, or is being worked on.
func (d Desk) Next() (Turn, bool) {
	for _, due := range []func(Turn) bool{
		func(t Turn) bool { return t.State == Parked && t.Continuation },
		// A claimed continuation stays ordered until it is seen, or a watcher
		// that died before the paste would never hear of it again.
		func(t Turn) bool { return t.Awaited && !t.HasMessage() },
		Turn.HasMessage,
	} {
		for i, t := range d.Open {
			if due(t) && !d.waits(i) {
				return t, true
			}
		}
	}
	return Unbegun(d.Head), d.Head != ""
}

// Order is what the daemon wants of the agent.
func (d Desk) Order() api.Order {
	order := api.Order{Child: d.Child}
	if next, ok := d.Next(); ok {
		order.Delivery, order.Backlog = new(next.Delivery()), d.Head != "" && next.ID != api.TurnID(d.Head)
	}
	for i, t := range d.Open {
		order.Withheld = order.Withheld || d.waits(i)
		if t.Stop != "" {
			order.Interrupt = t.ID
		}
	}
	return order
}

// Claim returns the turn that the claim is for, as it stands before it.
func (d Desk) Claim(delivery api.Delivery) (Turn, error) {
	next, ok := d.Next()
	if !ok || next.Delivery() != delivery || next.Stop != "" {
		return Turn{}, api.Errorf(api.Conflict, "attempt %d at %s is no longer ordered", delivery.Attempt, delivery.Turn)
	}
	return next, nil
}

// Interrupted returns each open turn as an interrupt leaves it. A message that
// waits for redelivery behind a person's running turn is not what was meant,
// unless an urgent message has to go first.
func (d Desk) Interrupted(urgent bool, now time.Time) []Turn {
	running := slices.ContainsFunc(d.Open, func(t Turn) bool { return t.State == Running })
	after := slices.Clone(d.Open)
	for i, t := range after {
		if urgent || !running || t.MessageState() != api.Queued {
			after[i] = t.Stopped(Interrupted, now)
		}
	}
	return after
}
