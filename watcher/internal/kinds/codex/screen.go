package codex

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"rouse/daemon/lazy"
	"rouse/watcher/internal/kinds"
)

const (
	// bottomRows is how far up from the box, or from the last drawn row, the
	// present state is shown.
	bottomRows = 15
	// maxFooterRows is the most that is shown under a box, as against in a dialog.
	maxFooterRows = 4
	// startFooter is under the box that Codex draws while it starts. That one
	// takes no Enter, and a dialog may yet replace it.
	startFooter = "? for shortcuts"
)

var (
	// The clock of a running turn. It is dim, unlike an answer that quotes one.
	turnClock   = lazy.Regexp(`\(\d+[hms][\dms ]* • `)
	choiceRow   = lazy.Regexp(`^› \d+\. `)
	retryCount  = lazy.Regexp(`(?i)reconnecting\D*(\d+/\d+)`)
	dialogSigns = []string{"enter confirm", "enter select", "enter continue", "enter to ", "press enter", "esc to cancel", "esc close", "esc skip", "esc back", "esc quit", "› 1."}
	loginSigns  = []string{"sign in with chatgpt", "finish signing in", "provide your own api key", "paste or type your api key"}
)

// Screen implements kinds.Kind.
func (Kind) Screen(raw []string, _ []byte, pasted string) kinds.Screen {
	rows := kinds.ReadRows(withoutStars(raw))
	screen := kinds.Screen{Blank: len(rows) == 0, Text: kinds.Plain(rows)}
	above, box, below := cut(rows)
	if box == nil {
		above, box, below = cutShaded(rows)
	}
	footer := strings.TrimSpace(kinds.Plain(below))
	switch recent := kinds.Plain(bottom(rows)); {
	case box == nil && kinds.Mentions(recent, loginSigns):
		screen.Dialog = kinds.LoginDialog
	case box == nil && kinds.Mentions(recent, dialogSigns):
		screen.Dialog, screen.Permission = kinds.OtherDialog, readPermission(rows)
	case box == nil || footer == startFooter:
	// A tall box pushes the footer out, and with it the sign of a turn under way.
	case footer != "" || readBox(box, pasted) == kinds.OurText:
		screen.Box, screen.Status = readBox(box, pasted), kinds.StatusIdle
		// A narrow pane cuts the hints short.
		screen.Working = strings.Contains(footer, "to interr") || strings.Contains(footer, "tab to queue")
	}
	for _, r := range bottom(above) {
		if !strings.HasPrefix(r.Text, " ") && turnClock().MatchString(r.Text) && !turnClock().MatchString(r.Solid) {
			screen.Working = true
			if match := retryCount().FindStringSubmatch(r.Text); match != nil {
				screen.Retrying = match[1]
			}
		}
	}
	return screen
}

func bottom(rows []kinds.Row) []kinds.Row { return rows[max(0, len(rows)-bottomRows):] }

// cut divides a screen at the two rules around its input box, if it has one.
func cut(rows []kinds.Row) (above, box, below []kinds.Row) {
	var rules []int
	for i, r := range slices.Backward(rows) {
		if strings.HasPrefix(r.Text, "──") {
			rules = append(rules, i)
		}
	}
	if len(rules) < 2 {
		return nil, nil, nil
	}
	above, box, below = rows[:rules[1]], rows[rules[1]+1:rules[0]], rows[rules[0]+1:]
	if len(box) == 0 || !box[0].Outdented() || slices.ContainsFunc(box[1:], kinds.Row.Outdented) || len(below) > maxFooterRows || slices.ContainsFunc(below, kinds.Row.Outdented) {
		return nil, nil, nil
	}
	return above, box, below
}

// cutShaded is cut for a terminal that has told Codex its background colour, as
// tmux does from 3.4 on. The box is then a shaded band with no rules.
func cutShaded(rows []kinds.Row) (above, box, below []kinds.Row) {
	top := kinds.LastRow(rows, kinds.Row.Outdented)
	if top < 0 || !rows[top].Shaded {
		return nil, nil, nil
	}
	end := kinds.LastRow(rows, func(r kinds.Row) bool { return r.Shaded }) + 1
	// A dialog is shaded too, and marks its choice with the same sign.
	if len(rows)-end > maxFooterRows+1 || kinds.Mentions(rows[len(rows)-1].Text, dialogSigns) || choiceRow().MatchString(rows[top].Text) && end-top > 1 {
		return nil, nil, nil
	}
	return rows[:top], rows[top:end], rows[end:]
}

// withoutStars blanks the Braille dots that twinkle in an empty shaded box.
func withoutStars(raw []string) []string {
	rows := make([]string, len(raw))
	for i, row := range raw {
		rows[i] = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Braille, r) {
				return ' '
			}
			return r
		}, row)
	}
	return rows
}

func readBox(box []kinds.Row, pasted string) kinds.Box {
	// The sign is "!" in shell mode, and "»" at the highest effort.
	sign, _ := utf8.DecodeRuneInString(box[0].Text)
	if sign != '›' && sign != '»' {
		return kinds.Draft
	}
	if len(box) == 1 && box[0].Solid == string(sign) {
		return kinds.EmptyBox
	}
	text, whole := strings.TrimSpace(strings.TrimPrefix(kinds.Plain(box), string(sign))), kinds.Unbracketed(pasted)
	// The skeleton is blind to a draft in another script, at either end.
	if pasted == "" || text == "" || text[len(text)-1] != whole[len(whole)-1] {
		return kinds.Draft
	}
	shown, folded := kinds.Skeleton(text), fmt.Sprintf("[PastedContent%dchars]", utf8.RuneCountInString(whole))
	entire := shown == kinds.Skeleton(whole) || shown == folded
	// A box that has scrolled shows only its end.
	if entire && text[0] == shown[0] || strings.HasSuffix(box[0].Text, "↑") && strings.HasSuffix(kinds.Skeleton(whole), shown) {
		return kinds.OurText
	}
	return kinds.Draft
}
