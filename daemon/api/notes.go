package api

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Continuation is the text that asks an agent to go on after this break. The
// daemon's continuation and the watcher's nudge both use it.
func (b Break) Continuation() string {
	return "Your last turn was cut short: " + b.Reason + ". Continue it from where it stopped." + b.notes()
}

// Redelivery is a message's text for an agent whose conversation lost it.
func (b Break) Redelivery(text string) string {
	if len(b.Calls)+len(b.Recovered) == 0 {
		return text
	}
	return text + "\n\nYou had already begun this request when " + b.Reason + "." + b.notes()
}

func (b Break) notes() string {
	var notes strings.Builder
	for _, call := range b.Calls {
		outcome := "was interrupted, and its outcome is unknown. Check whether it took effect before you run it again"
		if call.State == CallDone {
			outcome = "ran to its end, but its result was lost. Check what it did before you run it again"
		}
		fmt.Fprintf(&notes, "\nThis %s call %s: %s", call.Tool, outcome, call.Input)
	}
	for _, task := range b.Recovered {
		fmt.Fprintf(&notes, "\nThis delegation went through, as task %s. Its result will come, so do not delegate it again: %s", task.Task, task.Preview)
	}
	if b.Results && b.Landed {
		notes.WriteString("\nThe child's output above is all there, and still needs your answer.")
	}
	return notes.String()
}

// UnknownSince returns when the earliest of the unknown calls began, if there is one.
func (b Break) UnknownSince() (time.Time, bool) {
	if len(b.Calls) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(b.Calls, func(x, y ToolCall) int { return x.StartedAt.Compare(y.StartedAt) }).StartedAt, true
}
