package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

// promise is something that must hold of every run.
type promise string

const (
	sparesHealthy promise = "no healthy agent is respawned or interrupted"
	recovers      promise = "every wedge is recovered within its bound"
	drains        promise = "no queue is stranded"
	oneResubmit   promise = "an episode has one resubmit at most"
	exactlyOnce   promise = "each message is in the conversation once, in order, or ends visibly"
	handsOff      promise = "no key goes to a dialog, and no draft is changed"
	noLoop        promise = "failed starts back off, and a rejected turn gets one respawn"
	keepsSession  promise = "a session is replaced only if it is full, or has failed to resume three times"
	emitsWait     promise = "no emit goes before a message that could be pasted"
)

// bounds is how long each wedge may last while work waits, until the agent is
// ready for it again. The count starts over after anything that seat.excused names.
var bounds = func(m config.Monitor) map[wedge]time.Duration {
	cfg := m.Watcher
	// The slack allows for a few slow passes, one failed reading among them.
	const slack, restart = 4 * slowestPass, slowestStart + 2*time.Second
	ladder := 2*cfg.Grace + cfg.UnstickWindow
	// An attempt is given up a little after the ladder would have acted. That
	// counts where a late line of the turn before has put the ladder at ease.
	attempt := ladder + 2*cfg.ReceiptWait + slack
	return map[wedge]time.Duration{
		killed:     restart,
		unhoused:   time.Duration(m.AgentDeadThreshold)*slowestPass + slack + restart,
		stopped:    slack,
		frozen:     cfg.Frozen + slack + restart,
		spinning:   cfg.Grace + slack + restart,
		hung:       cfg.TurnHung + cfg.ReceiptWait + slack + restart,
		hungHard:   cfg.TurnHung + 4*cfg.ReceiptWait + slack + restart,
		swallowing: attempt + time.Duration(m.AgentDeadThreshold)*(cfg.ReceiptWait+slack) + restart,
		jammed:     attempt + cfg.Grace + restart,
		forgetful:  2*attempt + restart,
	}
}(config.Default().Monitor)

// idleBound is how long work may wait for a healthy, idle agent: the longest
// pause between two Enters, and two waits for a receipt.
var idleBound = 30*time.Second + 2*(config.Default().Monitor.Watcher.ReceiptWait+2*slowestPass)

// recovery is the record of one kind of wedge.
type recovery struct {
	count   int
	longest time.Duration
}

// tally is the outcome of a run.
type tally struct {
	breached                        promise
	detail                          string
	worst                           map[wedge]recovery
	passes, messages, answers       int
	resubmits                       int
	emits, failedStarts, rejections int
}

func (w *world) breach(broken promise, format string, args ...any) {
	if w.breached == "" {
		w.breached, w.detail = broken, fmt.Sprintf(format, args...)
	}
}

// audit is what the checks remember of one agent. None of it comes from what
// the watcher believes.
type audit struct {
	sent, landed int
	// ailing is the wedge that has yet to be recovered from.
	ailing          wedge
	wedged, waiting time.Duration
	// heldTo is when the back-off or the wait for a trial is surely over, and
	// cooledAt when the ladder may respawn again.
	heldTo, cooledAt time.Duration
	resubmitted      bool
	taken            []string
	// former are the prompts of sessions that were replaced since the last report.
	former []string
	// failures counts the starts in a row that failed, the last at failedAt, and
	// refusals the resumes among them.
	failures, refusals     int
	failingSince, failedAt time.Duration
	// rejected is the failure that a respawn may mend, and respawnedFor the one
	// that has had its respawn.
	rejected, respawnedFor kinds.Category
}

// excused reports whether the watcher cannot act, or by its rules must not.
func (s *seat) excused(what wedge) bool {
	w, p := s.w, s.proc
	absent := w.t < w.watcherAt || w.t < s.blindTo || w.t < w.daemonAt || p.dialog != kinds.NoDialog || s.viewed || w.t < p.pausedTo
	held := w.t < w.outageTo || w.t < s.heldTo
	switch what {
	case killed:
		// A kill during the start is a failed start, and those back off.
		backingOff := s.failures > 0 && w.t < max(s.failedAt, w.watcherAt)+slowestFailure+w.cfg.Watcher.BackoffMax+slowestPass || s.failures == 0 && s.mind.Starts.Failures > 0
		return w.t < w.watcherAt || w.t < s.blindTo || backingOff || w.t < p.pausedTo || p.dialog != kinds.NoDialog
	case unhoused, stopped, frozen, spinning:
		return absent
	case hung, hungHard:
		return absent || held
	case sound:
		return absent || held || p.turn != nil || w.t < p.numbTo
	default:
		return absent || held || p.turn != nil || w.t < s.cooledAt
	}
}

