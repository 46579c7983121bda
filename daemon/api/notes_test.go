package api

import "testing"

func TestNotesHoldOnlyTheSpecificsOfABreak(t *testing.T) {
	const note = "\nThis Bash call was interrupted, and its outcome is unknown. Check whether it took effect before you run it again: make deploy"
	plain := Break{Reason: "it died"}
	cut := Break{Reason: "it died", Calls: []ToolCall{{Tool: "Bash", Input: "make deploy", State: CallInterrupted}}}
	for _, c := range [][2]string{
		{plain.Continuation(), "Your last turn was cut short: it died. Continue it from where it stopped."},
		{cut.Continuation(), plain.Continuation() + note},
		{plain.Redelivery("work"), "work"},
		{cut.Redelivery("work"), "work\n\nYou had already begun this request when it died." + note},
	} {
		if got, want := c[0], c[1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
