package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/proc"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
)

func TestCodexAsksOnceForTrustAndNothingAnswersForThePerson(t *testing.T) {
	r := world(t)
	first := r.NewCodex("first")
	contains(t, "rouse up", r.Rouse(first.UpArgs()...), "a dialog is open")
	id := first.Send("[[say hello]]")
	r.Never("the dialog is answered", 3*time.Second, func() bool { return !strings.Contains(first.Pane().Screen(), "Hooks need review") })
	first.AnswerHooks(rig.TrustHooks)
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "hello")

	second := r.NewCodex("second")
	contains(t, "rouse up", r.Rouse(second.UpArgs()...), "is ready")
	second.Ask("hello")
	r.Await("its hooks have fired", func() bool { return rig.Exists(r.Home.Path("second-heartbeat")) })
}

func TestCodexIsFollowedToANewSessionWithHooksAndWithout(t *testing.T) {
	for name, choice := range map[string]string{"trusted": rig.TrustHooks, "skipped": rig.SkipHooks} {
		t.Run(name, func(t *testing.T) {
			r := world(t)
			agent := r.NewCodex("main").Up().AnswerHooks(choice)
			agent.Ask("one")
			old := agent.Status().Session
			agent.Pane().Submit("/new")
			r.Await("the new session is shown", func() bool { return !strings.Contains(agent.Pane().Screen(), "[end rouse") })
			id := agent.Send("two [[stall]]", "--wait", "received")
			if now := agent.Status().Session; now == old || old == "" {
				t.Fatalf("the session was %q, and is %q after /new", old, now)
			}
			pid := agent.Kill()
			if choice == rig.SkipHooks {
				r.Await("it is started again", func() bool { return agent.PID() != pid })
				agent.AnswerHooks(choice)
			}
			r.AwaitMessage(id, api.Answered)
			framed(t, agent.Conversation().Prompts(), id, id+".1")
		})
	}
}

func TestCodexIsToldOfAScriptThatWasCutWithItsPane(t *testing.T) {
	r := world(t)
	agent := r.NewCodex("main").UpTrusted()
	id := agent.Send(`[[tool exec "await tools.exec_command({cmd: 'echo $$ >> pids; exec sleep 600', yield_time_ms: 30000})"]]`)
	r.Await("the command runs", func() bool { return strings.HasSuffix(rig.Read(agent.Path("pids")), "\n") })
	r.Tmux("kill-pane", "-t", agent.Pane().ID)
	r.AwaitMessage(id, api.Answered)
	contains(t, "the continuation", r.AwaitRequest("cut short").Messages.Prompt(), "This Bash call was interrupted")
	var pid int
	_, err := fmt.Sscanf(rig.Read(agent.Path("pids")), "%d\n", &pid)
	r.Must(err)
	equal(t, "the runs of the command", rig.Read(agent.Path("pids")), fmt.Sprintln(pid))
	equal(t, "whether it still runs", rig.Alive(pid), false)
}

func TestCodexLeavesThePersonTheirDraftEscapeAndQuit(t *testing.T) {
	r := world(t)
	agent := r.NewCodex("main").UpTrusted()
	pane := agent.Pane()
	id := agent.Send("[[stall]]", "--wait", "received")
	r.Rouse("interrupt")
	r.AwaitMessage(id, api.Interrupted)

	pane.Write(rig.Bracketed("half a thought"))
	pane.AwaitText("› half a thought")
	id = agent.Send("after the draft")
	r.Await("the message waits", func() bool { return strings.Contains(r.Rouse("why"), "draft") })
	pane.Write("\r")
	r.AwaitMessage(id, api.Answered)
	equal(t, "the draft as sent", r.AwaitRequest("half a thought").Messages.Prompt(), "half a thought")

	tooLong := agent.Send(strings.Repeat("x", api.MaxMessageBytes))
	contains(t, "the reason", r.AwaitMessage(tooLong, api.Failed).Reason, "longer than Codex allows")

	pane.Submit("/quit")
	r.Await("it stays stopped", func() bool { return agent.Status().State == "stopped" })
}

