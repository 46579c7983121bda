package liveness

import (
	"maps"
	"slices"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/watcher/internal/kinds"
)

func (s *scene) alerts(want ...alert.Key) {
	s.t.Helper()
	same(s.t, "alerts", slices.Sorted(maps.Keys(s.Alerts(s.d, s.now))), want)
}

func TestGatesApplyInOrder(t *testing.T) {
	s := newScene(t)
	s.Files.Failure = Marker{At: epoch, Category: kinds.Auth}
	s.f.Holds.API = Outage{Since: epoch, Endpoint: "api"}
	s.show(kinds.Screen{Dialog: kinds.LoginDialog, LoggedOut: true})
	s.is(Healthy, AuthHold)
	s.f.Pane.Dialog = kinds.OtherDialog
	s.is(Healthy, AuthTurnFailure)
	s.Files.Failure = Marker{At: epoch, Category: kinds.UsageLimit, RetryAt: at(60)}
	s.is(Healthy, AuthExpired)
	s.f.Pane.LoggedOut = false
	s.is(Healthy, APIUnreachable)
	s.f.Holds.API.Endpoint = "another"
	s.is(Healthy, UsageLimit)
	s.Files.Failure.Category = kinds.Transient
	s.is(Healthy, NeedsPerson)
	s.show(idle)
	s.is(Healthy, NoPasteYet)
}

func TestGateHoldsPastesAndTheLadderUpToItsCeiling(t *testing.T) {
	for reason, c := range map[Reason]struct {
		cause   func(*scene)
		ceiling float64
		next    Reason
	}{
		AuthHold:        {func(s *scene) { s.show(kinds.Screen{Dialog: kinds.LoginDialog}) }, 7200, NeedsPerson},
		AuthTurnFailure: {func(s *scene) { s.Files.Failure = Marker{At: epoch, Category: kinds.Auth} }, 600, DeadThreshold},
		AuthExpired:     {func(s *scene) { s.f.Pane.LoggedOut = true }, 7200, DeadThreshold},
		APIUnreachable:  {func(s *scene) { s.f.Holds.API = Outage{Since: epoch, Endpoint: "api"} }, 43200, DeadThreshold},
		UsageLimit:      {func(s *scene) { s.Files.Failure = Marker{At: epoch, Category: kinds.UsageLimit, RetryAt: at(999)} }, 999, DeadThreshold},
	} {
		t.Run(string(reason), func(t *testing.T) {
			s := newScene(t)
			s.queue()
			c.cause(s)
			s.Files.Anchor, s.Files.Unresponsive, s.Files.Resubmitted = at(-400), at(-279), at(-129)
			s.is(Healthy, reason)
			same(t, "markers", s.Files, s.Files.unmarked())
			s.expect(590 * second)
			s.restart()
			s.now = at(c.ceiling - 0.001)
			s.Files.Anchor, s.Files.Overrides = s.now.Add(-400*second), 5
			s.is(Healthy, reason)
			s.now = at(c.ceiling)
			same(t, "past the ceiling", s.pass().Reason, c.next)
		})
	}
}

func TestDialogIsLeftAlonePastEveryLimit(t *testing.T) {
	s := ignored(t, asking)
	s.f.Process.NoTools = true
	s.expect(60 * second)
	s.alerts()
	s.expect(tick)
	s.alerts(alert.NeedsPerson)
	s.expect(13 * time.Hour)
	s.is(Healthy, NeedsPerson)
	same(t, "probes", s.probes, 0)
}

func TestLoginDialogAlertsAtOnce(t *testing.T) {
	s := newScene(t)
	s.show(kinds.Screen{Dialog: kinds.LoginDialog})
	s.expect(time.Hour)
	s.alerts(alert.AuthHold)
}

func TestPasteAgesFromGraceOnceAGateEnds(t *testing.T) {
	s := ignored(t, asking)
	s.expect(time.Hour)
	s.show(busy)
	s.expect(time.Hour, "151 resubmit:nothing", "180.5 dead-threshold")
}

