package liveness

import (
	"testing"
	"time"

	"rouse/watcher/internal/kinds"
)

func TestLadderRowsAndTheirBoundaries(t *testing.T) {
	const e = 1e-6
	for name, c := range map[string]struct {
		files Files
		age   float64
		want  Judgement
	}{
		"at grace":                    {Files{}, 120, Judgement{Verdict: Healthy, Reason: WithinGrace}},
		"anchor ahead":                {Files{}, -50, Judgement{Verdict: Healthy, Reason: WithinGrace}},
		"past grace":                  {Files{}, 120 + e, Judgement{Verdict: Waiting, Reason: UnstickWindow}},
		"short of dead":               {Files{}, 300 - e, Judgement{Verdict: Waiting, Reason: UnstickWindow}},
		"at dead":                     {Files{}, 300, Judgement{Verdict: Respawn, Reason: DeadThreshold}},
		"short of stale":              {Files{}, 1800 - e, Judgement{Verdict: Respawn, Reason: DeadThreshold}},
		"at stale":                    {Files{}, 1800, Judgement{Verdict: Healthy, Reason: PasteTooStale}},
		"grace before a signal":       {Files{Signals: Signals{Heartbeat: at(1)}}, 120, Judgement{Verdict: Healthy, Reason: WithinGrace}},
		"stale before a signal":       {Files{Signals: Signals{Heartbeat: at(1)}}, 1800, Judgement{Verdict: Healthy, Reason: PasteTooStale}},
		"signals at the anchor":       {Files{Signals: Signals{epoch, epoch, epoch, epoch}}, 300, Judgement{Verdict: Respawn, Reason: DeadThreshold}},
		"heartbeat first":             {Files{Signals: Signals{at(e), at(2), at(3), at(4)}}, 300, Judgement{Verdict: Healthy, Reason: SignalPastPaste, Signal: Heartbeat}},
		"then the submit hook":        {Files{Signals: Signals{epoch, at(2), at(3), at(4)}}, 300, Judgement{Verdict: Healthy, Reason: SignalPastPaste, Signal: PasteReceived}},
		"then the transcript":         {Files{Signals: Signals{Transcript: at(3), ToolResults: at(4)}}, 300, Judgement{Verdict: Healthy, Reason: SignalPastPaste, Signal: Transcript}},
		"then tool results":           {Files{Signals: Signals{ToolResults: at(4)}}, 300, Judgement{Verdict: Healthy, Reason: SignalPastPaste, Signal: ToolResults}},
		"dead before resubmit-failed": {Files{Resubmitted: at(1)}, 300, Judgement{Verdict: Respawn, Reason: DeadThreshold}},
		"resubmit as old as grace":    {Files{Resubmitted: at(130), Unresponsive: at(1)}, 250, Judgement{Verdict: Waiting, Reason: ResubmitPending}},
		"resubmit older than grace":   {Files{Resubmitted: at(130)}, 250 + e, Judgement{Verdict: Respawn, Reason: ResubmitFailed}},
		"short of the window":         {Files{Unresponsive: at(121)}, 271 - e, Judgement{Verdict: Waiting, Reason: UnstickWindow}},
		"at the window":               {Files{Unresponsive: at(121)}, 271, Judgement{Verdict: Resubmit, Reason: UnstickExhausted}},
	} {
		c.files.Anchor = epoch
		got := Ladder(c.files, Excuse{}, defaults, at(c.age))
		got.Due = time.Time{}
		same(t, name, got, c.want)
	}
	for why, want := range map[Reason]Reason{"": NoPasteYet, PasteInvalid: PasteInvalid, PasteZero: PasteZero} {
		same(t, "no anchor", Ladder(Files{NoAnchor: why}, Excuse{}, defaults, epoch), Judgement{Verdict: Healthy, Reason: want})
	}
}

func TestWaitingIsDueAtWhicheverLimitComesFirst(t *testing.T) {
	same(t, "window", Ladder(Files{Anchor: epoch, Unresponsive: at(121)}, Excuse{}, defaults, at(130)).Due, at(271))
	same(t, "threshold", Ladder(Files{Anchor: epoch, Resubmitted: at(271)}, Excuse{}, defaults, at(280)).Due, at(300))
}

