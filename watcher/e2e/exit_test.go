package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestKilledAgentResumesItsSessionInItsPane(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	before := agent.Status()
	// With no prompt yet there is no transcript to resume.
	agent.Kill()
	first := agent.Send("first")
	r.AwaitMessage(first, api.Answered)
	agent.Kill()
	framed(t, agent.Conversation().Prompts(), first)

	after := agent.Status()
	equal(t, "session", after.Session, before.Session)
	equal(t, "pane", after.Pane, before.Pane)
	equal(t, "respawns", after.Respawns, 2)
}

func TestTurnKilledInItsAnswerIsContinuedNotRepeated(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	id := agent.Send("[[stall]] [[say the whole answer]]", "--wait", "received")
	agent.Kill()
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "the whole answer")
	prompts := agent.Surviving().Prompts()
	framed(t, prompts, id, id+".1")
	contains(t, "the continuation", prompts[len(prompts)-1], model.Continuation)
}

func TestKillEndsTheRunningCallAndNamesItButSparesOlderJobs(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	agent.Ask("[[run setsid sleep 600 > /dev/null 2>&1 & echo $! > job.pid; sleep 0.2]]")
	job := awaitCall(r, agent.Path("job.pid"))
	id := agent.Send(longCall)
	call := awaitCall(r, agent.Path("call.pid"))
	agent.Kill()

	message := r.AwaitMessage(id, api.Answered)
	equal(t, "the cut call runs", rig.Alive(call), false)
	equal(t, "the older job runs", rig.Alive(job), true)
	contains(t, "rouse log", r.Rouse("log"), "left a background job running")
	equal(t, "the call's pid", awaitCall(r, agent.Path("call.pid")), call)
	contains(t, "the last prompt", r.AwaitRequest("outcome is unknown").Messages.Prompt(), "exec sleep 600")
	if len(message.Calls) != 1 || message.Calls[0].State != api.CallInterrupted {
		t.Errorf("want one interrupted call, got %+v", message.Calls)
	}
}

// The call itself kills the agent. Whether the transcript holds it by then is a race.
func TestCallThatTookEffectJustBeforeAKillIsNotRunAgain(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	for calls := 1; calls <= 4; calls++ {
		agent.Ask("[[run true]]")
		pid := agent.PID()
		agent.Ask("[[run echo >> calls; kill -9 " + strconv.Itoa(pid) + "]]")
		equal(t, "the killed agent runs", rig.Alive(pid), false)
		equal(t, "effects", len(rig.Read(agent.Path("calls"))), calls)
	}
}

func TestCallThatOnlyTheHooksSawIsNotRunAgain(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{})
	agent.SetLaunch(1, standin.Faults{NoTranscript: true})
	id := agent.Up().Send("[[run echo once >> calls]] " + longCall)
	awaitCall(r, agent.Path("call.pid"))
	agent.Kill()

	r.AwaitMessage(id, api.Answered)
	equal(t, "calls begun", len(agent.Saw(standin.Called)), 2)
	equal(t, "the effect", rig.Read(agent.Path("calls")), "once\n")
	framed(t, agent.Transcript().Prompts(), id)
}

func TestMessageFailsAfterThreeContinuationsAndTheQueueMovesOn(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{Spin: true}).Up()
	agent.SetLaunch(5, standin.Faults{})
	doomed, next := agent.Send("doomed"), agent.Send("next")
	for attempt := 1; attempt <= 4; attempt++ {
		agent.AwaitEvents(standin.Prompted, attempt)
		agent.Kill()
	}
	r.AwaitMessage(doomed, api.Failed)
	r.AwaitMessage(next, api.Answered)
	framed(t, agent.Saw(standin.Prompted), doomed, doomed+".1", doomed+".2", doomed+".3", next)
}

func TestRestartingRouseInATurnDisturbsNothing(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	pid, release := agent.PID(), holdTurn(r, "long")
	id := agent.Send("long [[say finished]]", "--wait", "received")
	for _, program := range []home.Program{home.Daemon, home.Watcher, home.Daemon} {
		r.Kill(r.PID(program))
		r.PID(program)
	}
	release()
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "finished")
	equal(t, "requests", len(r.Model.Requests()), 1)
	equal(t, "the agent's pid", agent.PID(), pid)
}