func TestFailedReadingEndsNoGate(t *testing.T) {
	s := ignored(t, asking)
	s.pass()
	s.f.Pane = Pane{}
	s.expect(time.Hour)
	s.is(Healthy, NeedsPerson)
}

func TestDraftHoldsTheQueueAndAlertsAfterTenMinutes(t *testing.T) {
	s := newScene(t)
	s.show(draft)
	s.expect(time.Hour)
	s.alerts()
	s.queue()
	s.expect(600 * second)
	s.is(Healthy, NeedsPerson)
	s.alerts()
	s.expect(tick)
	s.alerts(alert.NeedsPerson)
	s.show(idle)
	s.expect(tick, "0.5 deliver")
	s.alerts()
}

func TestLoginErrorThatIsOldStartsNoGate(t *testing.T) {
	s := newScene(t)
	s.Launched(Resume, time.Time{}, s.now)
	s.f.Pane.LoggedOut = true
	s.is(Healthy, NoPasteYet)
	s.show(busy)
	s.pass()
	s.show(idle)
	s.f.Pane.LoggedOut = true
	s.is(Healthy, AuthExpired)
	s.expect(second)
	s.f.Holds.Auth.LiftedAt = s.now
	s.is(Healthy, NoPasteYet)
}

func TestOnlyAQuestionThatHoldsUpAMessageIsDismissed(t *testing.T) {
	run := func(policy string, dialog kinds.Dialog, queued bool) []string {
		s := newScene(t)
		if policy == "dismiss" {
			s.Config.Watcher.OnDialog = "dismiss"
		}
		if s.show(kinds.Screen{Dialog: dialog}); queued {
			s.queue()
		}
		return s.run(200 * second)
	}
	same(t, "a question", run("dismiss", kinds.QuestionDialog, true), []string{"120.5 dismiss"})
	same(t, "by default", run("", kinds.QuestionDialog, true), nil)
	same(t, "with no message", run("dismiss", kinds.QuestionDialog, false), nil)
	same(t, "a permission", run("dismiss", kinds.OtherDialog, true), nil)
	same(t, "a login", run("dismiss", kinds.LoginDialog, true), nil)
}

func TestActivePersonIsAGateAndCanBlockTheQueueIntoAnAlert(t *testing.T) {
	s := newScene(t)
	s.queue()
	for range 121 {
		s.f.Pane.Viewed, s.f.Pane.InputAt = true, s.now
		s.expect(5 * second)
	}
	s.is(Healthy, NeedsPerson)
	s.alerts(alert.NeedsPerson)
	same(t, "attended", s.Member(s.f).Attended, true)
	s.f.Pane.Viewed = false
	s.expect(tick, "0.5 deliver")
}

func TestDialogIsTimedFromItsOwnStart(t *testing.T) {
	s := newScene(t)
	s.show(draft)
	s.expect(10 * time.Minute)
	s.show(asking)
	s.expect(30 * second)
	s.lose(time.Hour)
	s.pass()
	s.alerts()
}

func TestAPIHoldCoversWhoeverFailedOnTransport(t *testing.T) {
	s := newScene(t)
	s.Files.Failure = Marker{At: epoch, Category: kinds.Transport}
	s.is(Healthy, NoPasteYet)
	s.f.Holds.API = Outage{Since: epoch, Endpoint: "another"}
	s.is(Healthy, APIUnreachable)
}

func TestLoginErrorOnScreenIsToldToTheHolds(t *testing.T) {
	s := newScene(t)
	s.f.Pane.LoggedOut = true
	s.pass()
	same(t, "member", s.Member(s.f), Member{Name: s.Name, LoggedOut: true, Endpoint: "api"})
	members := []Member{s.Member(s.f), {Name: "well"}}
	same(t, "alerts", Holds{}.Step(members, defaults, epoch).Alerts(members, epoch),
		Alerts{GateAlert(AuthTurnFailure): "the login has expired or is refused for worker; messages are kept"})
}

