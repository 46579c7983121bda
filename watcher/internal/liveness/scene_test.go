package liveness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
)

const (
	second = time.Second
	tick   = second / 2
)

var (
	epoch    = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	defaults = config.Default().Monitor.Watcher
	idle     = kinds.Screen{Box: kinds.EmptyBox, Status: kinds.StatusIdle}
	busy     = kinds.Screen{Box: kinds.EmptyBox, Status: kinds.StatusBusy, Working: true}
	ours     = kinds.Screen{Box: kinds.OurText, Status: kinds.StatusIdle}
	draft    = kinds.Screen{Box: kinds.Draft, Status: kinds.StatusIdle}
	asking   = kinds.Screen{Dialog: kinds.OtherDialog}
)

func at(seconds float64) time.Time { return epoch.Add(time.Duration(seconds * float64(second))) }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// scene is one ready agent, whose facts a test sets by hand.
type scene struct {
	t *testing.T
	Agent
	f      Facts
	now    time.Time
	d      Decision
	probes int
}

func newScene(t *testing.T) *scene {
	s := &scene{t: t, Agent: Agent{Name: "worker", Config: config.Default().Monitor}, now: epoch}
	s.f = Facts{Pane: Pane{Reading: ReadOK, Screen: idle}, Order: &api.Order{}, Endpoint: "api"}
	s.Launched(Begin, time.Time{}, s.now)
	s.pass()
	return s
}

func (s *scene) pass() Decision {
	switch s.d = s.Decide(s.f, s.now); s.d.Action {
	case Probe:
		s.probes++
	case Deliver:
		s.Begin(s.f.Order.Delivery, s.f, s.now)
	default:
	}
	return s.d
}

// run lets time pass, and returns each action but a probe, and each resubmit,
// with its second. It stops early at an end of the process.
func (s *scene) run(d time.Duration) (done []string) {
	for from := s.now; s.now.Sub(from) < d; {
		// Long past the last deadline of any story, passes may be far apart.
		if s.now.Sub(from) > 70*time.Minute {
			s.now = s.now.Add(time.Minute)
		}
		s.now = s.now.Add(tick)
		what := string(s.pass().Action)
		if s.d.Action == Probe {
			what = ""
		}
		if s.d.Action == End {
			what = string(s.d.Reason)
		} else if s.d.Verdict == Resubmit {
			what = "resubmit:" + cmp.Or(what, "nothing")
		}
		if what != "" {
			done = append(done, fmt.Sprint(s.now.Sub(from).Seconds(), " ", what))
		}
		if s.d.Action == End {
			break
		}
	}
	return done
}

func (s *scene) expect(d time.Duration, want ...string) {
	s.t.Helper()
	same(s.t, "actions", s.run(d), want)
}

func (s *scene) is(verdict Verdict, reason Reason) {
	s.t.Helper()
	s.pass()
	same(s.t, "verdict", fmt.Sprint(s.d.Verdict, " ", s.d.Reason), fmt.Sprint(verdict, " ", reason))
}

func (s *scene) show(screen kinds.Screen) { s.f.Pane.Screen = screen }

func (s *scene) queue() { s.f.Order = &api.Order{Delivery: &api.Delivery{Turn: "m1", Attempt: 1}} }

// paste has a message pasted, and shows screen next.
func (s *scene) paste(screen kinds.Screen) {
	s.t.Helper()
	if s.f.Order.Delivery == nil {
		s.queue()
	}
	same(s.t, "action", s.pass().Action, Deliver)
	s.show(screen)
}

func (s *scene) event(kind kinds.EventKind) []kinds.Event {
	event := kinds.Event{Kind: kind, At: s.now, Call: kinds.Call{ToolCall: api.ToolCall{ID: "call", Tool: "Bash"}}}
	if t := s.Turns.Pasted(); t != nil {
		event.Text = kinds.LastLine(t.Frame())
	}
	return []kinds.Event{event}
}

func (s *scene) hook(kind kinds.EventKind) { s.Absorb(s.event(kind), nil, s.now) }

func (s *scene) line(kind kinds.EventKind) {
	s.Files.Signals.Transcript = s.now.Add(time.Millisecond)
	s.Absorb(nil, s.event(kind), s.now)
}

// work puts the agent to work on a message that its transcript holds.
func (s *scene) work() {
	s.t.Helper()
	s.paste(busy)
	s.take()
}

func (s *scene) take() {
	s.show(busy)
	s.hook(kinds.Submitted)
	s.line(kinds.Prompted)
	s.pass()
}

// fail ends the turn, and orders what the daemon would.
func (s *scene) fail(category kinds.Category, text string) {
	s.Absorb([]kinds.Event{{Kind: kinds.Failed, At: s.now, Failure: kinds.Failure{Category: category, Text: text}}}, nil, s.now)
	s.show(idle)
	s.f.Order = &api.Order{}
	s.pass()
	s.reorder()
}

func (s *scene) reorder() {
	s.f.Order = &api.Order{}
	if len(s.Turns.Parked) > 0 {
		s.f.Order.Delivery = new(s.Turns.Parked[0].Delivery)
	}
}

// respawn carries out the last decision, up to the new process's first pass.
func (s *scene) respawn() {
	s.Ended(s.d.Reason, Exit{}, s.now)
	s.Launched(s.NextMode(true), s.f.Credentials, s.now)
	s.f.Pane, s.f.Process = Pane{Reading: ReadOK, Screen: idle}, Process{}
	s.f.Order = &api.Order{}
	s.pass()
	s.reorder()
}

// restart leaves only what a new watcher would read back.
func (s *scene) restart() {
	text, err := json.Marshal(s.State)
	same(s.t, "saving", err, nil)
	s.Agent = Agent{Name: s.Name, Config: s.Config, Files: s.Files}
	same(s.t, "loading", json.Unmarshal(text, &s.State), nil)
}

func (s *scene) lose(d time.Duration) {
	s.now = s.now.Add(d)
	s.Forgive(d, s.now)
}

// told checks the last fact for the daemon, and returns it.
func (s *scene) told(kind api.FactKind) api.Fact {
	s.t.Helper()
	facts := append([]api.Fact{{}}, s.Turns.TakeFacts()...)
	same(s.t, "last fact", facts[len(facts)-1].Kind, kind)
	return facts[len(facts)-1]
}