func TestAnswerGivenWhileRouseWasDownIsKept(t *testing.T) {
	r := world(t)
	daemon, watcher := r.Run(home.Daemon), r.Run(home.Watcher)
	agent := r.NewClaude("main").Up()
	status, release := agent.Status(), holdTurn(r, "long")
	id := agent.Send("long [[say unseen]]", "--wait", "received")
	r.Kill(watcher)
	r.Kill(daemon)
	release()
	r.Await("the answer is on disk", func() bool { return strings.Contains(rig.Read(r.TranscriptPath(status.Session)), "turn_duration") })
	r.Kill(status.PID)

	r.Run(home.Watcher)
	r.Run(home.Daemon)
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "unseen")
	framed(t, agent.Conversation().Prompts(), id)
}

func TestWatcherAloneRespawnsAndNudgesOnce(t *testing.T) {
	r := world(t)
	daemon := r.Run(home.Daemon)
	r.Run(home.Watcher)
	agent := r.NewClaude("main").Up()
	id := agent.Send("[[stall]] [[say nudged]]", "--wait", "received")
	r.Kill(daemon)
	agent.Kill()
	r.AwaitRequest(model.Continuation)

	r.Run(home.Daemon)
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "nudged")
	framed(t, agent.Conversation().Prompts(), id, id+".1")
}

func TestRespawnEndsNoCallOfAnotherAgent(t *testing.T) {
	r := world(t)
	dying, other := r.NewStandIn("dying", standin.Faults{}).Up(), r.NewStandIn("other", standin.Faults{}).Up()
	id := dying.Send(longCall)
	cut := awaitCall(r, dying.Path("call.pid"))
	// It is the younger call, so it cannot pass for an older background job.
	other.Send(longCall)
	spared := awaitCall(r, other.Path("call.pid"))
	dying.Kill()

	r.AwaitMessage(id, api.Answered)
	equal(t, "the cut call runs", rig.Alive(cut), false)
	equal(t, "the other agent's call runs", rig.Alive(spared), true)
}

func TestAgentComesBackAfterItsTmuxServerIsKilled(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	id := agent.Send("[[stall]]", "--wait", "received")
	server, err := strconv.Atoi(agent.Pane().Format("#{pid}"))
	r.Must(err)
	r.Kill(server)
	r.AwaitMessage(id, api.Answered)
	framed(t, agent.Conversation().Prompts(), id, id+".1")
}

func TestAgentThatIgnoresSignalsIsGoneBeforeTheNextStarts(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{IgnoreSignals: true}).Up()
	for launch := 2; launch <= 6; launch++ {
		agent.Ask("hello")
		if launch%2 == 0 {
			r.Rouse("down")
			agent.Up()
		} else {
			r.Tmux("kill-pane", "-t", agent.Pane().ID)
		}
		agent.AwaitEvents(standin.Ready, launch)
	}
	equal(t, "TERM came first", slices.Contains(agent.Saw(standin.Signalled), "SIGTERM"), true)
	none(t, "starts beside the old process", agent.Control.Events(standin.Overlapped))
	equal(t, "starts", agent.Saw(standin.Started), []string{"fresh", "resume", "resume", "resume", "resume", "resume"})
}

func TestSessionThatCannotResumeIsReplacedAcrossAWatcherRestart(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	agent.Ask("hello")
	old := agent.Status().Session
	agent.Set(standin.Faults{FailResume: true, StartDelay: 6 * time.Second})
	agent.Kill()
	id := agent.Send("still owed")
	agent.AwaitEvents(standin.Exited, 2)
	r.Kill(r.PID(home.Watcher))

	r.AwaitMessage(id, api.Answered)
	equal(t, "starts", agent.Saw(standin.Started), []string{"fresh", "resume", "resume", "resume", "fresh"})
	starts, exits := agent.Control.Events(standin.Started), agent.Control.Events(standin.Exited)
	if second, third := starts[3].At.Sub(exits[1].At), starts[4].At.Sub(exits[2].At); second < time.Second || third < 2*time.Second {
		t.Errorf("the back-off was %v and then %v", second, third)
	}
	r.Await("an alert says how to get the old session back", func() bool { return strings.Contains(r.Rouse("alert", "list", "--all", "--json"), "--session "+old) })
	equal(t, "the session is new", agent.Status().Session != old, true)
	equal(t, "the agent is told of its old session", slices.ContainsFunc(agent.Transcript().Prompts(), func(prompt string) bool {
		return strings.Contains(prompt, old)
	}), true)
}

func TestSessionThatAnotherProgramNamesIsTheOneResumed(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	agent.Ask("hello")
	wanted := agent.Status().Session
	agent.Pane().Submit("/clear")
	r.Await("status shows a new session", func() bool { return agent.Status().Session != wanted })
	agent.Ask("in another session")
	r.Write(r.Home.Path("main-session-id"), wanted+"\n")
	agent.Kill()
	equal(t, "the session", agent.AwaitEvents(standin.Ready, 2)[1].Session, wanted)
}
