package liveness

import (
	"strconv"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

func TestIdleAgentWithNoWorkIsNeverTouched(t *testing.T) {
	s := newScene(t)
	s.expect(10 * time.Hour)
	same(t, "probes", s.probes, 0)
	s.alerts()
}

func TestOnlyASilentAgentWithWorkIsProbed(t *testing.T) {
	for name, c := range map[string]struct {
		each   func(*scene)
		probes int
	}{
		"silent":         {func(*scene) {}, 5},
		"drawing":        {func(s *scene) { s.f.Pane.OutputAt = s.now }, 0},
		"unknown screen": {func(s *scene) { s.show(kinds.Screen{}) }, 0},
		"dialog":         {func(s *scene) { s.f.Pane.Dialog = kinds.OtherDialog }, 0},
		"person typing":  {func(s *scene) { s.f.Pane.Viewed, s.f.Pane.InputAt = true, s.now }, 0},
		"input unread":   {func(s *scene) { s.f.Pane.Unread = 1 }, 0},
		"turned off":     {func(s *scene) { s.Config.Watcher.DirectEvidence = false }, 0},
	} {
		s := newScene(t)
		s.work()
		for range 10 {
			c.each(s)
			s.expect(second)
		}
		same(t, name, s.probes, c.probes)
	}
}

func TestUnreadInputMeansFrozen(t *testing.T) {
	for name, c := range map[string]struct {
		each func(s *scene, second int)
		end  float64
	}{
		"plainly":           {func(*scene, int) {}, 20},
		"on a starved host": {func(s *scene, _ int) { s.f.Process.Starved = true }, 120},
		"using CPU":         {func(s *scene, _ int) { s.f.Process.CPU += second / 2 }, 120},
		"with CPU long ago": {func(s *scene, _ int) { s.f.Process.CPU = time.Hour }, 20},
		"after output":      {func(s *scene, n int) { s.f.Pane.OutputAt = at(float64(min(n, 15))) }, 35},
		"after a signal":    {func(s *scene, n int) { s.Files.Signals.ToolResults = at(float64(min(n, 15))) }, 35},
		"in an outage":      {func(s *scene, _ int) { s.f.Holds.API = Outage{Since: epoch, Endpoint: "api"} }, 20},
		"read once":         {func(s *scene, n int) { s.f.Pane.Unread = (n - 10) * (n - 10) }, 31},
		"readings failing": {func(s *scene, n int) {
			if s.f.Pane = (Pane{}); n%7 == 0 {
				s.f.Pane = Pane{Reading: ReadOK, Screen: busy, Unread: 3}
			}
		}, 21},
	} {
		s := newScene(t)
		s.work()
		s.f.Pane.Unread = 3
		for n := 0; s.d.Action != End && n < 1000; n++ {
			s.now = at(float64(n))
			c.each(s, n)
			s.pass()
		}
		same(t, name, s.d.Reason, Frozen)
		same(t, name, s.now, at(c.end))
	}
}

func TestStoppedProcessGetsSIGCONTFirst(t *testing.T) {
	s := newScene(t)
	s.f.Pane.Unread, s.f.Process.Stopped = 3, true
	s.expect(3*second, "2 continue")
	s.f.Pane.Unread = 0
	s.pass()
	s.f.Pane.Unread = 3
	s.expect(time.Minute, "2 continue", "20.5 frozen")
}

func TestExitOutranksAGate(t *testing.T) {
	s := newScene(t)
	s.show(asking)
	s.f.Process.Gone = true
	s.is(Respawn, ProcessExited)
}

func TestOnlyAbsencesInARowProveTheTargetGone(t *testing.T) {
	s := newScene(t)
	for _, reading := range []Reading{ReadAbsent, ReadAbsent, ReadOK, ReadAbsent, ReadFailed, ReadFailed, ReadFailed, ReadAbsent} {
		s.f.Pane.Reading = reading
		s.is(Healthy, NoPasteYet)
	}
	s.is(Respawn, TargetAbsent)
}

func hanging(t *testing.T) *scene {
	s := newScene(t)
	s.work()
	s.f.Process.NoTools = true
	return s
}

func TestHungTurnGetsOneEscapeAndAContinuation(t *testing.T) {
	s := hanging(t)
	s.expect(901*second, "900 escape")
	s.line(kinds.Interrupted)
	s.show(idle)
	s.f.Order = &api.Order{}
	s.pass()
	same(t, "landed", s.told(api.TurnBroken).Break.Landed, true)
}

func TestHangThatEscapeDoesNotCureIsRespawnedAndThenFails(t *testing.T) {
	s := hanging(t)
	s.expect(time.Hour, "900 escape", "915 turn-hung")
	for range maxHangs {
		s.respawn()
		s.work()
		s.f.Process.NoTools = true
		s.expect(time.Hour, "900 turn-hung")
	}
	s.told(api.TurnFailed)
}

func TestProgressPutsOffAHang(t *testing.T) {
	for name, progress := range map[string]func(*scene){
		"hook":       func(s *scene) { s.hook(kinds.Nothing) },
		"transcript": func(s *scene) { s.Files.Signals.Transcript = s.now },
		"tokens":     func(s *scene) { s.f.Pane.Tokens = strconv.Itoa(s.now.Minute()) },
		"dialog":     func(s *scene) { s.show(asking); s.expect(time.Hour); s.show(busy) },
		"outage": func(s *scene) {
			s.f.Holds.API = Outage{Since: s.now, Endpoint: "api"}
			s.expect(time.Hour)
			s.f.Holds.API = Outage{}
		},
	} {
		s := hanging(t)
		s.expect(800 * second)
		progress(s)
		s.pass()
		s.f.Pane.OutputAt = s.now.Add(time.Minute)
		same(t, name, s.run(900*second), []string{"900 escape"})
	}
}

func TestLiveToolCallIsNeverHungButAlertsAfterAnHour(t *testing.T) {
	s := newScene(t)
	s.work()
	s.hook(kinds.CallBegan)
	s.expect(time.Hour - tick)
	s.alerts()
	s.expect(tick)
	same(t, "alerts", s.Alerts(s.d, s.now), Alerts{alert.LongToolCall: "a tool call has run for over 1h0m0s; it is left alone"})
	// Its process is gone a moment before its end is reported.
	s.f.Process.NoTools = true
	s.expect(3 * second)
	s.hook(kinds.CallEnded)
	s.expect(time.Minute)
	s.alerts()
}

func TestCallWithNoProcessIsHungUnlessItRunsInAServer(t *testing.T) {
	for remote, want := range map[bool][]string{false: {"900 escape"}, true: nil} {
		s := hanging(t)
		events := s.event(kinds.CallBegan)
		events[0].Call.Remote = remote
		s.Absorb(events, nil, s.now)
		same(t, "actions", s.run(910*second), want)
	}
}

func TestHangIsNotJudgedWithDirectEvidenceOff(t *testing.T) {
	s := hanging(t)
	s.Config.Watcher.DirectEvidence = false
	s.expect(time.Hour)
}

func TestSilentAgentIsProbedOnAnyScreenThatIsKnown(t *testing.T) {
	for _, screen := range []kinds.Screen{{Blank: true}, {Working: true}, draft} {
		s := newScene(t)
		s.queue()
		s.show(screen)
		same(t, "action", s.pass().Action, Probe)
	}
}

func TestFreezeIsNotConfirmedByAFailedReading(t *testing.T) {
	s := newScene(t)
	s.f.Pane.Unread = 1
	s.expect(10 * second)
	s.f.Pane = Pane{}
	s.expect(time.Minute)
}

func TestTurnThatGoesOnAfterItsEscapeIsNotRespawned(t *testing.T) {
	s := hanging(t)
	s.expect(910*second, "900 escape")
	s.hook(kinds.CallEnded)
	s.expect(900*second, "900 escape")
}

func TestNextTurnIsNotJudgedByTheLastOnesEscape(t *testing.T) {
	s := hanging(t)
	s.expect(900*second, "900 escape")
	s.line(kinds.Interrupted)
	s.show(idle)
	s.f.Order = &api.Order{}
	s.pass()
	s.reorder()
	s.work()
	s.expect(time.Minute)
}

func TestHangNeedsWorkAndASearchThatFoundNoTool(t *testing.T) {
	s := newScene(t)
	s.work()
	s.expect(1000 * second)
	s = newScene(t)
	s.show(busy)
	s.f.Process.NoTools = true
	s.expect(1000 * second)
}

func TestSessionsFirstPromptThatEscapeReturnsIsResumedInstead(t *testing.T) {
	for first, want := range map[bool]string{true: "0.5 turn-hung", false: "1.5 clear"} {
		s := hanging(t)
		s.Turns.Pasted().First = first
		s.expect(901*second, "900 escape")
		s.show(ours)
		s.expect(1500*time.Millisecond, want)
	}
}

func TestToolCallsAreEndedFromTheEarliestThatIsUnfinished(t *testing.T) {
	s := newScene(t)
	s.work()
	call := func(kind kinds.EventKind, id string, uptime time.Duration) kinds.Event {
		return kinds.Event{Kind: kind, Call: kinds.Call{ToolCall: api.ToolCall{ID: id}, Uptime: uptime}}
	}
	s.Absorb([]kinds.Event{call(kinds.CallBegan, "done", 1), call(kinds.CallBegan, "late", 3), call(kinds.CallBegan, "early", 2), call(kinds.CallEnded, "done", 0)}, nil, s.now)
	oldest, _ := s.OldestCall()
	same(t, "call", oldest.ID, "early")
}