func TestQuestionIsNotDismissedUnderAPersonsHandsOrBehindUnreadInput(t *testing.T) {
	for _, cause := range []func(*scene){
		func(s *scene) { s.f.Pane.Viewed, s.f.Pane.InputAt = true, s.now },
		func(s *scene) { s.f.Pane.Unread = 1 },
	} {
		s := newScene(t)
		s.Config.Watcher.OnDialog = "dismiss"
		s.show(kinds.Screen{Dialog: kinds.QuestionDialog})
		s.queue()
		for range 40 {
			cause(s)
			s.expect(5 * second)
		}
	}
}

func TestHoldKeepsBackTheMessageOfAnAgentThatHasNotFailed(t *testing.T) {
	s := newScene(t)
	s.f.Holds.API = Outage{Since: epoch, Endpoint: "api"}
	s.queue()
	same(t, "wait", s.pass().Wait, WaitHold)
}

func TestQuestionGetsItsWholeGraceHoweverLongTheQueueWasBlockedBefore(t *testing.T) {
	s := newScene(t)
	s.Config.Watcher.OnDialog = "dismiss"
	s.queue()
	s.show(draft)
	s.expect(5 * time.Minute)
	s.show(kinds.Screen{Dialog: kinds.QuestionDialog})
	s.expect(200*second, "120.5 dismiss")
}

func TestLoginErrorIsNewOnlyAfterAFailureOrATurn(t *testing.T) {
	for name, c := range map[string]struct {
		mode  Mode
		story func(*scene)
		gated bool
	}{
		"at a first start":        {Begin, func(*scene) {}, true},
		"after an idle redraw":    {Resume, func(s *scene) { s.show(idle); s.pass() }, false},
		"under a busy status":     {Resume, func(s *scene) { s.f.Pane.Working = true; s.expect(second) }, false},
		"after a failed turn":     {Resume, func(s *scene) { s.line(kinds.Prompted); s.fail(kinds.Transient, "") }, true},
		"once it has been served": {Begin, func(s *scene) { s.now = at(1); s.line(kinds.Answered) }, false},
		"once its hold was lifted": {Begin, func(s *scene) {
			s.Gates, s.Files.Failure, s.f.Holds.Auth.LiftedAt = nil, Marker{At: epoch, Category: kinds.Auth}, at(1)
		}, false},
	} {
		s := newScene(t)
		s.Launched(c.mode, time.Time{}, s.now)
		s.f.Pane.LoggedOut = true
		s.pass()
		c.story(s)
		s.show(idle)
		s.f.Pane.LoggedOut = true
		same(t, name, s.pass().Reason == AuthExpired, c.gated)
	}
}

func TestOnlyAGateThatNoPersonHoldsIsAnOutage(t *testing.T) {
	all := []Reason{AuthHold, AuthTurnFailure, AuthExpired, APIUnreachable, UsageLimit, NeedsPerson, Frozen, WithinGrace}
	same(t, "outages", slices.DeleteFunc(all, func(r Reason) bool { return !r.IsOutage() }), []Reason{AuthTurnFailure, AuthExpired, APIUnreachable, UsageLimit})
}

func TestFreezeOutranksAGateAndAGateAHangAndAHangTheLadder(t *testing.T) {
	s := hanging(t)
	s.expect(899 * second)
	s.now, s.Files.Anchor, s.Files.Signals = at(900), at(500), s.watch.signals
	s.Files.Signals.Transcript, s.watch.signals.Transcript = epoch, epoch
	s.f.Pane.Viewed, s.f.Pane.InputAt = true, s.now
	s.is(Healthy, NeedsPerson)
	s.f.Pane.Viewed, s.Gates = false, nil
	s.is(Interrupt, TurnHung)
	s.show(asking)
	s.f.Pane.Unread = 1
	s.pass()
	s.show(draft)
	s.expect(time.Minute, "20 frozen")
}

func TestQuestionDoesNotHoldUpTheMessageThatAskedIt(t *testing.T) {
	s := newScene(t)
	s.Config.Watcher.OnDialog = "dismiss"
	s.work()
	s.show(kinds.Screen{Dialog: kinds.QuestionDialog})
	s.expect(10 * time.Minute)
	s.f.Order.Backlog = true
	s.expect(200*second, "120.5 dismiss")
}
