package e2e

import (
	"regexp"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

// activePeriod is how long a person's last key holds up delivery.
const activePeriod = 10 * time.Second

func TestDraftStaysAndTheMessageFollowsIt(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	pane, person := agent.Pane(), agent.Attach()
	const draft = "my first line\nand half of the sec"
	person.Type(rig.Bracketed("my first line\n") + "and half of the sec")
	pane.AwaitBox(draft)

	id := agent.Send("from rouse")
	r.Never("the draft changes or the message goes out", activePeriod+overOnePass, func() bool {
		// No box shows in the middle of a redraw.
		box, shown := pane.Box()
		return shown && box != draft || r.Peek(id).State != api.Queued
	})
	person.Type("ond")
	pane.AwaitBox(draft + "ond")
	person.Type("\r")

	r.AwaitMessage(id, api.Answered)
	prompts := agent.Conversation().Prompts()
	equal(t, "the person's prompt", prompts[0], draft+"ond")
	framed(t, prompts[1:], id)
}

func TestMessageNeverJoinsAShellModeBox(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	pane := agent.Pane()
	pane.Write("!")
	pane.AwaitText("for shell mode")
	id := agent.Send("touch hazard")
	r.Never("the message goes out", overOnePass, func() bool { return r.Peek(id).State != api.Queued })
	pane.Write("\x7f")
	r.AwaitMessage(id, api.Answered)
	equal(t, "the message ran as a command", rig.Exists(agent.Path("hazard")), false)
}

func TestNothingIsPastedWhileAPersonIsActive(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	pane, person := agent.Pane(), agent.Attach()
	person.Type("x")
	pane.AwaitBox("x")
	lastKey := time.Now()
	person.Type("\x7f")
	pane.AwaitBox("")

	r.AwaitMessage(agent.Send("hello"), api.Answered)
	// tmux keeps a client's activity in whole seconds.
	if waited := agent.AwaitEvents(standin.Pasted, 1)[0].At.Sub(lastKey); waited < activePeriod-time.Second {
		t.Errorf("pasted %v after the person's last key", waited)
	}
}

func TestSuggestionHoldsNothingUp(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{Suggestion: "run the tests"}).Up()
	agent.Pane().AwaitBox("run the tests")
	id := agent.Send("hello")
	r.AwaitMessage(id, api.Answered)
	framed(t, agent.Saw(standin.Prompted), id)
}

func TestDeliveryLeavesAPaneInCopyMode(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	pane := agent.Pane()
	r.Tmux("copy-mode", "-t", pane.ID)
	equal(t, "the answer", agent.Ask("two\nlines [[say seen]]"), "seen")
	equal(t, "still in copy mode", pane.Format("#{pane_in_mode}"), "1")
}

func TestPermissionDialogIsLeftToThePerson(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	pane, pid := agent.Pane(), agent.PID()
	asking := agent.Send("[[run " + rig.GuardedCommand + " approved]]")
	pane.AwaitText("Do you want to proceed?")
	waiting := agent.Send("next")
	r.Never("the dialog is answered", 2*overOnePass, func() bool {
		return rig.Exists(agent.Path("approved")) || r.Peek(asking).State.Settled() || r.Peek(waiting).State != api.Queued
	})

	agent.Attach().Type("\r")
	r.AwaitMessage(asking, api.Answered)
	r.AwaitMessage(waiting, api.Answered)
	equal(t, "the approved call ran", rig.Exists(agent.Path("approved")), true)
	equal(t, "the agent's pid", agent.PID(), pid)
}

func TestPersonInAnotherWindowHoldsNothingUp(t *testing.T) {
	s := supervise(t, settings{"person_active_seconds": "10m"})
	agent := s.NewStandIn("main", standin.Faults{}).Up()
	elsewhere := s.NewPane("cat")
	elsewhere.Attach("tmux", "attach-session", "-t", elsewhere.ID).Type("at work")
	elsewhere.AwaitText("at work")
	s.AwaitMessage(agent.Send("hello"), api.Answered)
}