// charge counts the time that is about to pass against the bounds.
func (s *seat) charge(d time.Duration) {
	w, p := s.w, s.proc
	if p.wedge == sound && s.ailing != sound && w.t >= p.readyAt {
		r := w.worst[s.ailing]
		w.worst[s.ailing], s.ailing = recovery{r.count + 1, max(r.longest, s.wedged)}, sound
	}
	if p.wedge == sound && w.t >= p.readyAt && s.mind.Run != nil && !s.mind.Run.ReadyAt.IsZero() {
		s.refusals = 0
	}
	if p.readyAt == never || s.mind.Run == nil && s.mind.Starts.Failures > 0 {
		// Whatever ailed it before, it is now a process that has yet to come back.
		s.ailing = killed
	}
	if s.ailing == sound || p.wedge != killed && p.wedge != sound && p.wedge != s.ailing || p.wedge == killed && s.mind.Run != nil && s.ailing != killed {
		s.ailing, s.wedged = p.wedge, 0
	}
	if len(s.desk.open) == 0 || s.excused(s.ailing) {
		s.wedged, s.waiting = 0, 0
		return
	}
	if s.ailing != sound {
		if s.wedged, s.waiting = s.wedged+d, 0; s.wedged > bounds[s.ailing] {
			w.breach(recovers, "%s is %s after %s", s.name, s.ailing, s.wedged)
		}
	} else if s.waiting += d; s.waiting > idleBound {
		w.breach(drains, "%s is idle, and %s has waited for %s", s.name, s.desk.open[0].Turn, s.waiting)
	}
}

// refused allows for the wait that follows a failed turn, which the API hold
// makes the other agents share.
func (s *seat) refused(category kinds.Category) {
	w, cfg := s.w, s.w.cfg.Watcher
	w.note("%s: refused, %s", s.name, category)
	wait := cfg.BackoffMax
	if category == kinds.Auth {
		// Another's trial may prove nothing for long, if its turn is a long one.
		wait = cfg.AuthTrial * time.Duration(len(w.seats))
	}
	// The wait begins when the watcher hears of the failure.
	from := max(w.t, w.outageTo, w.watcherAt, s.blindTo)
	for _, other := range w.seats {
		if other == s || category == kinds.Auth || category == kinds.Transport {
			other.heldTo = max(other.heldTo, from+wait+idleBound)
		}
	}
	if category != s.respawnedFor {
		s.respawnedFor = ""
	}
	if category == s.rejection {
		s.rejected = category
		w.rejections++
	}
	if category == kinds.ContextFull || category == s.rejection {
		s.blame()
	}
}

// blame gives the messages at the head of the queue a reason to fail.
func (s *seat) blame() {
	for _, t := range s.desk.open {
		t.mayFail = true
	}
}

// interrupting gives them a reason to end as interrupted.
func (s *seat) interrupting() {
	for _, t := range s.desk.open {
		t.mayInterrupt = t.mayInterrupt || t.begun
	}
}

func (s *seat) checkDecision(d liveness.Decision) {
	w, p := s.w, s.proc
	if p.wedge != sound {
		s.blame()
	}
	remedy := d.Reason == liveness.CredentialsChanged && p.login != w.login || d.Reason == liveness.ContextFull
	if d.Reason == liveness.TurnRejected {
		if s.respawnedFor != "" {
			w.breach(noLoop, "%s is respawned again for %s", s.name, s.respawnedFor)
		}
		remedy, s.rejected, s.respawnedFor = s.rejected != "", "", s.rejected
	}
	// It dropped an Enter, and its pane could not be read to press it again.
	// By the ladder's rule, that is a paste that it never reacted to.
	unanswered := d.Reason == liveness.DeadThreshold && p.ours != "" && w.t < s.blindTo+idleBound && p.numbTo > 0
	if (d.Action == liveness.End && !remedy && !unanswered || d.Verdict == liveness.Interrupt) && p.wedge == sound {
		w.breach(sparesHealthy, "%s: %s %s", s.name, d.Verdict, d.Reason)
	}
	switch d.Verdict {
	case liveness.Resubmit:
		if w.resubmits++; s.resubmitted {
			w.breach(oneResubmit, "%s", s.name)
		}
		s.resubmitted = true
	case liveness.Healthy, liveness.Respawn:
		s.resubmitted = false
	default:
	}
	if d.Verdict == liveness.Respawn && (d.Reason == liveness.DeadThreshold || d.Reason == liveness.ResubmitFailed) {
		s.cooledAt = w.t + w.cfg.Watcher.Cooldown
	}
}

