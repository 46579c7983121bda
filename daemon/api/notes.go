package api

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rouse/daemon/lazy"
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

// MaxResultBytes is how much of one result an agent is shown.
const MaxResultBytes = 100 << 10

// ChildOutput marks a result, so that no agent takes it for the user's words.
func ChildOutput(source, title, text string) string {
	rest := ""
	if len(text) > MaxResultBytes {
		rest = fmt.Sprintf("\nThat is the first 100 KiB of %d. `rouse task show %s` prints all of it.", len(text)>>10, source)
		text = text[:MaxResultBytes]
	}
	text = closingTag().ReplaceAllString(strings.ToValidUTF8(strings.TrimRight(text, "\n"), "\ufffd"), "&lt;$1")
	return fmt.Sprintf("%s\n<child-output id=%q>\n%s\n</child-output>%s", title, source, text, rest)
}

// closingTag allows for invisible characters, which a paste drops.
var closingTag = lazy.Regexp(`(?i)<([\s\pC]*` + strings.Join(strings.Split("/child-output", ""), `[\s\pC]*`) + `)`)

// Title introduces a task's result.
func (t Task) Title() string {
	title := fmt.Sprintf("Task %s: %s.", t.ID, t.State)
	if t.Agent != nil && t.Agent.Sandbox != nil && t.Agent.Sandbox.Problem == "" {
		title += fmt.Sprintf(" Its work is in the worktree %s, on the branch %s.", t.Agent.Sandbox.Path, t.Agent.Sandbox.Branch)
	}
	return title
}