func TestCodexGoesOnAfterAnOutage(t *testing.T) {
	r := world(t)
	r.Configure("monitor: {watcher: {retry_backoff_seconds: 0.2, api_hold: {probe_seconds: 0.2}}}")
	agent := r.NewCodex(api.DefaultAgent).UpTrusted()
	r.Model.Stop()
	id := agent.Send("[[say back]]")
	r.Await("it is held", func() bool { return agent.Status().Reason == "api-unreachable" })
	r.Must(r.Model.Resume())
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "back")
	equal(t, "the answer after an overload", agent.Ask("[[fail 529]] [[say again]]"), "again")
	agent.Send("[[fail 401]]")
	r.Await("the login is blamed", func() bool { return agent.Status().Reason == "auth-turn-failure" })
	equal(t, "respawns", agent.Status().Respawns, 0)
}

func TestCodexDelegatesWithLeaveToAChildWithItsPresentPermissions(t *testing.T) {
	r := world(t)
	agent := r.NewCodex("main")
	agent.Args = []string{"-c", `default_permissions=":read-only"`}
	agent.UpTrusted()
	id := agent.Send(`[[tool ` + api.DelegateTool + ` {"prompt":"the errand"}]]`)
	agent.Pane().AwaitText(`run tool "delegate"?`)
	r.Await("it needs a person", func() bool { return agent.Status().State == "blocked" })
	insist(r, "the call is allowed", func() { agent.Pane().Write("\r") }, func() bool { return r.Peek(id).State.Settled() })
	r.AwaitMessage(id, api.Answered)
	parent := agent.Status().Session
	r.Await("the parent is given the result", func() bool {
		requests := r.Model.Requests()
		last := requests[len(requests)-1]
		return last.Session == parent && !strings.Contains(last.Messages.Prompt(), "[[tool")
	})
	for _, request := range r.Model.Requests() {
		equal(t, "whether the model is told of a read-only sandbox", request.Messages.Mentions("`sandbox_mode` is `read-only`"), true)
	}
}

func TestCodexTakesEachShapeOfPasteWhileAPersonWatches(t *testing.T) {
	r := world(t)
	r.Configure("monitor: {watcher: {person_active_seconds: 0.1}}")
	agent := r.NewCodex("main").UpTrusted()
	agent.Attach()
	for _, size := range [][]string{{"120", "40"}, {"40", "14"}} {
		r.Tmux("resize-window", "-t", agent.Pane().ID, "-x", size[0], "-y", size[1])
		for _, text := range []string{"short 日本語\tone", strings.Repeat("tall\n", 100) + "end", strings.Repeat("folded é\t", 300) + "end"} {
			id := agent.Send(text + " [[run sleep 0.3]]")
			equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "done")
			contains(t, "the prompt", r.AwaitRequest(string(id)).Messages.Prompt(), text)
		}
	}
}

func TestCodexIsRecoveredFromAFreezeAHangAndAFullContext(t *testing.T) {
	r := world(t)
	r.Configure("monitor: {watcher: {frozen_seconds: 8, turn_hung_seconds: 8, paste_response_grace_seconds: 8}}")
	agent := r.NewCodex("main").UpTrusted()
	equal(t, "the answer after a hang", agent.Ask("[[stall]] [[say one]]"), "one")

	family, err := proc.Family(agent.PID())
	r.Must(err)
	r.Freeze(family[slices.IndexFunc(family, func(p proc.Process) bool { return p.Command == "codex" })].PID)
	equal(t, "the answer after a freeze", agent.Ask("[[say two]]"), "two")

	session := agent.Status().Session
	agent.Ask("[[fail 400]]")
	agent.Pane().AwaitText("Context compacted")
	equal(t, "the session", agent.Status().Session, session)
}

func TestCodexIsMeteredRespawnedAndCompactedOnRequest(t *testing.T) {
	r := world(t)
	agent := r.NewCodex("main").UpTrusted()
	r.Rouse("respawn", "main")
	agent.Ask("hello")
	r.Await("the tokens of its one response are counted", func() bool {
		type status struct {
			Agents []struct{ Tokens struct{ Input, Output int } }
		}
		tokens := rig.JSON[status](r, "status").Agents[0].Tokens
		return tokens.Input == 10 && tokens.Output == 2
	})
	r.Rouse("send", "--wait", "answered", "--command", "/compact")
	agent.Pane().AwaitText("Context compacted")
	contains(t, "the refusal", r.Try("send", "--wait", "answered", "--command", "/new").Stderr, "only /compact")
	equal(t, "the next answer", agent.Ask("[[say still here]]"), "still here")
}

