package liveness

import (
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

func starting(t *testing.T, screen kinds.Screen) *scene {
	s := newScene(t)
	s.Launched(Resume, time.Time{}, s.now)
	s.show(screen)
	s.queue()
	return s
}

func TestStartSucceedsOnlyWhenTheAgentIsReady(t *testing.T) {
	starting(t, kinds.Screen{Blank: true}).expect(time.Hour, "120 start-timeout")
	starting(t, kinds.Screen{Box: kinds.EmptyBox}).expect(2*second, "1.5 deliver")
	starting(t, kinds.Screen{Status: kinds.StatusIdle}).expect(time.Hour, "120 start-timeout")
	starting(t, idle).expect(second, "0.5 deliver")

	s := starting(t, asking)
	s.expect(time.Hour)
	s.alerts(alert.NeedsPerson)
	s = starting(t, idle)
	s.f.Pane = Pane{}
	s.expect(time.Hour)
}

// failStart has a start exit 1, and returns its mode and the wait for the next.
func (s *scene) failStart() (Mode, float64) {
	mode := s.NextMode(true)
	s.Launched(mode, time.Time{}, s.now)
	s.Ended(ProcessExited, Exit{Code: new(1)}, s.now)
	s.restart()
	from := s.now
	for s.pass().Action != Start {
		s.now = s.now.Add(second)
	}
	return mode, s.now.Sub(from).Seconds()
}

func TestFailedStartsBackOffAcrossRestartsAndAlert(t *testing.T) {
	s := newScene(t)
	for n, want := range []float64{0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
		mode, wait := s.failStart()
		same(t, "wait", wait, want)
		// While a fresh session fails too, the old one is gone back to.
		same(t, "tries a fresh session", mode == Replace, n%4 == 3)
		same(t, "alerted", len(s.Alerts(s.d, s.now)), min(1, n/2))
	}
	s.Launched(Resume, time.Time{}, s.now)
	s.expect(30 * second)
	s.alerts(alert.CrashLoop)
	s.expect(tick)
	s.alerts()
}

func TestSessionThatWillNotResumeIsReplacedAndItsMessageDeliveredAgain(t *testing.T) {
	s := newScene(t)
	s.work()
	s.Ended(ProcessExited, Exit{}, s.now)
	for range 3 {
		s.failStart()
	}
	s.Launched(s.NextMode(true), time.Time{}, s.now)
	s.f.Order = &api.Order{}
	s.show(idle)
	s.pass()
	same(t, "landed", s.told(api.TurnBroken).Break.Landed, false)
	same(t, "next mode", s.NextMode(true), Resume)
	same(t, "with no conversation", s.NextMode(false), Begin)
}

func TestKillsAreNoReasonToGiveUpASession(t *testing.T) {
	s := newScene(t)
	for _, exit := range []Exit{{}, {Code: new(137)}, {}, {Code: new(137)}, {}, {Code: new(137)}} {
		s.Launched(Resume, time.Time{}, s.now)
		s.Ended(ProcessExited, exit, s.now)
		same(t, "mode", s.NextMode(true), Resume)
	}
}

func TestExitSoonAfterReadyIsAFailedStart(t *testing.T) {
	for lived, want := range map[time.Duration]int{29 * second: 1, 30 * second: 0} {
		s := newScene(t)
		s.Ended(ProcessExited, Exit{Code: new(1)}, s.now.Add(lived))
		same(t, "failures", s.Starts.Failures, want)
	}
}

func TestAgentThatAPersonQuitStaysStopped(t *testing.T) {
	for name, c := range map[string]struct {
		before func(*scene)
		exit   Exit
		want   Reason
	}{
		"by command":          {func(s *scene) { s.hook(kinds.Quit) }, Exit{}, PersonQuit},
		"with no hooks":       {func(*scene) {}, Exit{Code: new(0)}, PersonQuit},
		"declining a dialog":  {func(s *scene) { s.Launched(Begin, epoch, epoch); s.show(asking); s.pass() }, Exit{Code: new(1)}, PersonQuit},
		"a clean end, hooked": {func(s *scene) { s.hook(kinds.Nothing) }, Exit{Code: new(0)}, ProcessExited},
		"a crash":             {func(*scene) {}, Exit{Code: new(1)}, ProcessExited},
	} {
		s := newScene(t)
		c.before(s)
		same(t, name, s.Ended(ProcessExited, c.exit, s.now), c.want)
		same(t, name+": starts", s.pass().Action == Start, c.want != PersonQuit)
		s.Up()
		same(t, name+": up", s.pass().Action, Start)
	}
}

func TestTakingAnAgentDownKeepsItsTurnAndSpendsNothing(t *testing.T) {
	s := newScene(t)
	s.work()
	s.Down = TakenDown
	s.expect(tick, "0.5 taken-down")
	s.Ended(TakenDown, Exit{}, s.now)
	same(t, "free", s.told(api.TurnBroken).Break.Free, true)
	s.expect(time.Hour)
}

func TestQuitAndHooksAreRememberedThroughLaterEvents(t *testing.T) {
	s := newScene(t)
	s.hook(kinds.Quit)
	s.hook(kinds.Nothing)
	s.line(kinds.Closed)
	same(t, "quit", s.Run.Quit, true)
	same(t, "hooked", s.Run.Hooked, true)
}

func TestWhichEndsCountAgainstTheStartOrTheSession(t *testing.T) {
	for name, c := range map[string]struct {
		mode  Mode
		ready bool
		why   Reason
		exit  Exit
		want  Starts
	}{
		"a resume times out": {Resume, false, StartTimeout, Exit{}, Starts{Failures: 1, Refusals: 1}},
		"a resume exits 0":   {Resume, false, ProcessExited, Exit{Code: new(0)}, Starts{Failures: 1, Refusals: 1}},
		"a first start ends": {Begin, false, ProcessExited, Exit{Code: new(1)}, Starts{Failures: 1}},
		"killed once ready":  {Resume, true, ProcessExited, Exit{}, Starts{Kills: 1}},
		"ended by rouse":     {Resume, true, Frozen, Exit{Code: new(0)}, Starts{}},
	} {
		s := newScene(t)
		if s.Launched(c.mode, time.Time{}, s.now); c.ready {
			s.Starts.Failures = 2
			s.pass()
		}
		s.Ended(c.why, c.exit, s.now)
		same(t, name, s.Starts, c.want)
		same(t, name+": respawns", s.Respawns, 1)
	}
}

func TestLaunchThatFailsBacksOffUntilTheUserAsks(t *testing.T) {
	s := newScene(t)
	s.StartFailed(s.now)
	s.StartFailed(s.now)
	s.is(Waiting, StartBackoff)
	s.Up()
	same(t, "action", s.pass().Action, Start)
}

func TestExitAfterADialogWasAnsweredIsNoQuit(t *testing.T) {
	s := starting(t, asking)
	s.pass()
	s.show(kinds.Screen{})
	s.expect(tick)
	same(t, "at once", s.Quits(ProcessExited, Exit{Code: new(1)}), true)
	same(t, "by a signal", s.Quits(ProcessExited, Exit{}), false)
	s.expect(second)
	same(t, "later", s.Quits(ProcessExited, Exit{Code: new(1)}), false)
}

func TestNewProcessInheritsNoMarkersAndAnEmptySessionNoTurn(t *testing.T) {
	s := newScene(t)
	s.work()
	s.Files.Unresponsive, s.Files.Resubmitted = epoch, epoch
	s.Ended(DeadThreshold, Exit{}, s.now)
	same(t, "has a reason", s.told(api.TurnBroken).Break.Reason != "", true)
	s.Launched(Begin, time.Time{}, s.now)
	same(t, "landed", s.told(api.TurnBroken).Break.Landed, false)
	same(t, "files", s.Files, s.Files.unmarked())
}

func TestEndlessKillsSoonAfterReadyBackOffInTheEnd(t *testing.T) {
	s := newScene(t)
	for kill := range killLoop + crashLoop {
		same(t, "backs off", s.Starts.NotBefore.After(s.now), kill > killLoop+1)
		s.Launched(Resume, time.Time{}, s.now)
		s.Run.ReadyAt = s.now
		s.Ended(ProcessExited, Exit{}, s.now)
	}
	s.alerts(alert.CrashLoop)
}

func TestStartThatIsServedHasHeld(t *testing.T) {
	s := newScene(t)
	s.Starts.Failures = crashLoop
	s.expect(second)
	s.alerts(alert.CrashLoop)
	s.line(kinds.Answered)
	s.pass()
	s.alerts()
}
