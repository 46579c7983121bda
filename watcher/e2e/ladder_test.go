package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

// As with the defaults, the dead threshold falls between the resubmit and the
// end of its grace.
const (
	ladderGrace  = 9 * time.Second
	ladderWindow = 2 * time.Second
	ladderDead   = 17 * time.Second
)

var ladderAlone = settings{
	"direct_evidence": "off", "paste_response_grace_seconds": ladderGrace.String(), "unstick_window_seconds": ladderWindow.String(),
	"orchestrator_dead_threshold_seconds": ladderDead.String(),
	// So that the only paste after the first is the ladder's.
	"receipt_wait_seconds": "10m",
}

const touchHook = `#!/bin/sh
case $1 in
Stop) touch "$3/$2-heartbeat" ;;
UserPromptSubmit) touch "$3/$2-paste-received" ;;
esac
`

// upWithTouchHooks starts an agent from a copy of rouse whose hook only touches files.
func (s *supervised) upWithTouchHooks(agent *rig.Agent) *rig.Agent {
	s.t.Helper()
	bin := s.Mkdir("bin")
	for _, program := range []string{"rouse", "roused"} {
		s.Must(os.Link(rig.Program(program), filepath.Join(bin, program)))
	}
	s.WriteProgram(filepath.Join(bin, "rouse-hook"), touchHook)
	s.Output(s.Start(s.Command(filepath.Join(bin, "rouse"), agent.UpArgs()...))())
	return agent
}

func (s *supervised) stateFile(agent *rig.Agent, name string) string {
	return s.Home.Path(string(agent.Name) + "-" + name)
}

// anchor returns the time of the last verified paste, once there is one after since.
func (s *supervised) anchor(agent *rig.Agent, since time.Time) (at time.Time) {
	s.t.Helper()
	s.Await("the paste is verified", func() bool {
		seconds, _ := strconv.ParseFloat(strings.TrimSpace(rig.Read(s.stateFile(agent, "last-paste.ts"))), 64)
		at = time.UnixMicro(int64(seconds * 1e6))
		return at.After(since)
	})
	return at
}

// wedge sends a message that one launch shows, drops and never takes again.
func (s *supervised) wedge(agent *rig.Agent, launch int, busy bool) (api.MessageID, time.Time) {
	s.t.Helper()
	began := time.Now()
	agent.SetLaunch(launch, standin.Faults{IgnoreEnter: time.Hour})
	id := agent.Send("work")
	anchor := s.anchor(agent, began)
	agent.SetLaunch(launch, standin.Faults{IgnoreEnter: time.Hour, SwallowPastes: 100, LookBusy: busy})
	agent.Pane().Write("\x03")
	return id, anchor
}

// notEarly checks a step's least delay. How late it may be depends on the machine.
func notEarly(t *testing.T, e entry, from time.Time, want time.Duration) {
	t.Helper()
	if got := e.Time.Sub(from); got < want {
		t.Errorf("%s %s came after %v, want %v", e.Msg, e.judgement(), got, want)
	}
}

func epoch(at time.Time) string { return fmt.Sprintf("%.3f", float64(at.UnixMilli())/1000) }

// verdictAt runs `rouse verdict`.
func (s *supervised) verdictAt(agent *rig.Agent, at time.Time) string {
	s.t.Helper()
	return rig.JSON[entry](s.Rig, "verdict", "--at", epoch(at), string(agent.Name)).judgement()
}

