package liveness

import (
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

func TestPasteGoesOnlyIntoAReadyIdleEmptyBox(t *testing.T) {
	for want, pane := range map[Wait]Pane{
		WaitDialog: {Reading: ReadOK, Screen: asking},
		WaitDraft:  {Reading: ReadOK, Screen: draft},
		WaitPerson: {Reading: ReadOK, Screen: idle, Viewed: true, InputAt: epoch},
		WaitUnread: {Reading: ReadOK, Screen: idle, Unread: 1},
		WaitBusy:   {Reading: ReadOK, Screen: busy},
		WaitScreen: {Screen: idle},
	} {
		s := newScene(t)
		s.queue()
		s.f.Pane = pane
		s.expect(9 * second)
		same(t, "wait", s.d.Wait, want)
	}
	s := newScene(t)
	s.queue()
	s.show(ours)
	s.expect(time.Minute)
}

func TestWithAPersonWatchingEnterGoesOnceTheBoxShowsOurTextAlone(t *testing.T) {
	s := newScene(t)
	s.f.Pane.Viewed, s.f.Pane.InputAt = true, epoch
	s.queue()
	s.expect(10*second, "10 deliver")
	same(t, "enters", s.Turns.Pasted().Paste.Enters, 0)
	for _, screen := range []kinds.Screen{draft, asking} {
		s.show(screen)
		s.expect(time.Hour)
	}
	s.show(ours)
	s.expect(tick, "0.5 enter")
}

func TestTextLeftInTheBoxGetsEnterAloneLessAndLessOften(t *testing.T) {
	s := ignored(t, ours)
	s.expect(100*second, "2 enter", "4.5 enter", "9 enter", "17.5 enter", "34 enter", "64.5 enter", "95 enter")
}

// The next screen may be a dialog, which would take the second Enter for a yes.
func TestEnterIsNotRepeatedUntilAStalledAgentHasRunAgain(t *testing.T) {
	s := ignored(t, ours)
	s.now = s.now.Add(2900 * time.Millisecond)
	same(t, "after a stall of the host", s.pass().Action, Probe)
	s.f.Pane.Unread = 3
	s.expect(tick)
	s.f.Pane.Unread = 0
	s.expect(tick)
	s.expect(tick, "0.5 enter")
}

func TestHoldKeepsEnterAndASecondPasteBack(t *testing.T) {
	for _, screen := range []kinds.Screen{ours, idle} {
		s := ignored(t, screen)
		s.f.Holds.API = Outage{Since: epoch, Endpoint: "api"}
		s.expect(time.Hour)
	}
}

func TestPasteThatNeverShowsMovesNoAnchorAndThreeBringARespawn(t *testing.T) {
	s := newScene(t)
	s.paste(idle)
	s.expect(11*second, "5.5 repaste")
	s.told(api.TurnBroken)
	same(t, "anchor", s.Files.Anchor, time.Time{})
	s.reorder()
	s.expect(time.Minute, "0.5 deliver", "6.5 target-absent")
}

func TestPasteThatMayNotHaveBeenTypedCountsAgainstNobody(t *testing.T) {
	s := newScene(t)
	s.paste(idle)
	for range 5 {
		s.DoubtPaste()
		s.expect(5500*time.Millisecond, "5.5 repaste")
	}
	same(t, "misses", s.Run.Misses, 0)
	s.expect(11*second, "5.5 repaste")
	s.told(api.TurnBroken)
}

func TestPasteThatShowsEndsTheRunOfMisses(t *testing.T) {
	s := newScene(t)
	s.paste(idle)
	s.expect(6*second, "5.5 repaste")
	s.f.Pane.Text = kinds.LastLine("m1")
	s.pass()
	same(t, "misses", s.Run.Misses, 0)
	same(t, "anchor", s.Files.Anchor, epoch)
}

func TestPromptBackInTheBoxIsClearedAndInterrupted(t *testing.T) {
	s := newScene(t)
	s.work()
	s.show(ours)
	s.expect(1500*time.Millisecond, "1.5 clear")
	s.show(idle)
	s.f.Order = &api.Order{}
	s.pass()
	s.told(api.TurnInterrupted)
}

func TestSubmitHookWithNoLineIsARefusal(t *testing.T) {
	s := newScene(t)
	s.paste(idle)
	s.hook(kinds.Submitted)
	s.f.Order = &api.Order{}
	s.expect(5 * second)
	s.told("")
	s.expect(tick)
	s.told(api.TurnFailed)
}

func TestBareTouchCountsAsASubmitHook(t *testing.T) {
	for touched, want := range map[float64]bool{0: false, 0.1: true, 3600: false} {
		s := ignored(t, busy)
		s.Files.Signals.PasteReceived = at(touched)
		s.expect(second)
		same(t, "submitted", s.Turns.Pasted().Submitted, want)
	}
}

func TestMessageWaitsForTheOpenTurn(t *testing.T) {
	s := newScene(t)
	s.work()
	s.f.Order.Delivery = &api.Delivery{Turn: "m2", Attempt: 1}
	s.expect(10 * time.Minute)
	same(t, "wait", s.d.Wait, WaitTurn)
	s.hook(kinds.Stopped)
	s.show(idle)
	s.expect(second)
	s.line(kinds.Answered)
	s.expect(tick, "0.5 deliver")
}

func TestUnwantedTurnGetsEscapeButNeverInADialog(t *testing.T) {
	s := newScene(t)
	s.work()
	s.Turns.Obey(api.Order{Interrupt: "m1"}, s.now)
	s.show(asking)
	s.expect(time.Minute)
	s.show(busy)
	s.expect(3*second, "0.5 escape", "2.5 escape")
}

func TestWithdrawnPasteIsNotHeldAgainstTheAgent(t *testing.T) {
	s := ignored(t, ours)
	s.f.Order = &api.Order{Interrupt: "m1"}
	s.Turns.Obey(*s.f.Order, s.now)
	s.expect(second, "1 clear")
	s.show(idle)
	s.pass()
	s.told(api.TurnInterrupted)
	s.f.Pane = Pane{}
	s.expect(time.Hour)
}

func TestPasteThatCanBeNeitherSubmittedNorClearedBringsARespawn(t *testing.T) {
	s := ignored(t, ours)
	// The last turn's final line lands just after the paste.
	s.Files.Signals.Transcript = at(0.1)
	done := s.run(time.Hour)
	same(t, "tries to clear it", strings.Contains(strings.Join(done, ","), "clear"), true)
	same(t, "end", done[len(done)-1], "460 paste-stuck")
}

func TestWithNoDirectEvidenceAnUnreadPasteStillEnds(t *testing.T) {
	s := newScene(t)
	s.Config.Watcher.DirectEvidence = false
	s.paste(idle)
	s.f.Pane.Unread = 40
	s.expect(time.Hour, "460.5 paste-stuck")
}

func TestWatcherNudgesOnlyWithNoDaemon(t *testing.T) {
	s := newScene(t)
	s.work()
	s.respawn()
	s.f.Order, s.f.Emit = &api.Order{}, true
	s.expect(time.Minute)
	s.f.Order = nil
	s.expect(3500*time.Millisecond, "3.5 nudge")
}

func TestEmitWaitsBehindAMessageAndATurn(t *testing.T) {
	s := newScene(t)
	s.f.Emit = true
	s.work()
	s.f.Order = &api.Order{}
	s.expect(time.Minute)
	s.hook(kinds.Stopped)
	s.line(kinds.Answered)
	s.show(idle)
	s.expect(tick, "0.5 emit")
}

func TestNoKeyGoesWhereItCouldDoHarm(t *testing.T) {
	harms := map[string]func(*scene){
		"unread input":    func(s *scene) { s.f.Pane.Unread, s.f.Pane.OutputAt = 1, s.now },
		"a dialog":        func(s *scene) { s.f.Pane.Dialog = kinds.OtherDialog },
		"a draft":         func(s *scene) { s.show(draft) },
		"a person typing": func(s *scene) { s.f.Pane.Viewed, s.f.Pane.InputAt = true, s.now },
	}
	for name, harm := range harms {
		for _, unwanted := range []bool{false, true} {
			s := ignored(t, ours)
			s.Turns.Pasted().Unwanted = unwanted
			for range 100 {
				harm(s)
				same(t, name, s.run(second), nil)
			}
		}
	}
	s := newScene(t)
	s.work()
	s.Turns.Pasted().Unwanted, s.f.Pane.Unread = true, 1
	s.expect(second)
	s.f.Pane.Unread = 0
	s.show(idle)
	s.expect(2 * second)
	s.show(busy)
	s.hook(kinds.Stopped)
	s.expect(2 * second)
}

func TestPasteIsNotStuckWhileSomethingElseKeepsItThere(t *testing.T) {
	for name, excuse := range map[string]func(*scene){
		"a person typing": func(s *scene) { s.f.Pane.Viewed, s.f.Pane.InputAt = true, s.now },
		"a turn":          func(s *scene) { s.f.Pane.Working, s.f.Pane.Status = true, kinds.StatusBusy },
		"the cooldown":    func(s *scene) { s.Files.FreshSpawn, s.Files.Signals = epoch, Signals{} },
	} {
		s := ignored(t, ours)
		s.Files.Signals.Transcript = at(0.1)
		for range 170 {
			excuse(s)
			s.run(5 * second)
			same(t, name, s.d.Action == End, false)
		}
	}
}

func TestOverduePasteIsClearedAndItsAttemptEnds(t *testing.T) {
	s := ignored(t, ours)
	s.Files.Signals.Transcript = at(0.1)
	for s.d.Action != Clear && s.now.Before(at(450)) {
		s.run(tick)
	}
	s.show(idle)
	s.expect(5500 * time.Millisecond)
	s.told(api.TurnBroken)
}

func TestSecondPasteGoesWithoutEnterIfAPersonNowWatches(t *testing.T) {
	s := ignored(t, idle)
	s.f.Pane.Viewed = true
	s.expect(5*second, "5 repaste")
	same(t, "enters", s.Turns.Pasted().Paste.Enters, 0)
	same(t, "wait", s.d.Wait, WaitReceipt)
}

func TestResubmitAddsNothingToUnreadInput(t *testing.T) {
	s := ignored(t, idle)
	s.run(270 * second)
	s.f.Pane.Unread = 1
	s.expect(tick, "0.5 resubmit:nothing")
}

func TestPasteThatWasTakenIsNotPastedAgain(t *testing.T) {
	s := ignored(t, busy)
	s.hook(kinds.Submitted)
	s.expect(299 * second)
	s.show(kinds.Screen{Dialog: kinds.OtherDialog})
	same(t, "wait", s.pass().Wait, WaitDialog)
}

func TestNudgeNeedsAParkedTurn(t *testing.T) {
	s := newScene(t)
	s.f.Order = nil
	s.expect(time.Minute)
}

func TestAnyWorkCounts(t *testing.T) {
	s := newScene(t)
	same(t, "none", s.HasWork(Facts{}), false)
	same(t, "an emit", s.HasWork(Facts{Emit: true}), true)
	same(t, "a message", s.HasWork(Facts{Order: &api.Order{Delivery: &api.Delivery{}}}), true)
	s.Begin(nil, s.f, s.now)
	same(t, "a turn", s.HasWork(Facts{}), true)
}

func TestTurnEndsBehindADraft(t *testing.T) {
	s := newScene(t)
	s.work()
	s.show(draft)
	s.hook(kinds.Stopped)
	s.line(kinds.Answered)
	s.pass()
	s.told(api.TurnAnswered)
}

func TestAgentThatReadsNothingIsNotTakenToHaveEndedItsTurn(t *testing.T) {
	s := newScene(t)
	s.work()
	s.show(idle)
	s.f.Pane.Unread = 1
	s.expect(10 * second)
	s.f.Pane.Unread = 0
	s.expect(second)
	s.told(api.TurnReceived)
}

func TestStuckPasteIsTimedOnlyWhileItLiesThereUnexcused(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*scene)
		restarts  bool
	}{
		"a failed reading":  {func(s *scene) { s.f.Pane = Pane{} }, false},
		"a minute of those": {func(s *scene) { s.f.Pane = Pane{}; s.run(61 * second) }, true},
		"unread input":      {func(s *scene) { s.f.Pane.Screen, s.f.Pane.Unread = idle, 1 }, false},
		"an empty box":      {func(s *scene) { s.show(idle) }, true},
		"a turn":            {func(s *scene) { s.f.Pane.Working = true }, true},
		"a dialog":          {func(s *scene) { s.f.Pane.Dialog = kinds.OtherDialog }, true},
		"a draft":           {func(s *scene) { s.f.Pane.Screen, s.f.Pane.Unread = draft, 1 }, true},
		"a hold, unseen":    {func(s *scene) { s.f.Pane, s.f.Holds.API = Pane{}, Outage{Since: s.now, Endpoint: "api"} }, true},
	} {
		s := ignored(t, ours)
		s.Files.Signals.Transcript = at(0.1)
		s.run(100 * second)
		before := s.f
		c.meanwhile(s)
		s.pass()
		s.f = before
		s.run(time.Hour)
		same(t, name, s.d.Reason, PasteStuck)
		same(t, name+" starts the count over", s.now.After(at(460)), c.restarts)
	}
}

