package turns

import (
	"cmp"
	"fmt"
	"time"

	"rouse/daemon/api"
)

// The budgets of a turn.
const (
	MaxLosses        = 3
	MaxContinuations = 3
	// An attempt that ran this long made progress, so it was no crash loop.
	freshBudgetAfter = 10 * time.Minute
)

// Started is the turn that a turn-started fact opens.
func Started(f api.Fact) Turn {
	return Turn{ID: f.Turn, State: Running, Attempt: 1, Landed: true, Since: f.At}
}

// Overtaken is an older turn once the turn-started fact f has opened another.
func (t Turn) Overtaken(f api.Fact) Turn {
	switch {
	case t.State == Running && !t.HasMessage():
		return t.end(Interrupted, "another turn began", f.At)
	case t.State == Parked && t.Continuation && !f.Internal:
		return t.end(Interrupted, "a person began a new turn before it went on", f.At)
	}
	return t
}

// Heeds reports whether f is about the turn as it stands. Attempts only rise
// and an ended turn stays so, which makes a replayed fact harmless.
func (t Turn) Heeds(f api.Fact) bool {
	if !t.Open() {
		return false
	}
	switch f.Kind {
	case api.TurnAnswered:
		return true
	case api.TurnInterrupted, api.TurnFailed:
		return f.Attempt == t.Attempt || t.State == Parked && f.Attempt == t.Attempt-1
	case api.TurnReceived, api.TurnBroken:
		return f.Attempt == t.Attempt
	case api.ToolStarted, api.ToolEnded:
		return f.Attempt == t.Attempt && f.Call != nil
	default:
		return false
	}
}

// After is the turn once f is taken into account.
func (t Turn) After(f api.Fact) Turn {
	if !t.Heeds(f) {
		return t
	}
	switch f.Kind {
	case api.TurnAnswered:
		t.Landed, t.Answer, t.Background = true, f.Text, f.Background
		return t.end(Answered, "", f.At)
	case api.TurnInterrupted:
		return t.end(cmp.Or(t.Stop, Interrupted), f.Text, f.At)
	case api.TurnFailed:
		return t.end(Failed, f.Text, f.At)
	case api.TurnBroken:
		return t.broken(f)
	case api.TurnReceived:
		t.Landed = true
		return t.begin(f.At)
	default:
		// A tool can run before the transcript holds the prompt: it is no receipt.
		return t.begin(f.At)
	}
}

func (t Turn) broken(f api.Fact) Turn {
	t.Break = api.Break{Reason: "the agent stopped", Landed: t.Landed}
	if f.Break != nil {
		t.Break = *f.Break
	}
	t.Landed, t.Reason, t.Break.Results = t.Break.Landed, t.Break.Reason, t.ResultBudget > 0
	if t.State == Running && f.At.Sub(t.Since) >= freshBudgetAfter {
		t.Continuations = 0
	}
	switch {
	case t.Stop != "":
		return t.end(t.Stop, t.Reason, f.At)
	case !t.Landed && !t.HasMessage():
		return t.end(Interrupted, t.Reason, f.At)
	case t.Break.Free:
	case t.ResultBudget > 0:
		if t.ResultFailures++; t.ResultFailures >= t.ResultBudget {
			return t.end(Failed, fmt.Sprintf("the results in it got no answer in %d attempts: %s", t.ResultBudget, t.Reason), f.At)
		}
	case t.Landed:
		if t.Continuations++; t.Continuations > MaxContinuations {
			return t.end(Failed, fmt.Sprintf("it was cut short again after %d continuations: %s", MaxContinuations, t.Reason), f.At)
		}
	default:
		if t.Losses++; t.Losses >= MaxLosses {
			return t.end(Failed, fmt.Sprintf("it did not reach the conversation in %d attempts: %s", MaxLosses, t.Reason), f.At)
		}
	}
	t.State, t.Continuation, t.Awaited = Parked, t.Landed, false
	t.Attempt++
	return t
}