func TestStepKeepsTheLaddersMemory(t *testing.T) {
	marked := Files{Unresponsive: at(121), Resubmitted: at(271), Overrides: 2}
	answered := marked
	answered.Signals.Heartbeat = at(1)
	for name, c := range map[string]struct {
		before  Files
		rung    Rung
		age     float64
		verdict Verdict
		after   Files
	}{
		"the first wait stamps":    {Files{}, Rung{}, 121, Waiting, Files{Unresponsive: at(121)}},
		"a later one does not":     {Files{Unresponsive: at(121)}, Rung{}, 200, Waiting, Files{Unresponsive: at(121)}},
		"a resubmit stamps":        {Files{Unresponsive: at(121)}, Rung{Pending: true}, 271, Resubmit, Files{Unresponsive: at(121), Resubmitted: at(271)}},
		"nothing to resubmit":      {Files{Unresponsive: at(121)}, Rung{}, 271, Waiting, Files{Unresponsive: at(121)}},
		"healthy clears":           {marked, Rung{}, 1800, Healthy, Files{Overrides: 2}},
		"a signal resets":          {answered, Rung{}, 400, Healthy, Files{Signals: answered.Signals}},
		"proceed resets":           {marked, Rung{Pane: PaneBusy}, 300, Respawn, Files{FreshSpawn: at(300)}},
		"suppress counts":          {Files{Overrides: 4}, Rung{Pane: PaneIdle}, 300, Waiting, Files{Unresponsive: at(300), Overrides: 5}},
		"once for an anchor":       {Files{Overrides: 5}, Rung{Pane: PaneIdle, Counted: true}, 300, Waiting, Files{Unresponsive: at(300), Overrides: 5}},
		"escalate resets":          {Files{Overrides: 5}, Rung{Pane: PaneIdle}, 300, Respawn, Files{FreshSpawn: at(300)}},
		"idle spares no resubmit":  {marked, Rung{Pane: PaneIdle, Counted: true}, 392, Respawn, Files{FreshSpawn: at(392), Overrides: 2}},
		"retrying skips the rungs": {marked, Rung{Pane: PaneBusy, Retrying: true, Counted: true}, 392, Waiting, marked},
		"within the cooldown":      {Files{FreshSpawn: at(-1499)}, Rung{}, 300, Blocked, Files{FreshSpawn: at(-1499)}},
		"at its end":               {Files{FreshSpawn: at(-1500)}, Rung{}, 300, Respawn, Files{FreshSpawn: at(300)}},
	} {
		c.before.Anchor, c.after.Anchor = epoch, epoch
		j, after := Step(c.before, c.rung, defaults, at(c.age))
		same(t, name, j.Verdict, c.verdict)
		same(t, name, after, c.after)
	}
}

func TestFilesAloneGiveTheCooldownAndTheAuthGate(t *testing.T) {
	f := Files{Anchor: epoch, FreshSpawn: at(-1), Failure: Marker{At: at(1), Category: kinds.Auth}}
	same(t, "gate", FromFiles(f, Excuse{}, defaults, at(600)), Judgement{Verdict: Healthy, Reason: AuthTurnFailure, Due: at(601)})
	same(t, "past it", FromFiles(f, Excuse{}, defaults, at(601)), Judgement{Verdict: Blocked, Reason: DeadThreshold, Due: at(1799)})
	f.Failure.Category = kinds.Transient
	same(t, "another failure", FromFiles(f, Excuse{}, defaults, at(600)).Verdict, Blocked)
}

func TestIdleGuardSparesOnlyAPaneThatLooksWell(t *testing.T) {
	for _, pane := range []PaneState{PaneBusy, PaneBlocked, PaneTyping, PaneAbsent, PaneUnknown} {
		same(t, string(pane), IdleGuard(pane, pane != PaneBusy, 0, 5), Proceed)
	}
	for _, pane := range []PaneState{PaneIdle, PaneEmpty, PaneBusy} {
		same(t, "within budget", IdleGuard(pane, pane == PaneBusy, 4, 5), Suppress)
		same(t, "at budget", IdleGuard(pane, pane == PaneBusy, 5, 5), Escalate)
		same(t, "no budget", IdleGuard(pane, pane == PaneBusy, 1000, 0), Suppress)
	}
}

