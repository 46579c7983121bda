package claude

import (
	"regexp"
	"slices"
	"strings"

	"rouse/watcher/internal/kinds"
)

// layout is a screen, cut at the rules around its input box.
type layout struct {
	above, box, footer []row
	// scrolled is set when the start of the box's text is out of sight.
	scrolled bool
}

// findBox cuts a screen up. A box too tall for its pane loses its upper rule in
// one renderer, and its lower rule in the other.
func findBox(rows []row) (parts layout, found bool) {
	last := lastRule(rows)
	if last < 0 {
		return layout{}, false
	}
	if below := rows[last+1:]; opensBox(rows[last], below) {
		parts = layout{above: rows[:last], box: below, scrolled: scrolls(rows[last])}
		// An empty box fits in any pane, so that would be a screen half drawn.
		return parts, !parts.empty()
	}
	top := lastRule(rows[:last])
	parts = layout{above: rows[:max(0, top)], box: rows[top+1 : last], footer: rows[last+1:]}
	if top >= 0 {
		parts.scrolled = scrolls(rows[top])
		return parts, opensBox(rows[top], parts.box)
	}
	if len(parts.box) < 2 || len(parts.footer) > maxFooterRows {
		return layout{}, false
	}
	parts.scrolled = parts.box[0].indented()
	return parts, len(lastEntry(parts.box)) == len(parts.box) && (parts.scrolled || parts.box[0].isPrompt())
}

// maxFooterRows is the most that is shown under a box, as against in a dialog.
const maxFooterRows = 6

func lastRule(rows []row) int {
	for i, r := range slices.Backward(rows) {
		if strings.HasPrefix(r.text, "──") {
			return i
		}
	}
	return -1
}

func scrolls(rule row) bool { return strings.Contains(rule.text, "↑") }

func opensBox(rule row, below []row) bool {
	return len(below) > 0 && (below[0].isPrompt() || scrolls(rule))
}

// isPrompt reports whether the row starts the box. What past prompts and a
// dialog's choices start with has a plain space.
func (r row) isPrompt() bool {
	return strings.HasPrefix(r.text, "❯\u00a0") || strings.HasPrefix(r.text, "!\u00a0") || r.text == "❯" || r.text == "!"
}

func (l layout) empty() bool {
	first := l.box[0]
	switch {
	case l.scrolled || !strings.HasPrefix(first.text, "❯"):
		return false
	case len(l.box) == 1 && strings.Trim(first.solid, "❯\u00a0 ") == "":
		return true
	}
	return first.suggests() && !slices.ContainsFunc(l.box[1:], func(r row) bool { return strings.TrimSpace(r.solid) != "" })
}

func (l layout) read(pasted string) kinds.Box {
	switch {
	case l.empty():
		return kinds.EmptyBox
	case strings.HasPrefix(pasted, pasteOn+"/"):
		if l.holdsCommand(unbracket.Replace(pasted)) {
			return kinds.OurText
		}
	case isPaste(strings.TrimSpace(strings.TrimPrefix(plain(l.box), "❯")), l.scrolled, pasted):
		return kinds.OurText
	}
	return kinds.Draft
}

var (
	placeholder = regexp.MustCompile(`^\[Pastedtext#\d+(\+\d+lines?)?\]$`)
	unbracket   = strings.NewReplacer(pasteOn, "", pasteOff, "")
)

// isPaste reports whether a box holds pasted and nothing else. A scrolled box
// shows only the end of it.
func isPaste(box string, scrolled bool, pasted string) bool {
	// The skeleton is blind to a draft in another script, at either end.
	if pasted == "" || !strings.HasSuffix(box, "]") || !scrolled && !strings.HasPrefix(box, "[") {
		return false
	}
	shown, whole := kinds.Skeleton(box), kinds.Skeleton(unbracket.Replace(pasted))
	last := whole[max(0, strings.LastIndexByte(whole, '[')):]
	start, ends := strings.CutSuffix(shown, last)
	if !ends || shown == whole || scrolled && strings.HasSuffix(whole, shown) {
		return ends
	}
	first, _, _ := strings.Cut(pasted, pasteOff)
	at := strings.LastIndexByte(start, '[')
	if at < 0 || !strings.Contains(first, ownRequest) || !placeholder.MatchString(start[at:]) {
		return false
	}
	preface := kinds.Skeleton(unbracket.Replace(first))
	return start[:at] == preface || scrolled && strings.HasSuffix(preface, start[:at])
}
