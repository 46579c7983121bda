package sim

import (
	"strconv"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

type phase int

const (
	requesting phase = iota
	thinking
	retrying
	calling
	stalled
)

// turn is a modelled agent's work on one prompt.
type turn struct {
	prompt kinds.PromptID
	// pasted is the prompt, if it is ours alone.
	pasted string
	phase  phase
	due    time.Duration
	call   kinds.Call
	// spoke is set after the first token.
	spoke bool
}

func (p *process) submit() {
	w, text := p.s.w, p.ours+p.draft
	if text == "" || p.turn != nil {
		return
	}
	t := &turn{prompt: kinds.PromptID("p" + w.id()), due: w.t + w.between(50*time.Millisecond, 2*time.Second)}
	if p.draft == "" {
		t.pasted = p.ours
	}
	p.clear()
	if p.wedge == forgetful {
		return
	}
	p.turn, p.loggedOut = t, false
	p.emit(kinds.Event{Kind: kinds.Submitted, Text: text}, kinds.Event{Kind: kinds.Prompted, Text: text, Prompt: t.prompt})
}

// emit fires a hook, which may be lost, and writes lines, which lag.
func (p *process) emit(hook kinds.Event, lines ...kinds.Event) {
	w := p.s.w
	if hook.At, hook.Prompt = w.now(), p.turn.prompt; hook.Kind != kinds.Nothing && p.s.hooked && !w.chance(0.02) {
		p.s.fired(hook)
	}
	lag := w.between(40*time.Millisecond, 200*time.Millisecond)
	if w.chance(0.1) {
		lag = w.between(time.Second, 3*time.Second)
	}
	for _, event := range lines {
		event.At = w.now()
		p.unwritten = append(p.unwritten, line{w.t + lag, event})
	}
}

func (p *process) enter(next phase, least, most time.Duration) {
	p.turn.phase, p.turn.due = next, p.s.w.t+p.s.w.between(least, most)
}

func (p *process) advance() {
	w, t := p.s.w, p.turn
	switch t.phase {
	case requesting, retrying:
		p.request()
	case thinking:
		t.spoke = true
		if w.chance(0.6) {
			p.emit(kinds.Event{Kind: kinds.Stopped, Text: "done"}, kinds.Event{Kind: kinds.Answered, Text: "done"}, kinds.Event{Kind: kinds.Closed})
			p.turn, p.s.respawnedFor = nil, ""
			return
		}
		t.call = kinds.Call{ToolCall: api.ToolCall{ID: "c" + w.id()}}
		p.emit(kinds.Event{Kind: kinds.CallBegan, Call: t.call}, kinds.Event{Kind: kinds.CallBegan, Call: t.call})
		if p.enter(calling, 10*time.Millisecond, 10*time.Second); w.chance(0.02) {
			p.enter(calling, 5*time.Minute, time.Hour)
		}
		if w.chance(0.04) {
			p.ask(kinds.OtherDialog)
		}
	case calling:
		p.emit(kinds.Event{Kind: kinds.CallEnded, Call: t.call}, kinds.Event{Kind: kinds.CallRecorded, Call: t.call})
		p.enter(requesting, 50*time.Millisecond, time.Second)
	case stalled:
	}
}

func (p *process) request() {
	w, t, refusal := p.s.w, p.turn, p.s.refusal()
	switch {
	case p.doomed != sound && p.wedge == sound:
		p.wedge, p.doomed, t.phase, t.due = p.doomed, sound, stalled, never
		p.s.blame()
	case refusal.Category == "":
		if p.enter(thinking, 200*time.Millisecond, 10*time.Second); w.chance(0.005) {
			p.enter(thinking, 16*time.Minute, 25*time.Minute)
		}
	case t.phase == requesting && (refusal.Category == kinds.Transport || refusal.Category == kinds.Auth):
		p.enter(retrying, time.Second, 3*time.Minute)
	default:
		failed := kinds.Event{Kind: kinds.Failed, Failure: refusal}
		p.emit(failed, failed)
		p.s.refused(refusal.Category)
		p.turn, p.loggedOut = nil, refusal.Category == kinds.Auth
	}
}

// ask opens a dialog, which a person answers in their own time.
func (p *process) ask(dialog kinds.Dialog) {
	w := p.s.w
	p.dialog = dialog
	w.after(w.spread(time.Second, 40*time.Minute), func() { p.dialog = kinds.NoDialog })
}

func (p *process) escape() {
	t := p.turn
	if t == nil {
		return
	}
	if p.wedge == hung {
		p.wedge = sound
	}
	if !t.spoke && t.pasted != "" && p.draft == "" {
		p.ours, p.returned = t.pasted, true
	} else {
		p.emit(kinds.Event{}, kinds.Event{Kind: kinds.Interrupted})
	}
	p.turn = nil
}

func (w *world) id() string {
	w.ids++
	return strconv.Itoa(w.ids)
}
