package sim

import (
	"strconv"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

// service is the state of the model API.
type service struct {
	outage   kinds.Category
	outageTo time.Duration
	// login counts the logins. A process keeps the one that it started with.
	login       int
	credentials time.Time
}

func (w *world) reachable() bool { return w.outage != kinds.Transport || w.t >= w.outageTo }

func (s *seat) refusal() kinds.Failure {
	switch w := s.w; {
	case w.t < w.outageTo && w.outage == kinds.UsageLimit:
		return kinds.Failure{Category: w.outage, Text: "resets in " + strconv.Itoa(int((w.outageTo-w.t).Seconds())+1) + "s"}
	case w.t < w.outageTo:
		return kinds.Failure{Category: w.outage}
	case s.proc.login != w.login:
		return kinds.Failure{Category: kinds.Auth}
	case w.t < s.rejectedTo:
		return kinds.Failure{Category: s.rejection}
	case s.full:
		return kinds.Failure{Category: kinds.ContextFull}
	}
	return kinds.Failure{}
}

// plan fills the time with bursts of messages. Mishaps come in among them, and
// so among each other, far more often than chance would have it.
func (w *world) plan(end time.Duration) {
	if w.t >= end {
		return
	}
	for _, s := range w.seats {
		for range w.rand.IntN(5) {
			w.after(w.spread(100*time.Millisecond, 5*time.Minute), s.send)
		}
	}
	for range w.rand.IntN(3) {
		w.after(w.spread(100*time.Millisecond, 10*time.Minute), w.seats[0].emit)
	}
	for range w.rand.IntN(3 + 2*len(w.seats)) {
		w.after(w.spread(100*time.Millisecond, 10*time.Minute), w.mishap)
	}
	w.after(w.spread(10*time.Minute, day), func() { w.plan(end) })
}

func (s *seat) send() {
	s.sent++
	s.w.note("%s: m%d is sent", s.name, s.sent)
	s.desk.open = append(s.desk.open, &owed{Delivery: api.Delivery{Turn: api.TurnID("m" + strconv.Itoa(s.sent)), Attempt: 1}, number: s.sent})
	s.wake()
}

func (s *seat) emit() {
	s.w.note("%s: an emit is due", s.name)
	s.emitDue = true
	s.wake()
}

func (w *world) mishap() {
	s := w.seats[w.rand.IntN(len(w.seats))]
	switch n := w.rand.IntN(22); {
	case n < 6:
		s.befall([]wedge{killed, killed, killed, unhoused, stopped, frozen, frozen, spinning, hung, hungHard, swallowing, jammed, forgetful}[w.rand.IntN(13)])
	case n < 8:
		s.falter()
	case n < 11:
		s.visit()
	case n < 14:
		w.stall(w.spread(100*time.Millisecond, longestAbsence), w.chance(0.7))
	case n < 15:
		w.daemonAt = max(w.daemonAt, w.t+w.spread(time.Second, 30*time.Minute))
		w.note("the daemon is away until %s", w.daemonAt)
		w.after(w.daemonAt-w.t, w.wakeAll)
	case n < 16:
		w.stepClock(w.spread(time.Second, 12*time.Hour))
	case n < 17:
		w.stepClock(-w.spread(time.Second, 12*time.Hour))
	case n < 18:
		w.beginOutage()
	case n < 19:
		s.blindTo = w.t + w.spread(time.Second, 10*time.Minute)
		w.note("%s: cannot be read until %s", s.name, s.blindTo)
	case n < 20:
		s.breakStarts()
	case n < 21:
		s.rejection, s.curable = []kinds.Category{kinds.Config, kinds.Conversation}[w.rand.IntN(2)], w.chance(0.5)
		s.rejectedTo = w.t + w.spread(10*time.Second, time.Hour)
		w.note("%s: rejected (%s) until %s", s.name, s.rejection, s.rejectedTo)
	case w.chance(0.3):
		s.full = len(s.conversation) > 0
	case w.t >= w.daemonAt:
		w.note("%s: rouse interrupt", s.name)
		s.desk.interrupt()
	}
	s.wake()
}

func (s *seat) befall(what wedge) {
	p := s.proc
	if p.wedge != sound || what != killed && s.w.t < p.readyAt {
		return
	}
	s.w.note("%s: %s", s.name, what)
	if what == hung || what == hungHard {
		p.doomed = what
		return
	}
	p.wedge = what
	s.blame()
}

// breakStarts kills the agent, whose program or session will then not start.
func (s *seat) breakStarts() {
	w := s.w
	if w.chance(0.3) {
		s.corrupt = len(s.conversation) > 0
	} else {
		s.brokenTo = w.t + w.spread(time.Second, time.Hour)
	}
	w.note("%s: corrupt: %t; no start until %s", s.name, s.corrupt, s.brokenTo)
	s.befall(killed)
}

// falter does to an agent what a healthy one comes back from by itself.
func (s *seat) falter() {
	w, p := s.w, s.proc
	if w.t < p.pausedTo+time.Minute && p.pausedTo > 0 {
		return
	}
	switch p.starved = false; w.rand.IntN(3) {
	case 0:
		p.numbTo = w.t + w.spread(time.Second, time.Minute)
	case 1:
		p.pausedTo = w.t + w.between(time.Second, w.cfg.Watcher.Frozen*3/4)
	default:
		p.pausedTo, p.starved = w.t+w.between(time.Second, w.cfg.Watcher.Grace*3/4), true
	}
	w.note("%s: numb until %s, paused until %s", s.name, p.numbTo, p.pausedTo)
}

func (w *world) beginOutage() {
	if w.t < w.outageTo {
		return
	}
	w.outage = []kinds.Category{kinds.Auth, kinds.Transport, kinds.UsageLimit, kinds.Transient}[w.rand.IntN(4)]
	w.outageTo = w.t + w.spread(10*time.Second, 3*time.Hour)
	w.note("%s outage until %s", w.outage, w.outageTo)
	if w.outage == kinds.Auth && w.chance(0.5) {
		w.after(w.outageTo-w.t, func() { w.login, w.credentials = w.login+1, w.now(); w.wakeAll() })
	}
}

// visit has a person attach, perhaps do something, and leave.
func (s *seat) visit() {
	w := s.w
	if s.viewed {
		return
	}
	s.viewed = true
	stay := w.spread(2*time.Second, 20*time.Minute)
	w.note("%s: a person attaches for %s", s.name, stay)
	types := func(what string, do func(p *process)) func() {
		return func() {
			if p := s.proc; !p.asleep() && w.t >= p.readyAt && p.dialog == kinds.NoDialog {
				w.note("%s: the person %s", s.name, what)
				s.inputAt, p.drewAt = w.now(), w.now()
				do(p)
			}
			s.wake()
		}
	}
	switch at := w.between(0, stay/2); w.rand.IntN(5) {
	case 0:
	case 1:
		w.after(at, types("presses Escape", func(p *process) { s.interrupting(); p.read(key{action: liveness.Escape}) }))
	case 2:
		w.after(at, types("opens a dialog", func(p *process) { p.ask([]kinds.Dialog{kinds.LoginDialog, kinds.QuestionDialog}[w.rand.IntN(2)]) }))
	default:
		w.after(at, types("types", func(p *process) { p.draft = "a draft" }))
		w.after(stay, types("presses Enter", func(p *process) {
			if p.draft != "" && p.wedge == sound {
				s.interrupting()
				p.submit()
			}
		}))
	}
	w.after(stay, func() {
		if s.proc.draft != "" && (s.proc.wedge != jammed || s.mind.Turns.Pasted() == nil) {
			s.proc.clear()
		}
		s.viewed, s.proc.draft = false, ""
		s.wake()
	})
}
