package sim

import (
	"strconv"
	"strings"
	"time"

	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

// wedge is a way in which an agent stops being of use.
type wedge string

const (
	sound    wedge = ""
	killed   wedge = "killed"
	unhoused wedge = "window lost"
	stopped  wedge = "stopped"
	frozen   wedge = "frozen"
	spinning wedge = "frozen, using CPU"
	hung     wedge = "hung"
	hungHard wedge = "hung, deaf to Escape"
	// A swallowing agent reads a paste and shows nothing of it. A jammed one
	// shows it and takes no key. A forgetful one drops it on Enter.
	swallowing wedge = "swallows pastes"
	jammed     wedge = "ignores keys"
	forgetful  wedge = "drops prompts"
)

// key is one write to the terminal.
type key struct {
	action liveness.Action
	text   string
}

// process models one run of an agent, with its terminal.
type process struct {
	s       *seat
	wedge   wedge
	readyAt time.Duration
	login   int
	exit    liveness.Exit
	// A healthy process does nothing until pausedTo, and drops Enter until numbTo.
	pausedTo, numbTo time.Duration
	starved          bool
	// A doomed process hangs at its next request.
	doomed wedge

	input       []key
	ours, draft string
	// returned is set while the box holds a prompt that an Escape took back.
	returned  bool
	dialog    kinds.Dialog
	loggedOut bool
	drewAt    time.Time
	tokens    int

	turn *turn
	// unwritten are the transcript lines that a kill would lose.
	unwritten []line
}

type line struct {
	due time.Duration
	kinds.Event
}

// failStart has the process exit by itself before it is ready.
func (p *process) failStart() {
	w := p.s.w
	p.readyAt = never
	w.after(w.between(100*time.Millisecond, slowestFailure), func() {
		if p.wedge == sound {
			w.note("%s: exits 1", p.s.name)
			p.wedge, p.exit = killed, liveness.Exit{Code: new(1)}
			p.s.wake()
		}
	})
}

func (p *process) asleep() bool {
	return p.wedge == killed || p.wedge == stopped || p.wedge == frozen || p.wedge == spinning || p.s.w.t < p.pausedTo
}

// due returns when the process next does something by itself.
func (p *process) due() time.Duration {
	due := never
	if p.asleep() {
		if p.s.w.t < p.pausedTo {
			due = p.pausedTo
		}
		return due
	}
	if len(p.unwritten) > 0 {
		due = p.unwritten[0].due
	}
	if p.turn != nil && p.dialog == kinds.NoDialog {
		due = min(due, p.turn.due)
	}
	return due
}

func (p *process) live() {
	if p.asleep() {
		return
	}
	for _, k := range p.input {
		p.read(k)
	}
	p.input = p.input[:0]
	if p.turn != nil && p.dialog == kinds.NoDialog && p.turn.due <= p.s.w.t {
		p.advance()
	}
	for len(p.unwritten) > 0 && p.unwritten[0].due <= p.s.w.t {
		p.s.written(p.unwritten[0].Event)
		p.unwritten = p.unwritten[1:]
	}
	if p.turn != nil && p.dialog == kinds.NoDialog {
		p.drewAt = p.s.w.now()
	}
}

func (p *process) read(k key) {
	if k.action == liveness.Probe || p.wedge == swallowing || p.wedge == hungHard || p.wedge == jammed && k.text == "" {
		return
	}
	p.drewAt = p.s.w.now()
	switch k.action {
	case liveness.Enter:
		if p.s.w.t >= p.numbTo {
			p.submit()
		}
	case liveness.Clear:
		p.clear()
	case liveness.Escape:
		p.escape()
	case liveness.Compact:
		p.s.full = p.s.full && p.s.w.chance(0.5)
	default:
		p.ours += k.text
	}
}

func (p *process) clear() {
	if p.returned {
		p.s.retract(p.ours)
	}
	p.ours, p.draft, p.returned = "", "", false
}

func (p *process) screen() kinds.Screen {
	w := p.s.w
	if w.t < p.readyAt {
		return kinds.Screen{Blank: true}
	}
	if p.dialog != kinds.NoDialog {
		return kinds.Screen{Dialog: p.dialog, Status: kinds.StatusBusy}
	}
	s := kinds.Screen{Box: kinds.EmptyBox, Status: kinds.StatusIdle, LoggedOut: p.loggedOut}
	if p.draft != "" || p.ours != "" && (p.ours != p.s.pasted || strings.Count(p.ours, "[end") > 1) {
		s.Box = kinds.Draft
	} else if p.ours != "" {
		s.Box = kinds.OurText
	}
	s.Text = p.ours
	if t := p.turn; t != nil {
		s.Working, s.Status = true, kinds.StatusBusy
		if t.phase == thinking && !p.asleep() {
			p.tokens++
		}
		if s.Tokens = strconv.Itoa(p.tokens); t.phase == retrying {
			s.Retrying = "3/10"
		}
	}
	return s
}
