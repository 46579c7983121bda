package turns

import (
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

// View is what the pane says about the open turns.
type View struct {
	// Idle is set when the input box is up and the agent is not working.
	Idle bool
	Box  kinds.Box
	// Quiet is set when an agent that reads its input has been idle, with no
	// event, for so long that no hook or transcript line is still on its way.
	Quiet bool
	// Calm is the same for a moment only.
	Calm bool
}

// HungReason is the reason of the break that follows rouse's own Escape.
const HungReason = "it made no progress for a long time, so it was interrupted"

// SuspendedReason is the reason of the break that a suspension makes. After it
// every turn that the conversation holds goes on, whoever began it.
const SuspendedReason = "you were suspended, and have been resumed"

// Settle closes the turns that are over. It leaves open, and returns, those that
// the API failed: the caller must Break or Fail each.
func (l *Ledger) Settle(view View, now time.Time) (failed []*Turn) {
	for _, t := range slices.Clone(l.Open) {
		later := l.newest(func(*Turn) bool { return true })
		superseded := later != t && later.Received && later.Prompt != t.Prompt
		silent := view.Quiet && view.Box != kinds.OurText
		over := t.End != nil && (t.Received && (view.Idle && !t.unwritten() || t.End.Final) || superseded || silent)
		withdrawn := t.Paste != nil && t.Paste.Cleared && view.Idle && view.Box != kinds.OurText
		switch {
		case t.Local():
			l.settleCommand(t, view, now)
		case over && t.answered():
			l.answer(t, now)
		case over && t.End.Kind == kinds.Failed:
			failed = append(failed, t)
		case withdrawn && t.Paste.Refused && !t.Received:
			l.Fail(t, "the agent refused it: one of its UserPromptSubmit hooks blocked the prompt", now)
		case withdrawn && (t.Submitted || t.Unwanted):
			// The agent took the prompt out of its conversation again.
			t.Received = false
			l.stop(t, now)
		case over, t.Pending() && t.Unwanted && silent, t.Received && (silent || superseded):
			l.stop(t, now)
		case !t.Submitted || !silent:
		case t.Paste == nil || t.Unwanted || t.Remedy:
			l.stop(t, now)
		case t.Origin == FromUnrecorded:
			l.Break(t, "the program showed no reaction", false, now)
		default:
			l.Fail(t, "the agent refused it: it took the prompt but never put it in the conversation", now)
		}
	}
	return failed
}

// Died settles all that is open, once the process and its events are at an end.
func (l *Ledger) Died(reason string, free bool, now time.Time) {
	for _, t := range slices.Clone(l.Open) {
		switch {
		case t.Local() && t.End != nil:
			l.closeCommand(t, now)
		// An answer counts only if the surviving conversation holds the question.
		case t.answered() && t.Received:
			l.answer(t, now)
		case t.End != nil && t.End.Kind == kinds.Interrupted, t.Received && t.Paste != nil && t.Paste.Cleared && !t.Remedy:
			l.stop(t, now)
		default:
			l.Break(t, reason, free || t.End != nil && t.End.Kind == kinds.Failed, now)
		}
	}
	if l.Background != nil {
		kind := api.BackgroundLost
		if reason == SuspendedReason {
			kind = api.BackgroundSuspended
		}
		l.tell(*l.Background, now, api.Fact{Kind: kind})
		l.Background = nil
	}
	for i := range l.Parked {
		// No other process can take these up by itself.
		l.Parked[i].Prompt = ""
	}
}

// Release gives up the parked turns that no message stands behind.
func (l *Ledger) Release(reason string, now time.Time) {
	l.Parked = slices.DeleteFunc(l.Parked, func(p Parked) bool {
		if p.Origin == FromPerson {
			l.tell(p.Delivery, now, api.Fact{Kind: api.TurnInterrupted, Text: reason})
		}
		return p.Origin == FromPerson
	})
}

// Forgotten says that the agent is in a new session, which holds no parked turn.
func (l *Ledger) Forgotten(now time.Time) {
	l.Parked, l.Overtaken = append(l.Parked, l.Overtaken...), nil
	l.Release("its session was replaced", now)
	for i := range l.Parked {
		if p := &l.Parked[i]; p.Continuation {
			p.Break.Landed, p.Break.Free = false, true
			l.tell(p.Delivery, now, api.Fact{Kind: api.TurnBroken, Break: new(p.Break)})
			p.Attempt, p.Continuation = p.Attempt+1, false
		}
	}
}

func (l *Ledger) answer(t *Turn, now time.Time) {
	if l.Background = nil; t.End.Background {
		l.Background = &t.Delivery
	}
	l.close(t, now, api.Fact{Kind: api.TurnAnswered, Text: t.End.Answer, Background: t.End.Background})
}

// stop ends a turn that was cut off with the agent still alive.
func (l *Ledger) stop(t *Turn, now time.Time) {
	switch {
	case t.Unwanted:
		l.close(t, now, api.Fact{Kind: api.TurnInterrupted, Text: "interrupted on request"})
	case t.Remedy:
		l.Break(t, HungReason, false, now)
	default:
		l.close(t, now, api.Fact{Kind: api.TurnInterrupted, Text: "interrupted in the pane"})
	}
}

// Fail ends a turn for good.
func (l *Ledger) Fail(t *Turn, reason string, now time.Time) {
	l.close(t, now, api.Fact{Kind: api.TurnFailed, Text: reason})
}

// Break ends an attempt, and parks its turn for the next.
func (l *Ledger) Break(t *Turn, reason string, free bool, now time.Time) {
	if t.Origin == FromUnrecorded {
		l.close(t, now, api.Fact{Kind: api.TurnInterrupted, Text: "it may have been acted on, so it is not sent again: " + reason})
		return
	}
	landed, suspended := t.Received || t.Continuation, reason == SuspendedReason
	if t.Command && !landed {
		l.close(t, now, api.Fact{Kind: api.TurnInterrupted, Text: "the agent or the watcher stopped before the command's end was seen; it may have run, so it is not typed again"})
		return
	}
	if t.Origin == FromSchedule && !suspended {
		// The daemon ends it on this fact, so there is nothing to nudge.
		l.close(t, now, api.Fact{Kind: api.TurnBroken, Break: &api.Break{Reason: reason, Landed: landed, Free: free, Calls: t.unknown()}})
		return
	}
	l.park(t, api.Break{Reason: reason, Landed: landed, Free: free, Suspended: suspended}, now)
}

// Abandon ends an attempt of which nothing was typed, so that any turn may have another.
func (l *Ledger) Abandon(t *Turn, reason string, now time.Time) {
	l.park(t, api.Break{Reason: reason, Landed: t.Continuation, Free: true, Untyped: true}, now)
}

// park keeps a broken turn for its next attempt, if anyone is owed that.
func (l *Ledger) park(t *Turn, b api.Break, now time.Time) {
	owed := t.Origin == FromDaemon || t.Origin == FromPlatform || t.Origin == FromSchedule
	if !owed && (!b.Landed || t.Origin != FromPerson && !b.Suspended) {
		l.close(t, now, api.Fact{Kind: api.TurnInterrupted, Text: b.Reason})
		return
	}
	b.Calls = t.unknown()
	p := Parked{
		Delivery: api.Delivery{Turn: t.Turn, Attempt: t.Attempt + 1, Continuation: b.Landed},
		Break:    b, Origin: t.Origin, Spent: t.Spent, Prompt: t.Prompt,
	}
	if !b.Free {
		p.Spent++
	}
	l.Parked = append(l.Parked, p)
	l.close(t, now, api.Fact{Kind: api.TurnBroken, Break: &p.Break})
}

func (l *Ledger) close(t *Turn, now time.Time, fact api.Fact) {
	const remembered = 8
	l.tell(t.Delivery, now, fact)
	l.Open = slices.DeleteFunc(l.Open, func(open *Turn) bool { return open == t })
	if t.Prompt != "" {
		l.Settled = append(l.Settled[max(0, len(l.Settled)-remembered+1):], t.Prompt)
	}
}
