package sim

import (
	"encoding/json"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

// seat is one agent: its files, its process, and the watcher's loop around it.
type seat struct {
	w      *world
	name   api.AgentName
	hooked bool
	proc   *process
	desk   desk

	// conversation holds the prompts of the session, and full says it is too long.
	conversation []string
	full         bool
	hooks, lines []kinds.Event
	signals      liveness.Signals

	mind   liveness.Agent
	outbox []api.Fact
	pasted string
	member liveness.Member
	last   liveness.Decision
	lost   time.Duration
	// passAt is the next pass, and newsAt the last time that anything happened.
	passAt, newsAt time.Duration
	blindTo        time.Duration

	// emitDue is set while the emit command has output that was not pasted.
	emitDue bool
	// No start succeeds until brokenTo, and no resume of a corrupt session.
	brokenTo time.Duration
	corrupt  bool
	// The API rejects its turns until rejectedTo, or a new process if that is the cure.
	rejection  kinds.Category
	rejectedTo time.Duration
	curable    bool

	viewed  bool
	inputAt time.Time
	audit
}

func (s *seat) wake() {
	s.passAt, s.newsAt = min(s.passAt, s.w.t), s.w.t
}

func (s *seat) fired(hook kinds.Event) {
	s.hooks = append(s.hooks, hook)
	switch hook.Kind {
	case kinds.Stopped:
		s.signals.Heartbeat = hook.At
	case kinds.Submitted:
		s.signals.PasteReceived = hook.At
	default:
	}
	s.wake()
}

func (s *seat) written(event kinds.Event) {
	s.lines, s.signals.Transcript = append(s.lines, event), s.w.now()
	if event.Kind == kinds.Prompted {
		s.checkPrompt(event.Text)
	}
	s.wake()
}

func (s *seat) observe() (f liveness.Facts) {
	w, p := s.w, s.proc
	f.Endpoint = "api"
	if s.mind.Run == nil {
		return f
	}
	f.Credentials, f.Process.Gone = w.credentials, p.wedge == killed
	switch {
	case w.t < s.blindTo || w.chance(0.01):
		f.Pane.OutputAt = p.drewAt
	case p.wedge == unhoused:
		f.Pane.Reading = liveness.ReadAbsent
	default:
		f.Pane = liveness.Pane{Reading: liveness.ReadOK, Screen: p.screen(), Unread: len(p.input), OutputAt: p.drewAt, Viewed: s.viewed, InputAt: s.inputAt}
	}
	if f.Pane.Unread > 0 {
		f.Process.Stopped, f.Process.Starved = p.wedge == stopped, p.starved && w.t < p.pausedTo
		if p.wedge == spinning {
			f.Process.CPU = w.t
		}
	}
	s.absorb()
	f.Process.NoTools = s.mind.SuspectsHang(w.now()) && (p.turn == nil || p.turn.phase != calling)
	return f
}

func (s *seat) absorb() {
	s.mind.Files.Signals = s.signals
	s.mind.Absorb(s.hooks, s.lines, s.w.now())
	s.hooks, s.lines = s.hooks[:0], s.lines[:0]
}

// pass makes its calls in the order in which the watcher's loop does.
func (s *seat) pass() {
	w, now := s.w, s.w.now()
	if s.lost != w.lost {
		s.mind.Forgive(w.lost-s.lost, now)
		s.lost = w.lost
	}
	f := s.observe()
	s.save()
	if w.t >= w.daemonAt {
		if !f.Process.Gone {
			s.report()
		}
		f.Order = s.desk.order()
	}
	f.Holds, f.Emit = w.holds, s.emitDue
	d := s.decide(f)
	s.mind.Alerts(d, now)
	s.checkDecision(d)
	s.save()
	w.passes++
	if d.Action != liveness.DoNothing && d.Action != liveness.Probe || d.Reason != s.last.Reason || d.Wait != s.last.Wait {
		s.newsAt = w.t
		w.note("%s: %s %s, action %q, wait %q", s.name, d.Verdict, d.Reason, d.Action, d.Wait)
	}
	s.last = d
	s.act(d, f)
	s.passAt = w.t + s.pace(d, f)
	if member := s.mind.Member(f); member != s.member {
		s.member = member
		w.stepHolds()
	}
}

func (s *seat) decide(f liveness.Facts) liveness.Decision {
	if tamper := s.w.sabotage.before; tamper != nil {
		copied := f
		tamper(s, &copied)
		f = copied
	}
	d := s.mind.Decide(f, s.w.now())
	if tamper := s.w.sabotage.after; tamper != nil {
		copied := d
		tamper(s, &copied)
		return copied
	}
	return d
}

// pace is the watcher's own, but that a quiet stretch gets the slowest pace
// allowed, and an agent with nothing to do or to doubt gets no pass at all.
func (s *seat) pace(d liveness.Decision, f liveness.Facts) time.Duration {
	files, quiet := s.mind.Files, s.w.t-s.newsAt
	doubted := !files.Anchor.IsZero() && files.Signals.After(files.Anchor) == "" && d.Reason != liveness.PasteTooStale
	switch {
	case d.Action == liveness.Start || d.Action == liveness.End || len(s.outbox) > 0 && f.Order != nil:
		return time.Millisecond
	case quiet < 2*time.Second || d.Reason == liveness.Frozen || len(s.proc.input) > 0 && s.proc.dialog == kinds.NoDialog:
		return 500 * time.Millisecond
	case d.Verdict != liveness.Healthy || doubted || s.mind.HasWork(f) || f.Pane.Reading != liveness.ReadOK || quiet < 15*time.Second:
		return slowestPass
	}
	return 24 * time.Hour
}

func (s *seat) save() { s.outbox = append(s.outbox, s.mind.Turns.TakeFacts()...) }

func (s *seat) report() {
	for _, fact := range s.outbox {
		s.w.note("%s: told %s of %s/%d %s", s.name, fact.Kind, fact.Turn, fact.Attempt, fact.Text)
		s.desk.store(fact)
	}
	s.outbox, s.former = s.outbox[:0], nil
	s.mind.Turns.Obey(*s.desk.order(), s.w.now())
}

func (s *seat) act(d liveness.Decision, f liveness.Facts) {
	switch d.Action {
	case liveness.DoNothing:
	case liveness.Start:
		s.start()
	case liveness.End:
		s.proc.wedge = killed
		s.absorb()
		s.mind.Ended(d.Reason, s.proc.exit, s.w.now())
	case liveness.Continue:
		s.proc.wedge = sound
		s.proc.live()
	case liveness.Deliver:
		if len(s.outbox) == 0 && s.desk.claim(*f.Order.Delivery, s.w.now()) && !s.w.watcherDies() {
			s.begin(f.Order.Delivery, f)
		}
	case liveness.Nudge:
		parked, _ := s.mind.Turns.Nudge()
		s.begin(&parked.Delivery, f)
	case liveness.Emit:
		if f.Order == nil || len(s.outbox) == 0 {
			s.checkEmit()
			s.emitDue = false
			s.begin(nil, f)
		}
	case liveness.Repaste:
		s.paste()
	default:
		s.press(key{action: d.Action})
	}
	s.save()
}

func (s *seat) start() {
	w := s.w
	mode := s.mind.NextMode(len(s.conversation) > 0)
	fails := w.t < s.brokenTo || s.corrupt && mode == liveness.Resume
	s.checkStart(mode, fails)
	if mode == liveness.Replace && !fails {
		s.former = append(s.former, s.conversation...)
		s.conversation, s.full, s.corrupt, s.signals.Transcript = nil, false, false, time.Time{}
	}
	if s.curable {
		s.rejectedTo = 0
	}
	s.mind.Launched(mode, w.credentials, w.now())
	s.taken = nil
	s.proc = &process{s: s, readyAt: w.t + w.between(250*time.Millisecond, slowestStart), login: w.login}
	if fails {
		s.proc.failStart()
		return
	}
	if s.hooked {
		s.hooks = append(s.hooks, kinds.Event{At: w.now()})
	}
	w.after(s.proc.readyAt-w.t, s.wake)
}

func (s *seat) begin(d *api.Delivery, f liveness.Facts) {
	frame := s.mind.Begin(d, f, s.w.now()).Frame()
	s.pasted = kinds.FirstLine(frame) + kinds.LastLine(frame)
	if !s.w.watcherDies() {
		s.paste()
	}
}

func (s *seat) paste() {
	if s.press(key{liveness.Deliver, s.pasted}); s.mind.Turns.Pasted().Paste.Enters > 0 {
		s.press(key{action: liveness.Enter})
	}
	s.w.watcherDies()
}

func (s *seat) press(k key) {
	s.checkKey(k)
	s.proc.input = append(s.proc.input, k)
	s.proc.live()
}

// stored returns what a new watcher would read back of v.
func stored[T any](v T) (back T) {
	text, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(text, &back)
	}
	if err != nil {
		panic(err)
	}
	return back
}