func TestPaneInOneWord(t *testing.T) {
	claimsBusy := kinds.Screen{Box: kinds.EmptyBox, Status: kinds.StatusBusy}
	for want, screen := range map[PaneState]kinds.Screen{
		PaneBlocked: asking, PaneEmpty: {Blank: true}, PaneBusy: busy, PaneUnknown: {}, PaneIdle: claimsBusy, PaneTyping: ours,
	} {
		same(t, "state", Pane{Reading: ReadOK, Screen: screen}.State(false, epoch), want)
	}
	same(t, "in a turn", Pane{Reading: ReadOK, Screen: claimsBusy}.State(true, epoch), PaneBusy)
	same(t, "just drawn", Pane{Reading: ReadOK, Screen: claimsBusy, OutputAt: at(-1)}.State(false, epoch), PaneBusy)
	same(t, "failed", Pane{Screen: idle}.State(false, epoch), PaneUnknown)
	same(t, "absent", Pane{Reading: ReadAbsent}.State(false, epoch), PaneAbsent)
}

// ignored is an agent that has shown a paste, and now shows screen.
func ignored(t *testing.T, screen kinds.Screen) *scene {
	s := newScene(t)
	s.paste(ours)
	s.pass()
	s.show(screen)
	return s
}

func TestBusyLookingAgentGetsOneResubmitThenARespawn(t *testing.T) {
	s := ignored(t, busy)
	s.expect(280*second, "270.5 resubmit:nothing")
	s.restart()
	s.expect(time.Hour, "20 dead-threshold")
	s.respawn()
	same(t, "anchor", s.Files.Anchor, time.Time{})
}

func TestIdleLookingAgentIsSparedUntilItsResubmitFails(t *testing.T) {
	s := ignored(t, idle)
	s.expect(390*second, "5 repaste", "270.5 resubmit:repaste")
	same(t, "anchor", s.Files.Anchor, epoch)
	same(t, "overrides", s.Files.Overrides, 1)
	s.expect(time.Hour, "1 resubmit-failed")
}

func TestCooldownBlocksWithAnAlertAndTheAttemptStillEnds(t *testing.T) {
	s := ignored(t, idle)
	s.Files.FreshSpawn = epoch
	s.expect(395*second, "5 repaste", "270.5 resubmit:repaste")
	s.is(Blocked, ResubmitFailed)
	s.alerts("respawn-blocked")
	s.expect(5500 * time.Millisecond)
	same(t, "landed", s.told("broken").Break.Landed, false)
}

func TestExcuseHoldsForItsOwnAnchorOnly(t *testing.T) {
	f := Files{Anchor: epoch}
	same(t, "its own", f.Age(Excuse{epoch, time.Minute}, at(100)), 40*second)
	same(t, "an older", f.Age(Excuse{at(-1), time.Minute}, at(100)), 100*second)
}

func TestAnsweredPasteKeepsItsAnchor(t *testing.T) {
	s := newScene(t)
	s.work()
	s.hook(kinds.Stopped)
	s.show(idle)
	s.f.Order.Delivery = nil
	s.expect(200 * second)
	s.is(Healthy, SignalPastPaste)
}

func TestEachUnansweredPasteToAnIdlePaneCountsOnceUntilTheGuardEscalates(t *testing.T) {
	s := newScene(t)
	for n := 1; n <= 5; n++ {
		s.Files.Anchor = s.now
		s.expect(100 * second)
		s.restart()
		s.expect(300 * second)
		s.restart()
		s.expect(second)
		same(t, "overrides", s.Files.Overrides, n)
	}
	s.Files.Anchor = s.now
	s.expect(time.Hour, "300 dead-threshold")
	same(t, "guard", s.d.Guard, Escalate)
}

func TestEnterIsStillPressedWhileTheLadderWaits(t *testing.T) {
	s := ignored(t, busy)
	s.expect(130 * second)
	s.is(Waiting, UnstickWindow)
	s.show(ours)
	s.expect(2*second, "1.5 enter")
}

func TestGuardNeverSeesAFailedResubmit(t *testing.T) {
	j, after := Step(Files{Anchor: epoch, Resubmitted: at(130)}, Rung{Pane: PaneIdle}, defaults, at(260))
	same(t, "judgement", j, Judgement{Verdict: Respawn, Reason: ResubmitFailed})
	same(t, "overrides", after.Overrides, 0)
}

func TestPaneThatRetriesARequestIsSparedForAsLongAsItDoes(t *testing.T) {
	s := ignored(t, busy)
	s.f.Pane.Retrying = "3/10"
	s.expect(10*time.Minute, "270.5 resubmit:nothing")
	s.is(Waiting, IdlePaneOverride)
	s.show(busy)
	s.is(Respawn, DeadThreshold)
}
