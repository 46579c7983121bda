package turns

import (
	"cmp"
	"slices"
	"strings"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

// Fold takes in what happened since the last call. The transcript must have
// been read before the hooks, so that it is never ahead of them.
func (l *Ledger) Fold(hooks, transcript []kinds.Event) {
	for _, event := range hooks {
		l.fold(event)
	}
	for _, event := range transcript {
		l.Writing = cmp.Or(event.Prompt, l.Writing)
		event.Prompt = l.Writing
		l.fold(event)
	}
}

func (l *Ledger) fold(event kinds.Event) {
	switch event.Kind {
	case kinds.Nothing, kinds.Quit:
	case kinds.Commanded, kinds.CommandFailed:
		l.commanded(event)
	case kinds.Submitted, kinds.Prompted:
		l.prompted(event)
	case kinds.Refused:
		if t := l.Pasted(); t != nil && !t.Received && strings.Contains(event.Text, kinds.FirstLine(t.Frame())) {
			t.Submitted, t.Paste.Refused = true, true
		}
	default:
		for _, t := range l.about(event) {
			l.advance(t, event)
		}
	}
}

func (l *Ledger) prompted(event kinds.Event) {
	t := l.newest(func(t *Turn) bool {
		return t.Paste != nil && !t.Received && strings.Contains(event.Text, kinds.LastLine(t.Frame()))
	})
	if t = cmp.Or(t, l.commandPrompted(event)); t != nil {
		t.Paste.Verified = true
		if t.Prompt != event.Prompt {
			// It was queued behind another turn, whose end is not its own.
			t.End, t.Stops = nil, 0
		}
	} else if t = l.sameTurn(event); t == nil {
		if slices.Contains(l.Settled, event.Prompt) {
			return
		}
		t = l.start(origin(event), event.At)
	} else if t.Paste != nil {
		// Someone added a word to our turn, which is no receipt for it.
		return
	}
	t.Submitted, t.Prompt = true, event.Prompt
	if event.Kind == kinds.Prompted && !t.Received {
		t.Received, t.First = true, event.First
		// The transcript's order says which of two turns came later, whichever was seen first.
		l.Open = append(slices.DeleteFunc(l.Open, func(open *Turn) bool { return open == t }), t)
		if t.Paste != nil && !t.Command {
			l.Note = ""
		}
		l.tell(t.Delivery, event.At, api.Fact{Kind: api.TurnReceived})
	}
}

func origin(event kinds.Event) Origin {
	if event.Internal {
		return FromAgent
	}
	return FromPerson
}

// sameTurn returns the open turn that a prompt belongs to, or nil if it is new.
func (l *Ledger) sameTurn(event kinds.Event) *Turn {
	return l.newest(func(t *Turn) bool {
		if event.Prompt != "" {
			return t.Prompt == event.Prompt
		}
		return t.Submitted && (t.End == nil || event.Kind == kinds.Prompted && !t.Received)
	})
}

// about returns the turns that an event concerns: two, if one took the other in.
func (l *Ledger) about(event kinds.Event) []*Turn {
	if event.Prompt == "" {
		if t := l.Current(); t != nil {
			return []*Turn{t}
		}
	}
	found := slices.DeleteFunc(slices.Clone(l.Open), func(t *Turn) bool { return !t.Submitted || t.Prompt != event.Prompt })
	working := event.Kind == kinds.CallBegan && !event.Call.Nested || event.Kind == kinds.Stopped || event.Kind == kinds.Answered
	if len(found) > 0 || !working {
		return found
	}
	if p, parked := l.unpark(func(p Parked) bool { return p.Continuation && p.Prompt == event.Prompt }); parked {
		// A failed turn has gone on by itself.
		t := &Turn{Delivery: p.Delivery, Origin: p.Origin, StartedAt: event.At, Spent: p.Spent, Prompt: p.Prompt, Submitted: true, Received: true}
		l.Open = append(l.Open, t)
		l.tell(t.Delivery, event.At, api.Fact{Kind: api.TurnReceived})
		return []*Turn{t}
	}
	if event.Prompt == "" || slices.Contains(l.Settled, event.Prompt) {
		return nil
	}
	// A prompt that waited behind another starts with no hook of its own. If
	// the one that waited is our paste, this is its turn.
	t := l.newest(func(t *Turn) bool { return t.Paste != nil && t.Submitted && !t.Received && l.sharesPrompt(t) })
	if t == nil {
		t = l.start(FromAgent, event.At)
	}
	t.Submitted, t.Prompt, t.End, t.Stops = true, event.Prompt, nil, 0
	return []*Turn{t}
}

func (l *Ledger) sharesPrompt(t *Turn) bool {
	return slices.Contains(l.Settled, t.Prompt) || l.newest(func(other *Turn) bool { return other != t && other.Prompt == t.Prompt }) != nil
}

func (l *Ledger) advance(t *Turn, event kinds.Event) {
	end := &End{Kind: event.Kind, At: event.At, Answer: event.Text, Failure: event.Failure, Background: event.Background}
	switch event.Kind {
	case kinds.CallBegan, kinds.CallEnded, kinds.CallRecorded:
		l.advanceCall(t, event)
	case kinds.Stopped:
		if t.Stops++; t.Stops > 0 {
			end.Written = t.End != nil && t.End.Kind == kinds.Answered
			t.End = end
		}
	case kinds.Answered:
		if t.End != nil && t.End.Kind == kinds.Answered {
			t.End.Answer += event.Text
		} else if t.End == nil || t.End.Kind != kinds.Stopped || t.End.Answer == "" {
			// The hook's answer is the whole one, if it came with any.
			t.End = end
		}
		t.End.Written = true
	case kinds.SentBack:
		if t.Stops--; t.Stops <= 0 && t.answered() {
			t.End = nil
		}
	case kinds.Following:
		if t.End != nil {
			t.End.Background = true
		}
	case kinds.Closed:
		t.End = cmp.Or(t.End, end)
		t.End.Final = true
	case kinds.Failed, kinds.Interrupted:
		if t.End == nil || t.End.Kind != event.Kind && event.At.After(t.End.At) {
			t.End = end
		}
	default:
	}
}

func (l *Ledger) advanceCall(t *Turn, event kinds.Event) {
	i := slices.IndexFunc(t.Calls, func(c kinds.Call) bool { return c.ID == event.Call.ID })
	if event.Kind == kinds.CallBegan {
		if i >= 0 {
			return
		}
		call := event.Call
		call.State, call.StartedAt = api.CallRunning, event.At
		t.Calls = append(t.Calls, call)
		l.tell(t.Delivery, event.At, api.Fact{Kind: api.ToolStarted, Call: &call.ToolCall})
		if t.End != nil && !call.Nested && event.At.After(t.End.At) {
			// Another Stop hook has sent the agent back to work.
			t.End = nil
		}
		return
	}
	if i < 0 {
		return
	}
	if t.Calls[i].State == api.CallRunning {
		t.Calls[i].State = api.CallDone
		l.tell(t.Delivery, event.At, api.Fact{Kind: api.ToolEnded, Call: new(t.Calls[i].ToolCall)})
	}
	if event.Kind == kinds.CallRecorded || t.Calls[i].Nested {
		t.Calls = slices.Delete(t.Calls, i, i+1)
	}
}
