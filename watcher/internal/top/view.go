package top

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"rouse/watcher/internal/explain"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/supervise"
)

const help = `Up, Down, k, j    select an agent; also PgUp, PgDn, Home and End
Tab               select the next agent that is in trouble
Enter, a          attach to it. Ctrl-b d comes back here, or Ctrl-b L
                  if top itself runs in that tmux
s                 type or paste a message; Enter sends it, Esc drops it
i                 interrupt its open turn, after a y
w                 say why it stands as it does; PgDn shows more
q                 quit; the agents go on`

// style is an SGR parameter.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	reverse style = "7"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
)

// line is one row of the screen. Its text may come from anywhere: only draw
// adds what a terminal acts on.
type line struct {
	style style
	text  string
}

// inert leaves nothing in text that could move the cursor, set a mode or turn
// the line around.
func inert(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// fit cuts or pads text to a width.
func fit(text string, width int) string {
	text = ansi.Truncate(inert(text), width, "…")
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

func (m Model) draw(l line) string {
	text := fit(l.text, m.width)
	if l.style == plain || !m.color {
		return strings.TrimRight(text, " ")
	}
	return "\x1b[" + string(l.style) + "m" + text + "\x1b[m"
}

// layout is how many rows each part has.
type layout struct{ warnings, list, panel int }

func (m Model) layout() layout {
	// The title, the column names, the panel's rule and the bottom line.
	const fixed, mostWarnings = 4, 3
	room := max(1, m.height-fixed)
	warnings := min(len(m.warnings()), mostWarnings, room/4)
	room -= warnings
	share := room * 3 / 5
	if m.panel != PanePanel {
		share = room / 4
	}
	list := max(1, min(len(m.rows), share))
	return layout{warnings, list, room - list}
}

// View returns the screen's rows, none wider than the terminal.
func (m Model) View() []string {
	if m.snapshot.At.IsZero() || m.width < 1 || m.height < 1 {
		return nil
	}
	size, clock := m.layout(), m.snapshot.At.Local().Format(time.TimeOnly)
	title := "rouse: " + strings.Replace(m.snapshot.Line(), "rouse is ", "", 1)
	lines := []line{{bold, fit(title, m.width-len(clock)-1) + " " + clock}}
	if warnings := m.warnings(); size.warnings > 0 {
		lines = append(lines, warnings[:size.warnings]...)
		if more := len(warnings) - size.warnings; more > 0 && size.warnings > 1 {
			lines[size.warnings] = line{yellow, fmt.Sprintf("! and %d more: see `rouse alert list`", more+1)}
		}
	}
	lines = slices.Concat(lines, m.table(size.list), m.lowerPart(size.panel))
	lines = append(lines[:min(len(lines), m.height-1)], m.bottomLine())
	rows := make([]string, len(lines))
	for i, l := range lines {
		rows[i] = m.draw(l)
	}
	return rows
}

func (m Model) warnings() (lines []line) {
	s := m.snapshot
	switch {
	case s.DaemonDown && s.WatcherDown:
		lines = append(lines, line{red, "! rouse is down, so no agent is supervised; `rouse up` starts it"})
	case s.DaemonDown:
		lines = append(lines, line{red, "! the daemon is down, so no message is sent; `rouse up` starts it"})
	case s.WatcherDown:
		lines = append(lines, line{red, "! the watcher is down, so no agent is supervised; `rouse up` starts it"})
	case s.WatcherStale:
		lines = append(lines, line{red, "! the watcher is stuck, so this may be old; try `rouse restart watcher`"})
	}
	if s.Problem != "" {
		lines = append(lines, line{red, "! " + s.Problem})
	}
	for _, a := range s.Alerts {
		subject := a.Key
		if a.Agent != "" {
			subject = string(a.Agent)
		}
		lines = append(lines, line{yellow, "! " + subject + ": " + a.Reason})
	}
	return lines
}

func (m Model) troubled(a Agent) bool {
	verdict := a.Decision.Verdict
	return a.needsYou() || a.State == supervise.StateHeld || a.State == supervise.StateBackoff || a.Problem != "" ||
		verdict != "" && verdict != liveness.Healthy && verdict != liveness.Stopped && a.State != supervise.StateStarting && !a.Brake.On() ||
		slices.ContainsFunc(m.snapshot.Alerts, func(open Alert) bool { return open.Agent == a.Name })
}

// table returns the column names, and the rows around the selected one.
func (m Model) table(height int) []line {
	if len(m.rows) == 0 {
		return []line{{}, {plain, "There is no agent yet: start one with `rouse up`."}}
	}
	names, counts := len("AGENT"), len("TOKENS")
	for _, r := range m.rows {
		names, counts = max(names, ansi.StringWidth(r.Branch)+len(r.Name)), max(counts, len(explain.Tokens(r.Tokens)))
	}
	columns := func(mark, name, state, queued, tokens, now string) string {
		return fmt.Sprintf("%s%s  %-9s %5s %*s  %s", mark, fit(name, min(names, m.width/3)), state, queued, counts, tokens, now)
	}
	lines := []line{{faint, columns("   ", "AGENT", "STATE", "QUEUE", "TOKENS", "NOW")}}
	first := max(0, min(m.index()-height/2, len(m.rows)-height))
	for _, r := range m.rows[first : first+height] {
		l, cursor, flag, queued := line{}, " ", " ", "-"
		switch {
		case m.troubled(r.Agent):
			l.style, flag = yellow, "!"
		case r.State == supervise.StateBusy:
			l.style = green
		case r.State != supervise.StateIdle:
			l.style = faint
		}
		if r.Name == m.selected {
			l.style, cursor = reverse, ">"
		}
		if r.Queued != nil {
			queued = strconv.Itoa(*r.Queued)
		}
		l.text = columns(cursor+flag+" ", r.Branch+string(r.Name), string(r.State), queued, explain.Tokens(r.Tokens), explain.Brief(r.Report, m.snapshot.At))
		lines = append(lines, l)
	}
	return lines
}

// lowerPart returns a rule that names the panel, and the panel.
func (m Model) lowerPart(height int) []line {
	text, title := m.panelText(), ""
	switch i := m.index(); {
	case m.panel == helpPanel:
		title = " keys "
	case i >= 0 && m.panel == WhyPanel:
		title = " why " + string(m.selected) + " "
	case i >= 0:
		title = " " + string(m.selected) + " in " + m.rows[i].Spec.Dir + " "
	}
	var corner string
	if m.panel == PanePanel {
		text = text[max(0, len(text)-height):]
	} else if text = text[min(m.scroll, len(text)):]; len(text) > height {
		corner = " PgDn for more ──"
	}
	if corner == "" && len(m.rows) > m.layout().list {
		corner = fmt.Sprintf(" %d of %d ──", m.index()+1, len(m.rows))
	}
	room := m.width - ansi.StringWidth(corner)
	rule := ansi.Truncate(ansi.Truncate("──"+inert(title), room-1, "… ")+strings.Repeat("─", m.width), room, "")
	lines := make([]line, 1+height)
	lines[0] = line{bold, rule + corner}
	for i, row := range text[:min(len(text), height)] {
		lines[1+i].text = row
	}
	return lines
}

func (m Model) panelText() []string {
	switch {
	case m.panel == helpPanel:
		return strings.Split(help, "\n")
	case m.selected == "" || m.about != m.Subject():
		return nil
	case m.panel == WhyPanel:
		return strings.Split(strings.TrimSpace(m.detail), "\n")
	case strings.TrimSpace(m.detail) == "":
		return []string{"There is nothing to show. Press w to ask why."}
	}
	return explain.Screen(m.detail, m.width)
}

func (m Model) bottomLine() line {
	switch {
	case m.notice != "":
		return line{bold, m.notice}
	case m.asking.Verb == Interrupt:
		return line{bold, "Interrupt " + string(m.asking.Agent) + "? y/n"}
	case m.asking.Verb == Send:
		prompt, text := "To "+string(m.asking.Agent)+": ", m.asking.Text
		// Only its end can show, however much was pasted.
		text = inert(strings.ReplaceAll(strings.ToValidUTF8(text[max(0, len(text)-8*m.width):], ""), "\n", "⏎")) + "█"
		if over := len(prompt) + ansi.StringWidth(text) - m.width; over > 0 {
			text = ansi.TruncateLeft(text, over+2, "…")
		}
		return line{plain, prompt + text}
	case m.pending:
		return line{bold, "waiting for the daemon…"}
	}
	return line{faint, "↑↓ select  Enter attach  s send  i interrupt  w why  ? keys  q quit"}
}
