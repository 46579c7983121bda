package claude

import (
	"slices"
	"strings"

	"rouse/daemon/lazy"
	"rouse/watcher/internal/kinds"
)

// layout is a screen, cut at the rules around its input box.
type layout struct {
	above, box, footer []kinds.Row
	// scrolled is set when the start of the box's text is out of sight.
	scrolled bool
}

// findBox cuts a screen up. A box too tall for its pane loses its upper rule in
// one renderer, and its lower rule in the other.
func findBox(rows []kinds.Row) (parts layout, found bool) {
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
	parts.scrolled = !parts.box[0].Outdented()
	return parts, len(lastEntry(parts.box)) == len(parts.box) && (parts.scrolled || isPrompt(parts.box[0]))
}

// maxFooterRows is the most that is shown under a box, as against in a dialog.
const maxFooterRows = 6

func lastRule(rows []kinds.Row) int {
	return kinds.LastRow(rows, func(r kinds.Row) bool { return strings.HasPrefix(r.Text, "──") })
}

func scrolls(rule kinds.Row) bool { return strings.Contains(rule.Text, "↑") }

func opensBox(rule kinds.Row, below []kinds.Row) bool {
	return len(below) > 0 && (isPrompt(below[0]) || scrolls(rule))
}

// isPrompt reports whether the row starts the box. What past prompts and a
// dialog's choices start with has a plain space.
func isPrompt(r kinds.Row) bool {
	return strings.HasPrefix(r.Text, "❯\u00a0") || strings.HasPrefix(r.Text, "!\u00a0") || r.Text == "❯" || r.Text == "!"
}

// suggests reports whether the row is a prompt sign and a dim suggestion. The
// cursor sits on the suggestion's first letter, which is drawn in reverse.
func suggests(r kinds.Row) bool {
	return r.Solid != r.Text && strings.Trim(r.Settled, "❯\u00a0 ") == ""
}

func (l layout) empty() bool {
	first := l.box[0]
	switch {
	case l.scrolled || !strings.HasPrefix(first.Text, "❯"):
		return false
	case len(l.box) == 1 && strings.Trim(first.Solid, "❯\u00a0 ") == "":
		return true
	}
	return suggests(first) && !slices.ContainsFunc(l.box[1:], func(r kinds.Row) bool { return strings.TrimSpace(r.Solid) != "" })
}

func (l layout) read(pasted string) kinds.Box {
	switch {
	case l.empty():
		return kinds.EmptyBox
	case strings.HasPrefix(pasted, pasteOn+"/"):
		if l.holdsCommand(unbracket.Replace(pasted)) {
			return kinds.OurText
		}
	case isPaste(strings.TrimSpace(strings.TrimPrefix(kinds.Plain(l.box), "❯")), l.scrolled, pasted):
		return kinds.OurText
	}
	return kinds.Draft
}

var (
	placeholder = lazy.Regexp(`^\[Pastedtext#\d+(\+\d+lines?)?\]$`)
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
	if at < 0 || !strings.Contains(first, ownRequest) || !placeholder().MatchString(start[at:]) {
		return false
	}
	preface := kinds.Skeleton(unbracket.Replace(first))
	return start[:at] == preface || scrolled && strings.HasSuffix(preface, start[:at])
}
