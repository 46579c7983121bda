package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestFrozenAgentIsBackAtWorkUnderTheDefaults(t *testing.T) {
	s := superviseAhead(t)
	agent := s.NewClaude("main").Up()
	first := agent.Send("before", "--wait", "received")
	s.AwaitMessage(first, api.Answered)
	// An answer is known before it is drawn.
	agent.Pane().AwaitText("● done")
	agent.Pane().AwaitText("for shortcuts")
	before := agent.Status()
	s.Freeze(before.PID)
	id := agent.Send("[[say thawed]]")
	s.awaitVerdict(agent, "waiting frozen")
	s.explains(agent, "waiting (frozen)", "unread")
	t.Parallel()

	// On a starved host the limit is the grace period.
	s.awaitSlowly("the message is settled", 2*time.Minute+rig.Patience, func() bool { return s.Peek(id).State.Settled() })
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "thawed")
	s.actedOn(agent, "respawn frozen")
	s.explains(agent, "respawn (frozen)", fmt.Sprintf("process %d was alive", before.PID), "● done")
	contains(t, "rouse log", s.Rouse("log"), "reason=frozen verdict=respawn")
	contains(t, "the facts in the record", string(s.awaitLogged(agent, "respawn frozen").Facts), `"unread":`)
	equal(t, "the frozen process lives", rig.Alive(before.PID), false)
	equal(t, "the session", agent.Status().Session, before.Session)
	framed(t, agent.Conversation().Prompts(), first, id)
}

func TestAgentFrozenInATurnIsRespawnedAndContinued(t *testing.T) {
	s := supervise(t, impatient, neverHung)
	agent := s.NewClaude("main").Up()
	id := agent.Send("[[stall]]", "--wait", "received")
	s.Freeze(agent.PID())
	s.AwaitMessage(id, api.Answered)
	s.actedOn(agent, "respawn frozen")
	framed(t, agent.Conversation().Prompts(), id, id+".1")
}

func TestOnlyTheDeafOneOfTwoIdleAgentsIsRespawned(t *testing.T) {
	s := supervise(t, impatient)
	well, deaf := s.NewStandIn("well", standin.Faults{}).Up(), s.NewStandIn("deaf", standin.Faults{}).Up()
	deaf.SetLaunch(1, standin.Faults{Frozen: true})
	toWell, toDeaf := well.Send("hello"), deaf.Send("hello")
	s.AwaitMessage(toWell, api.Answered)
	s.AwaitMessage(toDeaf, api.Answered)
	s.actedOn(deaf, "respawn frozen")
	s.leftAlone(0, well)
	framed(t, deaf.Saw(standin.Prompted), toDeaf)
	none(t, "overlapping processes", deaf.Saw(standin.Overlapped))
}

func TestAgentThatThawsInTimeKeepsItsProcess(t *testing.T) {
	s := supervise(t, settings{"frozen_seconds": "10m"})
	agent := s.NewClaude("main").Up()
	thaw := s.Freeze(agent.PID())
	first, second := agent.Send("one"), agent.Send("two")
	s.awaitVerdict(agent, "waiting frozen")
	thaw()
	s.AwaitMessage(second, api.Answered)
	s.leftAlone(0, agent)
	framed(t, agent.Conversation().Prompts(), first, second)
}

func TestStalledStreamGetsOneEscapeAndGoesOn(t *testing.T) {
	for where, stalled := range map[string]model.Reply{
		"before the first token": {Hold: model.Never},
		"in the answer":          {Text: "half an", Pause: model.Never},
	} {
		t.Run(where, func(t *testing.T) {
			s := supervise(t, impatient)
			agent := s.NewClaude("main").Up()
			first := s.AwaitMessage(agent.Send("first"), api.Answered).ID
			s.Model.Use(func(request model.Request) model.Reply {
				if request.Seq == 1 {
					return stalled
				}
				return model.Default(request)
			})
			id := agent.Send("[[say finished]]")
			equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "finished")
			s.actedOn(agent, "interrupt turn-hung")
			seenOnce(t, agent.Surviving().Prompts(), first, id)
		})
	}
}

// Claude Code forgets a first prompt that Escape takes back, but its file does not.
func TestFirstPromptOfASessionThatHangsSurvivesOnce(t *testing.T) {
	s := supervise(t, impatient)
	agent := s.NewClaude("main").Up()
	id := agent.Send("[[hold]] [[say finished]]")
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "finished")
	seenOnce(t, agent.Surviving().Prompts(), id)
}

