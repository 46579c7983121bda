package liveness

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

// Request is a permission prompt that can be answered from afar.
type Request struct {
	// Seal is the same only for the same question about the same tool call.
	Seal string
	// Text is what a person needs to decide.
	Text string
}

// Request returns the prompt that is up. It is zero if there is none, or if it
// cannot be told apart from another.
func (a *Agent) Request(f Facts) Request {
	prompt, calls := f.Pane.Permission, a.running()
	if a.Run == nil || f.Pane.Reading != ReadOK || prompt.Question == "" {
		return Request{}
	}
	question, subject := letters(prompt.Question), letters(prompt.Subject)
	other := func(c kinds.Call) bool { return subject == "" || letters(c.Input) != subject }
	// Calls that come and go beside it are no change, where it is clear which is meant.
	if named := slices.DeleteFunc(slices.Clone(calls), other); len(named) > 0 {
		calls = named
	}
	ids, text, seen := []string{}, "", map[api.ToolCall]bool{}
	for _, call := range calls {
		what := api.ToolCall{Tool: call.Tool, Input: call.Input}
		if seen[what] {
			return Request{}
		}
		seen[what], ids = true, append(ids, call.ID)
		if other(call) {
			text += call.Tool + ": " + call.Input + "\n"
		}
	}
	if len(ids) == 0 {
		return Request{}
	}
	seal := sha256.Sum256(fmt.Appendf(nil, "%q %q", question, ids))
	return Request{Seal: fmt.Sprintf("%x", seal[:16]), Text: text + prompt.Question}
}

// letters leaves out what depends on the width of the pane.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("─╌│", r) {
			return -1
		}
		return r
	}, text)
}

// Answer returns the keys that answer the request with this seal, or why none may be typed.
func (a *Agent) Answer(seal string, allow bool, f Facts, now time.Time) (keys string, err error) {
	switch {
	case seal == "" || a.Request(f).Seal != seal:
		return "", api.Errorf(api.Conflict, "the dialog of %s has changed since that alert, so nothing was pressed", a.Name)
	case f.Pane.Unread > 0:
		return "", api.Errorf(api.Conflict, "%s has not read its last input yet, so nothing was pressed", a.Name)
	case a.personActive(f, now):
		return "", api.Errorf(api.Conflict, "a person is typing in the pane of %s, so nothing was pressed", a.Name)
	case allow:
		return f.Pane.Permission.Allow, nil
	}
	return f.Pane.Permission.Deny, nil
}