func TestNoKeyReachesADialog(t *testing.T) {
	r := world(t)
	ids := map[*rig.Agent]api.MessageID{}
	for name, faults := range map[api.AgentName]standin.Faults{
		"permission":    {Dialog: standin.Permission},
		"question":      {Dialog: standin.Question},
		"login":         {Dialog: standin.Login},
		"wait-first":    {Dialog: standin.LimitWaitFirst},
		"upgrade-first": {Dialog: standin.LimitUpgradeFirst},
		"no-status":     {Dialog: standin.Permission, NoStatusFile: true},
		"after-paste":   {DialogAfterPaste: standin.Permission},
	} {
		agent := r.NewStandIn(name, standin.Faults{}).Up()
		agent.Set(faults)
		ids[agent] = agent.Send("hello")
		agent.AwaitEvents(standin.DialogOpened, 1)
	}
	r.Never("a key reaches a dialog", 2*overOnePass, func() bool {
		for agent := range ids {
			if len(agent.Saw(standin.DialogKey)) > 0 {
				return true
			}
		}
		return false
	})
	for agent := range ids {
		agent.Set(standin.Faults{})
	}
	for agent, id := range ids {
		r.AwaitMessage(id, api.Answered)
		framed(t, agent.Saw(standin.Prompted), id)
		equal(t, "starts of "+string(agent.Name), len(agent.Saw(standin.Started)), 1)
	}
}

func TestUpReturnsAtATrustDialogAndPressesNothing(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main")
	agent.Dir = t.TempDir()
	pane := agent.Up().Pane()
	pane.AwaitText("trust")
	// The rest of the screen may still be being drawn.
	choice := func() string { return regexp.MustCompile("❯.*").FindString(pane.Screen()) }
	var selected string
	r.Await("an option is selected", func() bool { selected = choice(); return selected != "" })
	pid, id := agent.PID(), agent.Send("hello")
	r.Never("the dialog or the message moves", overOnePass, func() bool {
		return choice() != selected || r.Peek(id).State != api.Queued
	})
	equal(t, "the agent's pid", agent.PID(), pid)
}

func TestPersonsEscapeInterruptsTheMessageForGood(t *testing.T) {
	t.Parallel()
	for name, directive := range map[string]string{"before the first token": "[[hold]]", "in the answer": "[[stall]]", "in a tool call": longCall} {
		t.Run(name, func(t *testing.T) {
			r := world(t)
			agent := r.NewClaude("main").Up()
			stopped := agent.Send("stop me "+directive, "--wait", "received")
			r.AwaitRequest("stop me")
			switch directive {
			case longCall:
				awaitCall(r, agent.Path("call.pid"))
			case "[[stall]]":
				agent.Pane().AwaitText("↓ ")
			}
			agent.Attach().Type("\x1b")
			r.AwaitMessage(stopped, api.Interrupted)

			next := agent.Send("next")
			r.AwaitMessage(next, api.Answered)
			framed(t, asked(r), stopped, next)
		})
	}
}

// asked returns the newest prompt of each request to the model.
func asked(r *rig.Rig) (prompts []string) {
	for _, request := range r.Model.Requests() {
		prompts = append(prompts, request.Messages.Prompt())
	}
	return prompts
}

func TestAgentThatAPersonQuitsStaysStopped(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string][]string{"exit": {"/exit", "Enter"}, "Ctrl-D": {"C-d", "C-d"}} {
		t.Run(name, func(t *testing.T) {
			r := world(t)
			agent := r.NewClaude("main").Up()
			before := agent.Send("before")
			r.AwaitMessage(before, api.Answered)
			pane, pid := agent.Pane(), agent.PID()
			pane.AwaitText("for shortcuts")
			insist(r, "the agent has quit", func() {
				for _, key := range keys {
					// The pane may be gone by now.
					r.TryTmux("send-keys", "-t", pane.ID, key)
				}
			}, func() bool { return !rig.Alive(pid) })
			r.Await("the agent is stopped", func() bool { return agent.Status().State == "stopped" })

			kept := agent.Send("kept")
			r.Never("the agent comes back", overOnePass, func() bool { return rig.Alive(agent.Status().PID) })
			agent.Up()
			r.AwaitMessage(kept, api.Answered)
			framed(t, agent.Conversation().Prompts(), before, kept)
		})
	}
}

func TestRespawnFollowsClearAndResumeToTheirSessions(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	forgotten := r.AwaitMessage(agent.Send("forgotten"), api.Answered).ID
	pane, old := agent.Pane(), agent.Status().Session
	pane.AwaitText("for shortcuts")
	pane.Submit("/clear")
	r.Await("status shows a new session", func() bool { return agent.Status().Session != old })
	remembered := agent.Send("remembered")
	r.AwaitMessage(remembered, api.Answered)
	cleared := agent.Status().Session

	agent.Kill()
	framed(t, agent.Conversation().Prompts(), remembered)
	equal(t, "the session", agent.Status().Session, cleared)

	// Asking leaves no turn open.
	agent.Ask("last words")
	pane.AwaitText("for shortcuts")
	pane.Submit("/resume " + old)
	r.Await("the state file names the old session", func() bool { return rig.Read(r.Home.Path("main-session-id")) == old+"\n" })
	agent.Kill()
	framed(t, agent.Conversation().Prompts(), forgotten)
}