func TestEndlessSpinnerIsRespawnedOnlyIfEscapeFails(t *testing.T) {
	for name, test := range map[string]struct {
		faults standin.Faults
		frames []string
	}{
		"Escape is ignored": {standin.Faults{Spin: true, IgnoreEscape: true}, []string{"", ".1"}},
		"it spins again":    {standin.Faults{Spin: true}, []string{"", ".1", ".2"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := supervise(t, impatient)
			agent := s.NewStandIn("main", standin.Faults{})
			agent.SetLaunch(1, test.faults)
			id := agent.Up().Send("work")
			s.AwaitMessage(id, api.Answered)
			s.actedOn(agent, "interrupt turn-hung", "respawn turn-hung")
			equal(t, "the Escapes", len(agent.Saw(standin.Escaped)), 1)
			var want []api.MessageID
			for _, suffix := range test.frames {
				want = append(want, id+api.MessageID(suffix))
			}
			framed(t, agent.Saw(standin.Prompted), want...)
		})
	}
}

func TestAgentsComeBackWhenTheirTerminalsGo(t *testing.T) {
	for _, command := range []string{"kill-window", "kill-session", "kill-server"} {
		t.Run(command, func(t *testing.T) {
			s := supervise(t, settings{"term_grace_seconds": "0.5"})
			// One dies with its terminal, and the other lives on without it.
			plain, stubborn := s.NewStandIn("plain", standin.Faults{}).Up(), s.NewStandIn("stubborn", standin.Faults{IgnoreSignals: true}).Up()
			agents := []*rig.Agent{plain, stubborn}
			ids := []api.MessageID{plain.Send("[[stall]]", "--wait", "received"), stubborn.Send("[[stall]]", "--wait", "received")}
			switch command {
			case "kill-window":
				s.Tmux(command, "-t", stubborn.Pane().ID, ";", command, "-t", plain.Pane().ID)
			case "kill-session":
				s.Tmux(command, "-t", plain.Pane().ID)
			default:
				s.Tmux(command)
			}
			for i, agent := range agents {
				s.AwaitMessage(ids[i], api.Answered)
				framed(t, agent.Saw(standin.Prompted), ids[i], ids[i]+".1")
				none(t, "overlapping processes", agent.Saw(standin.Overlapped))
				equal(t, "the respawns", agent.Status().Respawns, 1)
			}
			s.actedOn(stubborn, "respawn target-absent")
		})
	}
}

func TestPastesThatNeverShowBringARespawn(t *testing.T) {
	s := supervise(t, settings{"receipt_wait_seconds": "4"})
	agent := s.NewStandIn("main", standin.Faults{})
	agent.SetLaunch(1, standin.Faults{SwallowPastes: 100})
	id := agent.Up().Send("hello")
	s.AwaitMessage(id, api.Answered)
	s.actedOn(agent, "respawn target-absent")
	equal(t, "the pastes that vanished", len(agent.Saw(standin.Swallowed)), 3)
	framed(t, agent.Saw(standin.Prompted), id)
}

func TestMessageThatNoPasteDeliversFailsAfterThreeAttempts(t *testing.T) {
	s := supervise(t, settings{"receipt_wait_seconds": "1"})
	agent := s.NewStandIn("main", standin.Faults{SwallowPastes: 100}).Up()
	equal(t, "the attempts", s.AwaitMessage(agent.Send("hello"), api.Failed).Attempts, 3)
	s.awaitPosts("raised message-failed")
}

func TestTimeThatTheWatcherWasStoppedIsChargedToNoAgent(t *testing.T) {
	// What the agents are charged before and after the stop must stay well short of it.
	const limit = 24 * time.Second
	s := supervise(t, settings{
		"frozen_seconds": limit.String(), "turn_hung_seconds": limit.String(), "paste_response_grace_seconds": "20",
		"unstick_window_seconds": "3", "orchestrator_dead_threshold_seconds": limit.String(),
	})
	// With no supervisor, which would replace it.
	watcher := s.Run(home.Watcher)
	deaf, spinning := s.NewStandIn("deaf", standin.Faults{}).Up(), s.NewStandIn("spinning", standin.Faults{Spin: true}).Up()
	slow := s.NewStandIn("slow", standin.Faults{IgnoreEnter: time.Hour}).Up()
	deaf.Set(standin.Faults{Frozen: true})
	agents, ids := []*rig.Agent{deaf, spinning, slow}, []api.MessageID{deaf.Send("work"), spinning.Send("work"), slow.Send("work")}
	s.awaitLogged(deaf, "waiting frozen")
	spinning.AwaitEvents(standin.Prompted, 1)
	slow.AwaitEvents(standin.EnterIgnored, 1)

	s.Must(syscall.Kill(watcher, syscall.SIGSTOP))
	s.Never("the stopped watcher is ended", limit+time.Second, func() bool { return !rig.Alive(watcher) })
	s.Must(syscall.Kill(watcher, syscall.SIGCONT))
	s.Await("the watcher logs its stall", func() bool { return len(s.logged("", "the watcher stalled")) > 0 })
	s.leftAlone(time.Second, agents...)

	for _, agent := range agents {
		agent.Set(standin.Faults{})
	}
	for i, agent := range agents {
		s.AwaitMessage(ids[i], api.Answered)
		framed(t, agent.Saw(standin.Prompted), ids[i])
	}
	s.leftAlone(0, agents...)
}