func TestTextThatIsNotOursIsNeverStuck(t *testing.T) {
	s := newScene(t)
	s.show(ours)
	s.expect(time.Hour)
	s = newScene(t)
	s.Config.Watcher.DirectEvidence = false
	s.work()
	s.show(idle)
	s.f.Pane.Unread = 1
	s.expect(time.Hour)
}

func TestEmitWaitsForAParkedTurnUnlessThatIsWithheld(t *testing.T) {
	s := newScene(t)
	s.work()
	s.respawn()
	s.f.Order, s.f.Emit = &api.Order{}, true
	s.expect(time.Minute)
	s.f.Order.Withheld = true
	s.expect(tick, "0.5 emit")
}

func TestPasteIsVerifiedByItsHookAlone(t *testing.T) {
	s := newScene(t)
	s.paste(busy)
	s.expect(second)
	same(t, "anchor", s.Files.Anchor, time.Time{})
	s.hook(kinds.Submitted)
	same(t, "anchor", s.Files.Anchor, epoch)
}

func TestAgentIsNotChargedForAnEnterThatWaitsForAReading(t *testing.T) {
	for _, seen := range []bool{false, true} {
		s := newScene(t)
		s.f.Pane.Viewed = true
		s.paste(ours)
		s.Turns.Pasted().Paste.Verified = seen
		s.f.Pane = Pane{}
		s.expect(20 * time.Minute)
		s.alerts(alert.NeedsPerson)
		s.f.Pane = Pane{Reading: ReadOK, Screen: ours}
		s.expect(tick, "0.5 enter")
		s.f.Pane = Pane{}
		s.expect(time.Hour, "270.5 resubmit:nothing", "300 dead-threshold")
	}
}

