package liveness

import (
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

func TestPasteGoesOnlyIntoAReadyIdleEmptyBox(t *testing.T) {
	for want, pane := range map[Wait]Pane{
		WaitDialog: {Reading: ReadOK, Screen: asking},
		WaitDraft:  {Reading: ReadOK, Screen: draft},
		WaitPerson: {Reading: ReadOK, Screen: idle, Viewed: true, InputAt: epoch},
		WaitUnread: {Reading: ReadOK, Screen: idle, Unread: 1},
		WaitTurn:   {Reading: ReadOK, Screen: busy},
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
	s.expect(100*second, "1 enter", "3.5 enter", "8 enter", "16.5 enter", "33 enter", "63.5 enter", "94 enter")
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
	s.show(idle)
	s.expect(tick, "0.5 emit")
}
