package api

import (
	"fmt"
	"strings"
)

// Continuation is the text that asks an agent to go on after this break. The
// daemon's continuation and the watcher's nudge both use it.
func (b Break) Continuation() string {
	return "Your last turn was cut short: " + b.Reason + ". Continue it from where it stopped." + b.notes()
}

// Redelivery is a message's text for an agent whose conversation lost it.
func (b Break) Redelivery(text string) string {
	if len(b.Calls) == 0 {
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
	return notes.String()
}