func TestLadderRespawnsABusyLookingPaneAtTheDeadThreshold(t *testing.T) {
	s := supervise(t, ladderAlone)
	agent := s.upWithTouchHooks(s.NewStandIn("main", standin.Faults{}))
	id, anchor := s.wedge(agent, 1, true)
	equal(t, "the verdict at the end of grace", s.verdictAt(agent, anchor.Add(ladderGrace)), "healthy within-grace")
	equal(t, "the verdict at the threshold", s.verdictAt(agent, anchor.Add(2*ladderDead)), "respawn dead-threshold")

	waiting := s.awaitLogged(agent, "waiting unstick-window")
	notEarly(t, waiting, anchor, ladderGrace)
	notEarly(t, s.awaitLogged(agent, "resubmit unstick-window-exhausted"), anchor, ladderGrace+ladderWindow)
	respawn := s.awaitLogged(agent, "respawn dead-threshold")
	notEarly(t, respawn, anchor, ladderDead)
	equal(t, "the guard", respawn.Guard, "proceed")

	s.AwaitMessage(id, api.Answered)
	s.actedOn(agent, "resubmit unstick-window-exhausted", "respawn dead-threshold")
	framed(t, agent.Saw(standin.Prompted), id)
	s.explains(agent, "dead-threshold", "esc to interrupt")
}

func TestLadderRespawnsAnIdleLookingPaneOnlyOnceItsResubmitHasFailed(t *testing.T) {
	s := supervise(t, ladderAlone)
	agent := s.upWithTouchHooks(s.NewStandIn("main", standin.Faults{}))
	id, anchor := s.wedge(agent, 1, false)
	notEarly(t, s.awaitLogged(agent, "waiting unstick-window"), anchor, ladderGrace)
	resubmit := s.awaitLogged(agent, "resubmit unstick-window-exhausted")
	notEarly(t, resubmit, anchor, ladderGrace+ladderWindow)
	agent.AwaitEvents(standin.Swallowed, 1)
	equal(t, "the anchor after the resubmit", s.anchor(agent, time.Time{}), anchor)
	equal(t, "the verdict from the files", s.verdictAt(agent, resubmit.Time.Add(time.Millisecond)), "waiting resubmit-pending")

	notEarly(t, s.awaitLogged(agent, "respawn resubmit-failed"), anchor, 2*ladderGrace+ladderWindow)
	overrides := s.logged(agent.Name, "idle-pane-override")
	if len(overrides) != 1 {
		t.Fatalf("want one override, got %+v", overrides)
	}
	notEarly(t, overrides[0], anchor, ladderDead)

	s.AwaitMessage(id, api.Answered)
	s.actedOn(agent, "resubmit unstick-window-exhausted", "respawn resubmit-failed")
	equal(t, "the resubmits", len(agent.Saw(standin.Swallowed)), 1)
	framed(t, agent.Saw(standin.Prompted), id)
	timeline := s.Rouse("log")
	for _, step := range []string{"unstick-window", "verdict=resubmit", "idle-pane-override", "resubmit-failed", "started", "answered"} {
		contains(t, "the rest of rouse log", timeline, step)
		_, timeline, _ = strings.Cut(timeline, step)
	}
}

// backdate makes a marker older, as any program may.
func (s *supervised) backdate(agent *rig.Agent, marker string, by time.Duration) {
	s.t.Helper()
	s.Must(os.Chtimes(s.stateFile(agent, marker), time.Time{}, time.Now().Add(-by)))
}

func TestLadderRemembersAcrossWatcherRestarts(t *testing.T) {
	// Only the markers' ages can bring the next step on.
	s := supervise(t, ladderAlone, settings{"unstick_window_seconds": "10m", "orchestrator_dead_threshold_seconds": "20m"})
	s.Run(home.Daemon)
	watcher := s.Run(home.Watcher)
	agent := s.upWithTouchHooks(s.NewStandIn("main", standin.Faults{}))
	id, _ := s.wedge(agent, 1, false)
	s.Await("the marker is stamped", func() bool { return rig.Exists(s.stateFile(agent, "unresponsive-since")) })
	s.Kill(watcher)
	s.backdate(agent, "unresponsive-since", 15*time.Minute)
	watcher = s.Run(home.Watcher)
	agent.AwaitEvents(standin.Swallowed, 1)
	s.Kill(watcher)
	s.Run(home.Watcher)
	s.AwaitMessage(id, api.Answered)
	s.actedOn(agent, "resubmit unstick-window-exhausted", "respawn resubmit-failed")
	equal(t, "the resubmits", len(agent.Saw(standin.Swallowed)), 1)
	equal(t, "the markers left", rig.Exists(s.stateFile(agent, "unresponsive-since")) || rig.Exists(s.stateFile(agent, "resubmit-attempted")), false)
}

