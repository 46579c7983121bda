package liveness

import (
	"fmt"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

func TestPassingFailureIsContinuedWithBackOffAndSpendsNoAttempt(t *testing.T) {
	s := newScene(t)
	s.work()
	for _, wait := range []float64{10, 20, 40, 80, 160, 300, 300} {
		s.fail(kinds.Transient, "529")
		same(t, "free", s.told(api.TurnBroken).Break.Free, true)
		s.restart()
		s.expect(time.Duration(wait)*second+tick, fmt.Sprint(wait+0.5, " deliver"))
		s.take()
	}
	s.hook(kinds.CallBegan)
	s.fail(kinds.Transient, "529")
	s.expect(11*second, "10.5 deliver")
}

func TestAnswerClearsTheMarkerEvenIfItsHookIsLost(t *testing.T) {
	for _, end := range []func(*scene){func(s *scene) { s.hook(kinds.Stopped) }, func(s *scene) { s.line(kinds.Answered) }} {
		s := newScene(t)
		s.work()
		s.Files.Failure = Marker{At: epoch, Category: kinds.Auth}
		end(s)
		same(t, "marker", s.Files.Failure, Marker{})
	}
}

func TestLimitIsWaitedOutToItsReset(t *testing.T) {
	s := newScene(t)
	s.work()
	s.fail(kinds.UsageLimit, "resets 2pm (Europe/Paris)")
	s.is(Healthy, UsageLimit)
	s.restart()
	s.expect(3605*second, "3605 deliver")
}

func TestLimitThatResetWhileTheWatcherWasAwayIsNotWaitedForAgain(t *testing.T) {
	s := newScene(t)
	s.work()
	failed := []kinds.Event{{Kind: kinds.Failed, At: s.now, Failure: kinds.Failure{Category: kinds.UsageLimit, Text: "resets 1pm"}}}
	s.lose(2 * time.Hour)
	s.Absorb(failed, nil, s.now)
	s.show(idle)
	s.pass()
	s.reorder()
	s.expect(11*second, "10.5 deliver")
}

func TestFullContextIsCompactedOnceThenMovesToAFreshSession(t *testing.T) {
	s := newScene(t)
	s.work()
	s.fail(kinds.ContextFull, "")
	same(t, "action", s.d.Action, Compact)
	s.expect(2*second, "2 deliver")
	s.take()
	s.fail(kinds.ContextFull, "")
	same(t, "reason", s.d.Reason, ContextFull)
	s.respawn()
	same(t, "mode", s.Run.Mode, Replace)
	same(t, "delivery", *s.f.Order.Delivery, api.Delivery{Turn: "m1", Attempt: 4})
	s.work()
	s.fail(kinds.ContextFull, "")
	s.told(api.TurnFailed)
	s.expect(time.Hour)
}

func TestRejectedTurnGetsOneRespawnThenFails(t *testing.T) {
	for _, category := range []kinds.Category{kinds.Config, kinds.Conversation} {
		s := newScene(t)
		s.work()
		s.fail(category, "")
		same(t, "reason", s.d.Reason, TurnRejected)
		s.respawn()
		same(t, "mode", s.Run.Mode, Resume)
		s.work()
		s.fail(category, "")
		s.told(api.TurnFailed)
		s.expect(time.Hour)
	}
}

// refused is an agent whose turn has failed on auth, in a hold.
func refused(t *testing.T) *scene {
	s := newScene(t)
	s.work()
	s.fail(kinds.Auth, "")
	s.f.Holds.Auth = Outage{Since: s.now}
	return s
}

func TestUnderAnAuthHoldOnlyTheTrierGoesAndOnlyOnce(t *testing.T) {
	s := refused(t)
	s.f.Holds.Auth.Trier, s.f.Holds.Auth.TrialAt = "another", at(1)
	s.expect(3 * time.Hour)
	s.f.Holds.Auth.Trier, s.f.Holds.Auth.TrialAt = s.Name, s.now
	s.expect(tick, "0.5 deliver")
	s.take()
	s.fail(kinds.Auth, "")
	s.is(Healthy, AuthTurnFailure)
	s.expect(time.Hour)
}

func TestTrierIsRestartedFirstIfTheLoginHasChanged(t *testing.T) {
	s := refused(t)
	s.f.Credentials = at(5)
	s.expect(time.Minute)
	same(t, "new login", s.Member(s.f).NewLogin, at(5))
	s.f.Holds.Auth.Trier, s.f.Holds.Auth.TrialAt = s.Name, s.now
	s.expect(tick, "0.5 credentials-changed")
	s.respawn()
	s.expect(tick, "0.5 deliver")
}

func TestNewLoginRestartsNoAgentThatIsWell(t *testing.T) {
	s := newScene(t)
	s.f.Credentials = at(5)
	s.paste(idle)
}

func TestAfterAHoldTheOrchestratorGoesFirst(t *testing.T) {
	s := refused(t)
	s.f.Holds = Holds{Auth: Outage{LiftedAt: at(1)}, OrchestratorFirst: true}
	s.expect(2 * second)
	same(t, "wait", s.d.Wait, WaitFirst)
	s.Name = api.DefaultAgent
	s.expect(tick, "0.5 deliver")
}

func TestEndpointThatAnswersProbesButFailsTurnsIsBackedOffFrom(t *testing.T) {
	s := newScene(t)
	s.work()
	for _, wait := range []float64{0, 20} {
		s.fail(kinds.Transport, "")
		s.f.Holds.API.LiftedAt = s.now.Add(time.Millisecond)
		s.expect(time.Duration(wait)*second+tick, fmt.Sprint(wait+0.5, " deliver"))
		s.take()
	}
}

func TestWithNoHooksAToolCallInTheTranscriptEndsAnOutage(t *testing.T) {
	s := newScene(t)
	s.line(kinds.CallBegan)
	same(t, "served", s.Member(s.f).ServedAt, s.now)
}

func TestToolCallEndsTheAgentsOutage(t *testing.T) {
	s := refused(t)
	s.now = at(1)
	s.hook(kinds.CallBegan)
	s.show(busy)
	s.is(Healthy, WithinGrace)
	// It went on by itself, so it is not continued.
	s.expect(time.Minute)
}

func TestFailureOfAnotherKindStartsItsOwnCount(t *testing.T) {
	s := newScene(t)
	s.work()
	s.fail(kinds.Transient, "resets 3pm")
	s.expect(10500*time.Millisecond, "10.5 deliver")
	s.take()
	s.fail(kinds.ContextFull, "")
	same(t, "action", s.d.Action, Compact)
}

func TestFailureJustBeforeADeathIsStillMarked(t *testing.T) {
	s := newScene(t)
	s.work()
	s.Absorb([]kinds.Event{{Kind: kinds.Failed, Failure: kinds.Failure{Category: kinds.Auth}}}, nil, s.now)
	s.respawn()
	s.is(Healthy, AuthTurnFailure)
}

func TestCallThatReturnsEarnsTheNextHangAnEscape(t *testing.T) {
	s := hanging(t)
	s.Trouble.Hangs = 1
	s.hook(kinds.CallEnded)
	s.expect(900*second, "900 escape")
}

func TestFailedEmitKeepsTheOutageInView(t *testing.T) {
	s := newScene(t)
	s.Begin(nil, s.f, s.now)
	s.take()
	s.fail(kinds.Transient, "")
	same(t, "emits", s.Member(s.f).Emits, true)
}

func TestDeathJustAfterAFullContextSkipsNoRemedy(t *testing.T) {
	s := newScene(t)
	dieFull := func() {
		s.work()
		s.Absorb([]kinds.Event{{Kind: kinds.Failed, Failure: kinds.Failure{Category: kinds.ContextFull}}}, nil, s.now)
		s.respawn()
	}
	dieFull()
	same(t, "action", s.d.Action, Compact)
	s.now = s.now.Add(keyGap)
	dieFull()
	same(t, "mode", s.Run.Mode, Replace)
}

func TestEachAuthFailureRenewsItsGate(t *testing.T) {
	s := refused(t)
	s.expect(500 * second)
	s.f.Holds.Auth.Trier, s.f.Holds.Auth.TrialAt = s.Name, s.now
	s.work()
	s.fail(kinds.Auth, "")
	same(t, "the ceiling", s.pass().Due.Round(second), at(1100))
}

func TestLimitThatNamesNoResetIsAGateForItsBackOff(t *testing.T) {
	s := newScene(t)
	s.work()
	for _, wait := range []float64{10, 20} {
		s.fail(kinds.UsageLimit, "rate limit")
		s.is(Healthy, UsageLimit)
		s.expect(time.Duration(wait)*second+tick, fmt.Sprint(wait+0.5, " deliver"))
		s.take()
	}
}

func TestOtherFailedTurnsLeaveTheLadderInForce(t *testing.T) {
	for _, category := range []kinds.Category{kinds.Transient, kinds.Transport, kinds.ContextFull, kinds.Config, kinds.Conversation} {
		s := ignored(t, busy)
		s.Files.Failure = Marker{At: epoch, Category: category, RetryAt: at(3600)}
		s.expect(time.Hour, "270.5 resubmit:nothing", "300 dead-threshold")
	}
}

func TestFailedTurnThatWasCancelledIsNotContinuedAfterTheHold(t *testing.T) {
	s := refused(t)
	s.Turns.Obey(api.Order{}, s.now)
	s.f.Order, s.f.Holds = nil, Holds{Auth: Outage{LiftedAt: at(1)}}
	s.expect(time.Minute)
}
