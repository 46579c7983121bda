package claude

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"rouse/watcher/internal/kinds"
)

// bottomRows is how far up from the last drawn row the present state is shown.
const bottomRows = 15

var (
	// Whatever the agent quotes is indented, so these match only its own chrome.
	spinnerRow  = regexp.MustCompile(`^[·✢✳✶✻✽*] (\S.*…( \(.*)?$|.*[Rr]etrying in )`)
	turnEndRow  = regexp.MustCompile(`^✻ \S+ for \d`)
	retryCount  = regexp.MustCompile(`attempt (\d+/\d+)`)
	tokenCount  = regexp.MustCompile(`([\d.,]+[km]?) tokens`)
	dialogSigns = []string{"esc to cancel", "enter to confirm", "enter to select", "enter to continue", "(y/n)", "[y/n]", "❯ 1."}
	loginSigns  = []string{"select login method", "paste code here", "browser didn't open", "opening browser to sign in"}
	// backgroundWork is the hint below the box, or the list that stays when a draft hides that.
	backgroundWork = regexp.MustCompile(`(?m)↓ to manage|^\s+\S main$`)
)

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
	rows := readRows(raw)
	screen := kinds.Screen{Blank: len(rows) == 0, Session: status.Session, Text: plain(rows)}
	switch status.Status {
	case "":
	case "busy":
		screen.Status = kinds.StatusBusy
	default:
		screen.Status = kinds.StatusIdle
	}
	top, bottom, found := findBox(rows)
	recent := rows[max(0, len(rows)-bottomRows):]
	if status.Status == "waiting" || !found && mentions(plain(recent), dialogSigns) || found && mentions(plain(rows[bottom:]), dialogSigns) {
		screen.Dialog = dialogKind(plain(recent), status.WaitingFor)
		return screen
	}
	above, footer := recent, recent
	if found {
		above, footer = rows[max(0, top-bottomRows):top], rows[bottom+1:]
		screen.Box = readBox(rows[top], rows[top+1:bottom], pasted)
	}
	screen.Working = strings.Contains(plain(footer), "esc to interrupt")
	if found && screen.Status == kinds.StatusBusy && backgroundWork.MatchString(plain(footer)) {
		// The status stays busy for as long as a subagent runs, with a turn or without.
		screen.Status = kinds.StatusIdle
	}
	last := lastEntry(above)
	if spinnerRow.MatchString(last) {
		screen.Working, screen.Retrying, screen.Tokens = true, group(retryCount, last), group(tokenCount, last)
	}
	screen.LoggedOut = !screen.Working && (found && strings.Contains(plain(footer), "Not logged in") || endsLoggedOut(above))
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
	case waitingFor == "permission prompt":
		return kinds.OtherDialog
	case waitingFor == "input needed" && strings.Contains(text, "Type something"):
		return kinds.QuestionDialog
	case mentions(text, loginSigns):
		return kinds.LoginDialog
	}
	return kinds.OtherDialog
}

// findBox returns the rules above and below the input box.
func findBox(rows []row) (top, bottom int, found bool) {
	var rules []int
	for i, r := range rows {
		if strings.HasPrefix(r.text, "──") {
			rules = append(rules, i)
		}
	}
	if len(rules) < 2 {
		return 0, 0, false
	}
	top, bottom = rules[len(rules)-2], rules[len(rules)-1]
	first := rows[top+1].text
	// What the user's own prompts and a dialog's choices start with has a plain space.
	prompt := strings.HasPrefix(first, "❯\u00a0") || strings.HasPrefix(first, "!\u00a0") || first == "❯" || first == "!"
	return top, bottom, top+1 < bottom && (prompt || scrolled(rows[top]))
}

func scrolled(rule row) bool { return strings.Contains(rule.text, "↑") }

func readBox(rule row, rows []row, pasted string) kinds.Box {
	text, ordinary := strings.CutPrefix(plain(rows), "❯")
	switch {
	case ordinary && len(rows) == 1 && strings.Trim(rows[0].solid, "❯\u00a0 ") == "":
		return kinds.EmptyBox
	case ordinary && rows[0].suggests() && !slices.ContainsFunc(rows[1:], func(r row) bool { return strings.TrimSpace(r.solid) != "" }):
		return kinds.EmptyBox
	case isPaste(text, scrolled(rule), pasted):
		return kinds.OurText
	}
	return kinds.Draft
}

// lastEntry returns the lowest row that starts at the left edge.
func lastEntry(rows []row) string {
	for _, r := range slices.Backward(rows) {
		if r.text != "" && r.text[0] != ' ' {
			return r.text
		}
	}
	return ""
}

// endsLoggedOut reports whether the last prompt was answered by a login error
// and by nothing else. A tool's output or an answer may quote one.
func endsLoggedOut(rows []row) bool {
	for i, r := range slices.Backward(rows) {
		text := strings.TrimLeft(r.text, " \u00a0")
		switch {
		case turnEndRow.MatchString(r.text):
		case strings.HasPrefix(text, "⎿") || strings.HasPrefix(r.text, "∷"):
			return mentions(text, loggedOutSigns) && !strings.HasPrefix(lastEntry(rows[:i+1]), "●")
		case r.text != "" && r.text[0] != ' ':
			return false
		}
	}
	return false
}