func TestCodexAttachesASkillForAPersonButNotForAMessage(t *testing.T) {
	r := world(t)
	agent := r.NewCodex("main")
	writeSecrets(r, agent.Dir)
	agent.UpTrusted().Ask("sent $classified")
	equal(t, "whether the message attached it", r.AwaitRequest("sent").Messages.Mentions(secret), false)
	agent.Pane().Submit("typed $classified here")
	r.AwaitRequest(secret)
}

func TestCodexThatWantsALoginIsHeld(t *testing.T) {
	r := world(t)
	agent := r.NewCodex("main")
	r.Write(r.CodexPath("config.toml"), rig.Read(r.CodexPath("config.toml"))+"requires_openai_auth = true\n")
	equal(t, "the reason", agent.Up().Status().Reason, "auth-hold")
}

func TestCodexIsReadInTheShadedBoxOfATerminalWithKnownColours(t *testing.T) {
	r := world(t)
	// With a style, even tmux 3.3 tells a program its background colour.
	r.Write(r.Path("home", ".tmux.conf"), "set -g window-style fg=#eeeeee,bg=#101010\n")
	agent := r.NewCodex("main").UpTrusted()
	equal(t, "the answer", agent.Ask("one\n\ntwo"), "done")
	pane := agent.Pane()
	equal(t, "whether the box has rules", strings.Contains(pane.Screen(), "────"), false)

	pane.Write(rig.Bracketed("half a\n\ndraft"))
	pane.AwaitText("draft")
	id := agent.Send("[[stall]]")
	r.Await("the draft holds the queue", func() bool { return agent.Status().Reason == "needs-person" })
	equal(t, "the message", r.Peek(id).State, api.Queued)
	pane.Write("\x03")
	r.AwaitMessage(id, api.Received)
	agent.Kill()
	r.AwaitMessage(id, api.Answered)
	framed(t, agent.Conversation().Prompts()[1:], id, id+".1")
}

func TestCodexApprovalsAreAnsweredForOneCallOnly(t *testing.T) {
	r := world(t)
	r.Configure("monitor: {watcher: {dialog_alert_seconds: 0.2}}")
	agent := r.NewCodex("main")
	agent.Args = []string{"-c", `default_permissions=":read-only"`}
	agent.UpTrusted()
	var asked sync.Map
	r.Model.Use(func(request model.Request) model.Reply {
		if _, again := asked.LoadOrStore(request.Messages.Prompt(), true); again {
			return model.Reply{Text: "done"}
		}
		return model.Default(request)
	})
	answer := func(directive, shown, word string, want api.State) {
		t.Helper()
		id := agent.Send(directive)
		var open []alert.Alert
		r.Await("an alert asks about "+shown, func() bool {
			open, _ = alert.Open(r.Home).Active()
			return len(open) == 1 && open[0].Prompt != "" && strings.Contains(open[0].Detail, shown)
		})
		r.Rouse("answer", string(open[0].ID), word)
		r.AwaitMessage(id, want)
		r.Await("its alert is over", func() bool {
			open, _ = alert.Open(r.Home).Active()
			return len(open) == 0
		})
	}
	const (
		command = `[[tool exec_command {"cmd":"echo ran >> runs","sandbox_permissions":"require_escalated","justification":"May I?"}]]`
		patch   = `[[tool exec "await tools.apply_patch('*** Begin Patch\\n*** Add File: note.txt\\n+text\\n*** End Patch')"]]`
		errand  = `[[tool ` + api.DelegateTool + ` {"prompt":"the errand"}]]`
	)
	answer(command, "echo ran", "allow", api.Answered)
	answer(strings.Replace(command, "May I", "Again", 1), "Again", "deny", api.Interrupted)
	equal(t, "the runs", rig.Read(agent.Path("runs")), "ran\n")
	answer(patch, "note.txt", "deny", api.Interrupted)
	equal(t, "whether the edit was made", rig.Exists(agent.Path("note.txt")), false)
	answer(errand, "the errand", "deny", api.Answered)
	equal(t, "the agents", len(r.Status().Agents), 1)
	answer(strings.Replace(errand, "the errand", "another errand", 1), "another errand", "allow", api.Answered)
	r.Await("the child is at work", func() bool {
		return slices.ContainsFunc(r.Model.Requests(), func(q model.Request) bool { return strings.Contains(q.Messages.Prompt(), "\nanother errand") })
	})
}