func TestSecondLadderRespawnWaitsForTheCooldown(t *testing.T) {
	s := supervise(t, ladderAlone, settings{"paste_response_grace_seconds": "6", "orchestrator_dead_threshold_seconds": "7"})
	agent := s.upWithTouchHooks(s.NewStandIn("main", standin.Faults{}))
	first, _ := s.wedge(agent, 1, true)
	s.AwaitMessage(first, api.Answered)

	second, _ := s.wedge(agent, 2, true)
	s.awaitVerdict(agent, "blocked-by-cooldown dead-threshold")
	s.awaitPosts("raised respawn-blocked")
	equal(t, "the verdict from the files", s.verdictAt(agent, time.Now()), "blocked-by-cooldown dead-threshold")
	s.restart(home.Watcher)
	s.awaitVerdict(agent, "blocked-by-cooldown dead-threshold")
	equal(t, "the starts within the cooldown", len(agent.Saw(standin.Started)), 2)

	s.backdate(agent, "fresh-spawn.last", time.Hour)
	s.AwaitMessage(second, api.Answered)
	framed(t, agent.Saw(standin.Prompted), first, second)
	s.oneEpisode(alert.RespawnBlocked)
}

func TestTouchOfASignalFileCallsTheLadderOff(t *testing.T) {
	s := supervise(t, settings{"direct_evidence": "off"})
	agent := s.upWithTouchHooks(s.NewStandIn("main", standin.Faults{LookBusy: true}))
	pasted := func(ago time.Duration) {
		s.Write(s.stateFile(agent, "last-paste.ts"), epoch(time.Now().Add(-ago))+"\n")
	}
	pasted(125 * time.Second)
	s.awaitLogged(agent, "waiting unstick-window")
	s.Output(s.Start(s.Command("touch", s.stateFile(agent, "heartbeat")))())
	s.awaitVerdict(agent, "healthy signal-past-paste")
	equal(t, "the marker is left", rig.Exists(s.stateFile(agent, "unresponsive-since")), false)
	pasted(10 * time.Minute)
	s.awaitSlowly("the older paste is judged", rig.Patience, func() bool {
		anchor := lastPass(s.Rig).Files.Anchor
		return !anchor.IsZero() && time.Since(anchor) >= 10*time.Minute
	})
	s.leftAlone(0, agent)
}

func TestIdleAgentIsJudgedAgainWithNoEvent(t *testing.T) {
	s := supervise(t)
	agent := s.NewStandIn("main", standin.Faults{}).Up()
	// Nothing watches this file. The first change may still meet an event of the start.
	for _, count := range []string{"1", "2"} {
		s.Write(s.stateFile(agent, "idle-override-count"), count)
		s.awaitSlowly("the count is read", rig.Patience, func() bool { return strings.Contains(s.Rouse("why"), "looked idle: "+count) })
	}
}

func TestRealAgentWithTouchForHooksIsServedAndComesBackFromAFreeze(t *testing.T) {
	s := supervise(t, ladderAlone, settings{"receipt_wait_seconds": "4", "term_grace_seconds": "0.5"})
	agent := s.upWithTouchHooks(s.NewClaude("main"))
	equal(t, "the answer", agent.Ask("[[say first]]"), "first")
	s.Freeze(agent.PID())
	id := agent.Send("[[say second]]")
	equal(t, "the answer after the freeze", s.AwaitMessage(id, api.Answered).Answer, "second")
	equal(t, "the respawns", agent.Status().Respawns, 1)
	seenOnce(t, agent.Conversation().Prompts()[1:], id)
}
