package claude

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"rouse/daemon/lazy"
	"rouse/watcher/internal/kinds"
)

// bottomRows is how far up from the last drawn row the present state is shown.
const bottomRows = 15

var (
	// Whatever the agent quotes is indented, so these match only its own chrome.
	spinnerRow    = lazy.Regexp(`^[·✢✳✶✻✽*] \S.*…( |$)`)
	retryRow      = lazy.Regexp(`^[·✢✳✶✻✽*] .*[Rr]etrying in `)
	turnEndRow    = lazy.Regexp(`^✻ \S+ for \d`)
	retryCount    = lazy.Regexp(`attempt (\d+/\d+)`)
	tokenCount    = lazy.Regexp(`([\d.,]+[km]?) tokens`)
	dialogSigns   = []string{"esc to cancel", "enter to confirm", "enter to select", "enter to continue", "(y/n)", "[y/n]", "❯ 1."}
	questionSigns = []string{"type something", "ask ·"}
	loginSigns    = []string{"select login method", "paste code here", "browser didn't open", "opening browser to sign in"}
	// backgroundWork is the hint below the box, or the list that stays when a draft hides that.
	backgroundWork = lazy.Regexp(`(?m)↓ to manage|^\s+\S main$`)
)

const permissionPrompt = "permission prompt"

type statusFile struct {
	Session    kinds.Session `json:"sessionId"`
	Status     string        `json:"status"`
	WaitingFor string        `json:"waitingFor"`
}

// Screen implements kinds.Kind.
func (Kind) Screen(raw []string, statusText []byte, pasted string) kinds.Screen {
	var status statusFile
	// A file that is missing or half written says nothing.
	_ = json.Unmarshal(statusText, &status)
	rows := kinds.ReadRows(raw)
	screen := kinds.Screen{Blank: len(rows) == 0, Session: status.Session, Text: kinds.Plain(rows)}
	switch status.Status {
	case "":
	case "busy":
		screen.Status = kinds.StatusBusy
	default:
		screen.Status = kinds.StatusIdle
	}
	parts, found := findBox(rows)
	recent := rows[max(0, len(rows)-bottomRows):]
	if !found {
		parts = layout{above: rows, footer: recent}
	}
	footer := kinds.Plain(parts.footer)
	if status.Status == "waiting" || kinds.Mentions(footer, dialogSigns) {
		screen.Dialog = dialogKind(kinds.Plain(recent), status.WaitingFor)
		if status.WaitingFor == permissionPrompt {
			screen.Permission = readPermission(rows)
		}
		return screen
	}
	if found {
		screen.Box = parts.read(pasted)
	}
	if found && screen.Status == kinds.StatusBusy && backgroundWork().MatchString(footer) {
		// The status stays busy for as long as a subagent runs, with a turn or without.
		screen.Status = kinds.StatusIdle
	}
	// A narrow pane cuts the hint short.
	screen.Working = strings.Contains(footer, "esc to inter")
	// Only a retry is sought beyond the first row: a hint below may be cut off with "…" too.
	entry := lastEntry(parts.above)
	if last := unwrapped(entry); len(entry) > 0 && !turnEndRow().MatchString(last) && (spinnerRow().MatchString(entry[0].Text) || retryRow().MatchString(last)) {
		screen.Working, screen.Retrying, screen.Tokens = true, group(retryCount(), last), group(tokenCount(), last)
	}
	screen.LoggedOut = !screen.Working && (found && strings.Contains(footer, "Not logged in") || endsLoggedOut(parts.above))
	return screen
}

func group(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func dialogKind(text, waitingFor string) kinds.Dialog {
	switch {
	case waitingFor == permissionPrompt:
		return kinds.OtherDialog
	case waitingFor == "input needed" && kinds.Mentions(text, questionSigns):
		return kinds.QuestionDialog
	case kinds.Mentions(text, loginSigns):
		return kinds.LoginDialog
	}
	return kinds.OtherDialog
}

// lastEntry returns the lowest row that starts at the left edge, and those
// below it. If it has scrolled away, the first row is indented too.
func lastEntry(rows []kinds.Row) []kinds.Row {
	return rows[max(0, kinds.LastRow(rows, kinds.Row.Outdented)):]
}

// isResult reports whether the row starts what came of the entry above it.
func isResult(r kinds.Row) bool { return strings.HasPrefix(r.Text, "  ⎿") }

// unwrapped returns the first of rows, joined to those that it wraps onto.
func unwrapped(rows []kinds.Row) string {
	var text []string
	for i, r := range rows {
		if i > 0 && (len(r.Text) < 3 || r.Text[2] == ' ' || isResult(r)) {
			break
		}
		if i > 0 {
			r.Text = r.Text[2:]
		}
		text = append(text, r.Text)
	}
	return strings.Join(text, " ")
}

// endsLoggedOut reports whether the last prompt was answered by a login error
// and by nothing else. A tool's output or an answer may quote one.
func endsLoggedOut(rows []kinds.Row) bool {
	entry, closed := lastEntry(rows), false
	if len(entry) > 0 && turnEndRow().MatchString(entry[0].Text) {
		entry, closed = lastEntry(rows[:len(rows)-len(entry)]), true
	}
	if len(entry) > 0 && strings.HasPrefix(entry[0].Text, "∷") {
		return kinds.Mentions(unwrapped(entry), loggedOutSigns)
	}
	for i, r := range slices.Backward(entry) {
		if isResult(r) {
			// What a prompt too long to show ends in has no closing row, unlike an answer.
			prompted := strings.HasPrefix(entry[0].Text, "❯ ") || !entry[0].Outdented() && !closed
			return prompted && kinds.Mentions(unwrapped(entry[i:]), loggedOutSigns)
		}
	}
	return false
}