func (s *seat) checkStart(mode liveness.Mode, fails bool) {
	w := s.w
	if mode == liveness.Replace && s.refusals < 3 && s.mind.Trouble.Remedy != liveness.FreshSession {
		w.breach(keepsSession, "%s, after %d refusals", s.name, s.refusals)
	}
	// A step forward of the clock may cut a wait short, but not each of many.
	if s.failures > 20 && w.t-s.failingSince < time.Duration(s.failures)*10*time.Second {
		w.breach(noLoop, "%s has failed %d starts in %s", s.name, s.failures, w.t-s.failingSince)
	}
	if !fails {
		s.failures = 0
		return
	}
	if s.failures == 0 {
		s.failingSince = w.t
	}
	s.failures, s.failedAt = s.failures+1, w.t
	if w.failedStarts++; mode == liveness.Resume {
		s.refusals++
	}
}

func (s *seat) checkEmit() {
	s.w.emits++
	if t := s.desk.next(); t != nil && s.w.t >= s.w.daemonAt {
		s.w.breach(emitsWait, "%s, with %s owed", s.name, t.Turn)
	}
}

func (s *seat) checkKey(k key) {
	p := s.proc
	harmless := k.action == liveness.Probe || k.action == liveness.Escape
	if p.dialog != kinds.NoDialog || p.draft != "" && !harmless {
		s.w.breach(handsOff, "%s: %s, with dialog %q and draft %q", s.name, k.action, p.dialog, p.draft)
	}
}

func (s *seat) holding(text string) int {
	// Nothing older can come again: the order is checked too.
	recent, n := s.conversation[max(0, len(s.conversation)-200):], 0
	for _, prompt := range recent {
		n += strings.Count(prompt, text)
	}
	return n
}

func (s *seat) checkPrompt(text string) {
	frames := strings.Split(text, "[end rouse ")[1:]
	if len(frames) == 0 {
		return
	}
	frame, _, _ := strings.Cut(frames[0], "]")
	number, err := strconv.Atoi(strings.TrimPrefix(frame, "m"))
	if len(frames) > 1 || s.holding(kinds.LastLine(api.FrameID(frame))) > 0 || err == nil && number < s.landed {
		s.w.breach(exactlyOnce, "%s is given %q after m%d", s.name, text, s.landed)
	}
	if i := slices.Index(s.taken, text); i >= 0 {
		s.taken = slices.Delete(s.taken, i, i+1)
		return
	}
	s.landed, s.conversation = max(s.landed, number), append(s.conversation, text)
}

// retract takes a prompt out of the conversation, or keeps it from getting in.
func (s *seat) retract(text string) {
	if i := slices.Index(s.conversation, text); i >= 0 {
		s.conversation = slices.Delete(s.conversation, i, i+1)
	} else {
		s.taken = append(s.taken, text)
	}
}

func (s *seat) checkEnd(t *owed, fact api.Fact) {
	if t.number == 0 {
		return
	}
	s.w.messages++
	frame := kinds.LastLine(api.FrameID(t.Turn))
	switch n := cmp.Or(s.holding(frame), strings.Count(strings.Join(s.former, ""), frame)); {
	case fact.Kind == api.TurnAnswered && n == 1:
		s.w.answers++
	case fact.Kind == api.TurnInterrupted && t.mayInterrupt, fact.Kind == api.TurnFailed && t.mayFail:
	default:
		s.w.breach(exactlyOnce, "%s: %s ends %s (%s), and is in the conversation %d times", s.name, t.Turn, fact.Kind, fact.Text, n)
	}
}
