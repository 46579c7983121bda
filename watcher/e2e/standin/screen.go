package standin

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const (
	// The alternate screen, bracketed paste, focus reports, and no cursor.
	enterScreen = "\x1b[?1049h\x1b[?2004h\x1b[?1004h\x1b[?25l"
	leaveScreen = "\x1b[?1049l\x1b[?2004l\x1b[?1004l\x1b[?25h"

	promptMark  = "❯\u00a0"
	historyRows = 100
)

var spinner = []rune("·✢*✶✻✽")

// dialogs holds each one's top rule, its rows, and what the status file says of it.
var dialogs = map[Dialog]struct{ rule, rows, waitingFor string }{
	Permission: {"─", " Bash command\n\n rm -r build\n\n Do you want to proceed?\n ❯ 1. Yes\n   2. No\n\n tab to amend · esc to cancel", "permission prompt"},
	Question:   {"─", "  Ask · Colour\n\n  Which colour?\n\n  ❯ 1. Red\n    2. Blue\n    3. Type something else\n\n  ↑/↓ to navigate · enter to select · esc to cancel", "input needed"},
	Login: {"▔", "  Login\n\n  Select login method:\n\n  ❯ 1. Claude account with subscription · Individual, Team, or Enterprise\n" +
		"    2. Anthropic Console account · API usage billing\n\n  esc to cancel", "dialog open"},
	LimitWaitFirst:    {"▔", limitMenu("Stop and wait for limit to reset", "Upgrade your plan"), "dialog open"},
	LimitUpgradeFirst: {"▔", limitMenu("Upgrade your plan", "Stop and wait for limit to reset"), "dialog open"},
}

func limitMenu(first, second string) string {
	return "  What do you want to do?\n\n  ❯ 1. " + first + "\n    2. " + second + "\n\n  enter to confirm · esc to cancel"
}

// print adds to the history above the box, indented after its mark.
func (a *agent) print(mark, text string) {
	a.history = last(append(a.history, strings.Split(mark+strings.ReplaceAll(text, "\n", "\n  "), "\n")...), historyRows)
	a.history = append(a.history, "")
}

func last(rows []string, n int) []string { return rows[max(len(rows)-max(n, 0), 0):] }

func wrap(text string, width int) []string {
	return strings.Split(ansi.Hardwrap(text, width, true), "\n")
}

func (a *agent) looksBusy() bool { return a.turn != nil || a.stale || a.faults.LookBusy }

func (a *agent) draw() {
	width, height, err := term.GetSize(syscall.Stdout)
	if err != nil || width < 4 {
		return
	}
	bottom, column := a.bottomRows(width, height)
	bottom = last(bottom, height)
	top := wrap("Offline stand-in for Claude Code v"+Version+"\n"+a.dir+"\n\n"+strings.Join(last(a.history, height), "\n"), width)
	top = last(top, height-len(bottom))
	rows := append(append(top, make([]string, height-len(bottom)-len(top))...), bottom...)

	var frame strings.Builder
	for i, row := range rows {
		if a.faults.Blank {
			row = ""
		}
		fmt.Fprintf(&frame, "\x1b[%dH\x1b[2K%s", i+1, ansi.Truncate(row, width, ""))
	}
	fmt.Fprintf(&frame, "\x1b[%d;%dH", height-2, column+1)
	if frame.String() != a.drawn {
		a.drawn = frame.String()
		fmt.Print(a.drawn)
	}
}

// bottomRows returns a dialog or the input box, and the cursor's column.
func (a *agent) bottomRows(width, height int) (rows []string, column int) {
	if dialog, open := dialogs[a.dialog]; open {
		return strings.Split(strings.Repeat(dialog.rule, width)+"\n"+dialog.rows, "\n"), 0
	}
	hint := "? for shortcuts"
	if a.looksBusy() {
		hint = "esc to interrupt"
		rows = append(rows, a.busyRow(), "")
	}
	typed := wrap(a.box.shown(), width-3)
	column = 2 + ansi.StringWidth(typed[len(typed)-1])
	mark, label := promptMark, ""
	if hidden := len(typed) - max(height/2-5, 3); hidden > 0 {
		typed, mark, label = typed[hidden:], "  ", fmt.Sprintf("─── ↑ %d more ", hidden)
	}
	// Claude Code draws its own cursor, in reverse video, over a suggestion too.
	cursor := "\x1b[7m \x1b[0m"
	if suggestion := []rune(a.faults.Suggestion); len(suggestion) > 0 && len(a.box.pieces) == 0 {
		cursor = "\x1b[7m" + string(suggestion[:1]) + "\x1b[0;2m" + string(suggestion[1:]) + "\x1b[0m"
	}
	rule := strings.Repeat("─", width)
	rows = append(append(rows, label+rule), strings.Split(mark+strings.Join(typed, "\n  ")+cursor, "\n")...)
	return append(rows, rule, "  \x1b[38;5;248m⏸ manual mode on · "+hint+"\x1b[39m"), column
}

func (a *agent) busyRow() string {
	mark := string(spinner[time.Now().UnixMilli()/spinnerFrame.Milliseconds()%int64(len(spinner))])
	switch {
	case a.faults.Retrying != "":
		return mark + " 529 Overloaded · retrying in 2s · attempt " + a.faults.Retrying
	case a.turn != nil && a.turn.tokens > 0:
		return fmt.Sprintf("%s Working… (%ds · ↓ %d tokens)", mark, time.Since(a.turn.began)/time.Second, a.turn.tokens)
	}
	return mark + " Working…"
}
