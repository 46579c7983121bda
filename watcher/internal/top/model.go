package top

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"rouse/daemon/api"
)

// Verb is something that a key asks to have done.
type Verb string

// The verbs.
const (
	Quit      Verb = "quit"
	Attach    Verb = "attach"
	Send      Verb = "send"
	Interrupt Verb = "interrupt"
)

// Action is a verb and its object. The zero value asks for nothing.
type Action struct {
	Verb  Verb
	Agent api.AgentName
	Text  string
}

// Panel is what the lower part of the screen shows.
type Panel string

// The panels.
const (
	PanePanel Panel = "pane"
	WhyPanel  Panel = "why"
	helpPanel Panel = "help"
)

// Subject is a panel about an agent.
type Subject struct {
	Agent api.AgentName
	Panel Panel
}

// Model is all that the screen shows.
type Model struct {
	width, height int
	color         bool

	snapshot Snapshot
	rows     []Row
	// The selection follows its agent as others come and go.
	selected api.AgentName
	panel    Panel
	scroll   int
	// detail is the text of a panel, and about is what it was read for.
	detail string
	about  Subject

	// asking is the action that the bottom line is taking text or consent for.
	asking Action
	// unsent is a message that could not be sent, kept for another try.
	unsent  Action
	pending bool
	notice  string
}

// New returns a Model that has seen nothing yet.
func New(color bool) Model { return Model{color: color, panel: PanePanel} }

// Resized returns m for a terminal of this size.
func (m Model) Resized(width, height int) Model {
	m.width, m.height = width, height
	return m
}

// Seen returns m with a newer snapshot.
func (m Model) Seen(s Snapshot) Model {
	before := m.index()
	m.snapshot, m.rows = s, Tree(s.Agents)
	if m.index() < 0 {
		m = m.choose(before)
	}
	return m
}

// Subject returns what Read should be given next.
func (m Model) Subject() Subject { return Subject{m.selected, m.panel} }

// Read returns m with the text of a panel.
func (m Model) Read(about Subject, text string) Model {
	m.about, m.detail = about, text
	return m
}

// Done returns m with what came of an action.
func (m Model) Done(a Action, said string, failed bool) Model {
	m.pending, m.notice = false, said
	if a.Verb == Send && failed {
		m.unsent, m.notice = a, "not sent (s tries again): "+said
	}
	return m
}

func (m Model) index() int {
	return slices.IndexFunc(m.rows, func(r Row) bool { return r.Name == m.selected })
}

func (m Model) choose(i int) Model {
	m.selected, m.scroll = "", 0
	if len(m.rows) > 0 {
		m.selected = m.rows[max(0, min(i, len(m.rows)-1))].Name
	}
	return m
}

// Pasted returns m with pasted text, which is never taken for keys.
func (m Model) Pasted(text string) Model {
	switch {
	case m.asking.Verb != Send:
	case len(m.asking.Text)+len(text) > api.MaxMessageBytes:
		m.notice = "that would be over the limit of 1 MiB"
	default:
		// A terminal pastes a line break as CR.
		m.asking.Text += strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	return m
}

// Pressed returns m after a key, by its name and the text that it types.
func (m Model) Pressed(key, text string) (Model, Action) {
	m.notice = ""
	switch asked := m.asking; asked.Verb {
	case Send:
		return m.edit(key, text)
	case Interrupt:
		if m.asking = (Action{}); strings.EqualFold(key, "y") {
			return m.begin(asked)
		}
		return m, Action{}
	default:
	}
	switch key {
	case "q", "ctrl+c":
		return m, Action{Verb: Quit}
	case "enter", "a":
		return m.offer(Attach)
	case "s":
		return m.offer(Send)
	case "i":
		return m.offer(Interrupt)
	case "w":
		return m.toggle(WhyPanel), Action{}
	case "?":
		return m.toggle(helpPanel), Action{}
	case "esc":
		return m.toggle(PanePanel), Action{}
	}
	return m.move(key), Action{}
}

func (m Model) toggle(panel Panel) Model {
	if m.panel == panel {
		panel = PanePanel
	}
	m.panel, m.scroll = panel, 0
	return m
}

func (m Model) move(key string) Model {
	size := m.layout()
	page := size.list
	if m.panel != PanePanel {
		page = size.panel
	}
	switch key {
	case "pgup":
		page = -page
		fallthrough
	case "pgdown":
		if m.panel == PanePanel {
			return m.choose(m.index() + page)
		}
		m.scroll = max(0, min(m.scroll+page, len(m.panelText())-size.panel))
	case "up", "k":
		return m.choose(m.index() - 1)
	case "down", "j":
		return m.choose(m.index() + 1)
	case "home", "g":
		return m.choose(0)
	case "end", "G":
		return m.choose(len(m.rows))
	case "tab":
		for step := range m.rows {
			if i := (m.index() + 1 + step) % len(m.rows); m.troubled(m.rows[i].Agent) {
				return m.choose(i)
			}
		}
		m.notice = "no agent is in trouble"
	}
	return m
}

// offer starts an action on the selected agent, or says why it cannot be done.
func (m Model) offer(verb Verb) (Model, Action) {
	action := Action{Verb: verb, Agent: m.selected}
	switch {
	case m.selected == "":
	case m.pending:
		m.notice = "the last request is still under way"
	case verb == Attach:
		return m.begin(action)
	case m.snapshot.DaemonDown:
		m.notice = "that needs the daemon; `rouse up` starts it"
	case verb == Send && m.unsent.Agent == m.selected:
		m.asking, m.unsent = m.unsent, Action{}
	default:
		m.asking = action
	}
	return m, Action{}
}

func (m Model) begin(a Action) (Model, Action) {
	m.asking, m.pending = Action{}, true
	return m, a
}

func (m Model) edit(key, typed string) (Model, Action) {
	switch text := m.asking.Text; key {
	case "enter":
		if strings.TrimSpace(text) != "" {
			return m.begin(m.asking)
		}
	case "esc", "ctrl+c":
		m.asking = Action{}
	case "backspace", "ctrl+h":
		_, last := utf8.DecodeLastRuneInString(text)
		m.asking.Text = text[:len(text)-last]
	case "ctrl+w":
		m.asking.Text = strings.TrimRightFunc(strings.TrimRightFunc(text, unicode.IsSpace), func(r rune) bool { return !unicode.IsSpace(r) })
	case "ctrl+u":
		m.asking.Text = ""
	default:
		m = m.Pasted(typed)
	}
	return m, Action{}
}