func TestTrialPasteIsNotStuckBehindADialogOrADraft(t *testing.T) {
	for _, screen := range []kinds.Screen{asking, draft} {
		s := ignored(t, screen)
		s.Config.Watcher.DirectEvidence = false
		s.f.Pane.Unread, s.f.Holds.Auth = 1, Outage{Since: epoch, Trier: s.Name, TrialAt: epoch}
		s.expect(time.Hour)
	}
}

func TestAPasteThatWasClearedAndMadeAgainIsNotTakenForWithdrawn(t *testing.T) {
	s := ignored(t, idle)
	pasted := s.Turns.Pasted()
	pasted.Paste.Cleared = true
	s.repaste(pasted, s.f)
	s.take()
	s.hook(kinds.Stopped)
	s.show(idle)
	s.pass()
	s.line(kinds.Answered)
	s.pass()
	s.told(api.TurnAnswered)
}

func TestTimeInWhichThePaneCannotBeReadMakesNoPasteStuck(t *testing.T) {
	s := ignored(t, ours)
	s.Files.Anchor, s.f.Pane.Unread = time.Time{}, 1
	s.expect(2 * second)
	s.f.Pane = Pane{}
	s.expect(10 * time.Minute)
	s.f.Pane = Pane{Reading: ReadOK, Screen: ours}
	s.expect(tick)
}
