package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
	"rouse/watcher/internal/meter"
	"rouse/watcher/internal/recap"
)

// inputPerResponse is what the scripted model reports for each response.
const inputPerResponse = 10

func tokensOf(r *rig.Rig, name api.AgentName) meter.Reading {
	type agent struct {
		Name   api.AgentName
		Tokens meter.Reading
	}
	agents := rig.JSON[struct{ Agents []agent }](r, "status").Agents
	return agents[slices.IndexFunc(agents, func(a agent) bool { return a.Name == name })].Tokens
}

func TestEachResponseIsCountedOnceForTheAgentThatTheUserStarted(t *testing.T) {
	r := world(t)
	r.Model.Use(func(request model.Request) model.Reply {
		reply := model.Default(request)
		if reply.Call != nil {
			reply.Text = "two blocks, and so two lines"
		}
		return reply
	})
	agent := r.NewClaude("main").Up()
	counted := func(after string) {
		t.Helper()
		r.Await("the count is right after "+after, func() bool {
			return tokensOf(r, agent.Name).Input == int64(inputPerResponse*len(r.Model.Requests()))
		})
	}
	agent.Ask("[[run echo hi]]")
	counted("a tool call")
	equal(t, "output tokens", tokensOf(r, agent.Name).Output, int64(1+len("two blocks, and so two lines")/4+1+len("done")/4))
	agent.Ask(`[[tool Agent {"description":"d","prompt":"inner work","subagent_type":"general-purpose"}]]`)
	r.Await("the subagent has asked the model", func() bool {
		return slices.ContainsFunc(asked(r), func(prompt string) bool {
			return strings.Contains(prompt, "inner work") && !strings.Contains(prompt, "[[tool")
		})
	})
	counted("a subagent")
	r.Rouse("delegate", "--to", "main", "--wait", "child work")
	r.Await("the child is gone", func() bool { return len(r.Status().Agents) == 1 })
	counted("a child")
	r.Rouse("send", "--command", "/clear", "--wait", "answered")
	agent.Ask("in a new session")
	// An answer is known before it is on disk, and a kill in between would take its count.
	counted("/clear")
	r.Kill(r.PID(home.Watcher))
	agent.Kill()
	agent.Ask("after both were killed")
	counted("two kills")
	contains(t, "the status", r.Rouse("status"), fmt.Sprintf(" %d ", tokensOf(r, agent.Name).Counted()))
}

func TestBudgetSuspendsAndAlertsWithNoDaemon(t *testing.T) {
	s := supervise(t, settings{"budget.tokens": "30"})
	daemon := s.Run(home.Daemon)
	s.Run(home.Watcher)
	agent := s.NewClaude("main").Up()
	gate, began := agent.Path("gate"), agent.Path("began")
	id := agent.Send(fmt.Sprintf("[[run touch %s; until test -e %s; do sleep 0.05; done]] [[run echo 2]] [[run sleep 600]] [[say made it]]", began, gate))
	s.Await("the first call runs", func() bool { return rig.Exists(began) })
	pid := agent.PID()
	s.Kill(daemon)
	s.Write(gate, "")
	s.awaitPosts("raised budget-reached")
	s.Await("it is suspended", func() bool { return agent.Status().State == "suspended" })
	equal(t, "its process lives", rig.Alive(pid), false)
	contains(t, "why", s.Rouse("why"), "the token budget is reached")

	s.Run(home.Daemon)
	s.Model.Use(func(model.Request) model.Reply { return model.Reply{Text: "made it"} })
	s.Rouse("resume")
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "made it")
	s.oneEpisode(alert.BudgetReached)
	s.Await("the new budget has one response on it", func() bool { return tokensOf(s.Rig, agent.Name).Spent == inputPerResponse+2 })
}

func TestSuspensionOutlastsARebootAndUpAndLosesNothing(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	first := agent.Send("[[run echo $$ > " + agent.Path("call.pid") + "; exec sleep 600]] [[say first]]")
	call := awaitCall(r, agent.Path("call.pid"))
	second := agent.Send("[[say second]]")
	// The result quotes the start of the prompt, where no directive may be.
	task := r.Rouse("delegate", strings.Repeat("think ", 20)+"[[stall]] [[say from the child]]")
	r.AwaitRequest("from the child")
	r.Await("the child has its message", func() bool {
		return r.Transcript(childOfTask(r, task).Session).Mentions("from the child")
	})
	pids := []int{agent.PID(), childOfTask(r, task).PID, call}

	r.Rouse("suspend")
	none(t, "processes that outlived the suspend", slices.DeleteFunc(pids, func(pid int) bool { return !rig.Alive(pid) }))
	requests := len(r.Model.Requests())
	r.KillAll()
	up := r.Try(agent.UpArgs()...)
	equal(t, "the exit code of up", up.Code, 1)
	contains(t, "what up says", up.Stderr, "rouse resume main")
	r.Never("a process or a request", time.Second, func() bool {
		return len(r.Model.Requests()) > requests || slices.ContainsFunc(r.Status().Agents, func(a rig.AgentStatus) bool { return a.PID != 0 })
	})
	contains(t, "why", r.Rouse("why", "main"), "suspended on request")
	contains(t, "the report", r.Rouse("report"), "`rouse resume main` goes on")

	r.Rouse("resume", "--all")
	equal(t, "the first answer", r.AwaitMessage(first, api.Answered).Answer, "first")
	equal(t, "the second answer", r.AwaitMessage(second, api.Answered).Answer, "second")
	awaitResultAnswered(r, task)
	contains(t, "the continuation", r.AwaitRequest(string(first)+".1").Messages.Prompt(), "its outcome is unknown")
	equal(t, "respawns", agent.Status().Respawns, 0)
	none(t, "recoveries", rig.JSON[recap.Report](r, "report").Recovered.Entries)
}

func TestRespawnWaitsForIdleAndRunsTheNewVersion(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	agent.Ask("remember me")
	before := agent.Status()
	agent.Pane().Write("a draft")
	agent.Pane().AwaitBox("a draft")
	late := r.Try("respawn", "--timeout", shortLimit.String())
	equal(t, "the exit code", late.Code, 124)
	contains(t, "the error", late.Stderr, "draft")
	requested := func() bool { return strings.Contains(r.Rouse("why"), "a respawn was asked for") }
	r.Await("the request has lapsed", func() bool { return !requested() })
	agent.Pane().Write("\x03")
	agent.Pane().AwaitBox("")

	release := make(chan struct{})
	r.Model.Use(func(model.Request) model.Reply { return model.Reply{Text: "done", Hold: release} })
	busy, next := agent.Send("busy", "--wait", "received"), agent.Send("next")
	equal(t, "the pid after a request that lapsed", agent.PID(), before.PID)
	r.Must(os.Remove(r.Path("path", "claude")))
	r.WriteProgram(r.Path("path", "claude"), fmt.Sprintf("#!/bin/sh\ntouch %s\nexec %s \"$@\"\n", r.Path("new-version"), rig.ClaudeProgram()))
	respawned := r.Begin("", "respawn")
	r.Await("the request waits", requested)
	close(release)
	r.Output(respawned())
	equal(t, "the new version ran", rig.Exists(r.Path("new-version")), true)
	equal(t, "the session", agent.Status().Session, before.Session)
	r.AwaitMessage(next, api.Answered)
	framed(t, r.AwaitRequest(string(next)).Messages.Prompts()[1:], busy, next)
}

func TestRollOutStopsAtTheFirstFailureAndKeepsItsSession(t *testing.T) {
	// Any faster, and the failed starts could push the requested one off the record.
	s := supervise(t, settings{"backoff_seconds": "0.02", "backoff_max_seconds": "1"})
	a, b, c := s.NewStandIn("a", standin.Faults{}).Up(), s.NewStandIn("b", standin.Faults{}).Up(), s.NewStandIn("c", standin.Faults{}).Up()
	b.Ask("remember me")
	pidA, session, pidC := a.PID(), b.Status().Session, c.PID()
	b.Set(standin.Faults{FailResume: true})
	result := s.Try("respawn", "--all")
	equal(t, "the exit code", result.Code, 1)
	contains(t, "the error", result.Stderr, "left as they were: c")
	equal(t, "a is new, and c is not", []bool{a.PID() != pidA, c.PID() != pidC}, []bool{true, false})
	s.Await("more failed resumes than a session usually survives", func() bool { return b.Status().Respawns > 5 })
	report := rig.JSON[recap.Report](s.Rig, "report")
	equal(t, "respawns that were asked for", report.Finished.Counts[recap.SubjectRespawn], 2)
	equal(t, "the crash loop needs a person", report.NeedsPerson.Counts[recap.SubjectAlert], 1)
	b.Set(standin.Faults{})
	b.Ask("still there?")
	equal(t, "the session", b.Status().Session, session)
}

func TestSlashCommandsRunInQueueOrderAndSettleByWhatFollows(t *testing.T) {
	r := world(t)
	r.Write(r.ClaudePath("commands", "greet.md"), "Greet $ARGUMENTS [[say greeted]]")
	agent := r.NewClaude("main").Up()
	command := func(line string) api.MessageID { return api.MessageID(r.Rouse("send", "--command", line)) }
	session := agent.Status().Session
	text := agent.Send("/clear")
	custom, compact, prefix, exit := command("/greet bob"), command("/compact"), command("/cle"), command("/exit")
	dialog, after := command("/model"), agent.Send("after the dialog")

	equal(t, "plain text", r.AwaitMessage(text, api.Answered).Answer, "done")
	equal(t, "a command that begins a turn", r.AwaitMessage(custom, api.Answered).Answer, "greeted")
	contains(t, "/compact", r.AwaitMessage(compact, api.Answered).Answer, "Compacted")
	contains(t, "the start of a command's name", r.AwaitMessage(prefix, api.Failed).Reason, "Unknown command: /cle")
	contains(t, "/exit", r.AwaitMessage(exit, api.Failed).Reason, "rouse down")
	r.Await("the dialog blocks it", func() bool { return agent.Status().State == "blocked" })
	equal(t, "the session", agent.Status().Session, session)
	equal(t, "what waits", []api.State{r.Peek(dialog).State, r.Peek(after).State}, []api.State{api.Sent, api.Queued})
	insist(r, "the dialog is closed", func() { agent.Pane().Write("\x1b") }, func() bool { return r.Peek(dialog).State.Settled() })
	contains(t, "/model", r.AwaitMessage(dialog, api.Answered).Answer, "Kept model")
	r.AwaitMessage(after, api.Answered)

	// With a person watching, Enter waits until the box shows the command.
	agent.Attach()
	r.AwaitMessage(command("/clear"), api.Answered)
	equal(t, "the conversation holds what came before /clear", agent.Conversation().Mentions("after the dialog"), false)
}

func TestSlashCommandIsNotTypedAgainAfterAKillOrAnInterrupt(t *testing.T) {
	r := world(t)
	r.Write(r.ClaudePath("commands", "slow.md"), "[[stall]] [[say went on]]")
	agent := r.NewClaude("main").Up()
	turn := api.MessageID(r.Rouse("send", "--command", "/slow", "--wait", "received"))
	agent.Kill()
	r.AwaitMessage(turn, api.Answered)
	equal(t, "runs of /slow", strings.Count(rig.Read(r.TranscriptPath(agent.Status().Session)), `"content":"<command-message>slow`), 1)

	r.Model.Use(func(model.Request) model.Reply { return model.Reply{Hold: model.Never} })
	requests := len(r.Model.Requests())
	compact := api.MessageID(r.Rouse("send", "--command", "/compact"))
	r.Await("the compaction has begun", func() bool { return len(r.Model.Requests()) > requests })
	r.Kill(r.PID(home.Watcher))
	agent.Kill()
	contains(t, "the reason", r.AwaitMessage(compact, api.Interrupted).Reason, "not typed again")
	unwanted := api.MessageID(r.Rouse("send", "--command", "/compact"))
	r.Await("the next compaction has begun", func() bool { return len(r.Model.Requests()) > requests+1 })
	r.Rouse("interrupt")
	r.AwaitMessage(unwanted, api.Interrupted)
	r.Model.Use(model.Default)
	agent.Ask("next")
	equal(t, "requests since", len(r.Model.Requests()), requests+3)
}

func TestNoticesAndDeadlinesShowInTheMorningReport(t *testing.T) {
	s := supervise(t)
	agent := s.NewClaude("main").Up()
	cut := agent.Send("SECRET [[stall]]", "--notify", "--wait", "received")
	late := agent.Send("too late", "--expires", "0.2")
	contains(t, "the reason", s.AwaitMessage(late, api.Cancelled).Reason, "expired")
	agent.Kill()
	s.awaitPosts("raised message-settled")
	notice := s.alerts()[0]
	equal(t, "the notice", notice.Reason+notice.Detail, fmt.Sprintf("message %[1]s was answered; see `rouse show %[1]s`", cut))

	ids := func(section api.Section) (found []string) {
		for _, e := range section.Entries {
			found = append(found, string(e.Subject)+" "+e.ID)
		}
		return found
	}
	report := rig.JSON[recap.Report](s.Rig, "report", "--since", "1h")
	equal(t, "finished", ids(report.Finished), []string{"message " + string(cut)})
	equal(t, "failed", ids(report.Failed), []string{"message " + string(late)})
	equal(t, "recovered", ids(report.Recovered), []string{"respawn ", "message " + string(cut)})
	none(t, "needs a person", report.NeedsPerson.Entries)
	contains(t, "the text", s.Rouse("report"), "Recovered: 1 message, 1 respawn")
}

func TestOwnerSuspendsFromChatAndABackgroundSubagentStopsToo(t *testing.T) {
	c := chatting(t)
	c.Model.Use(func(request model.Request) model.Reply {
		if first := request.Messages.Prompts()[0]; strings.Contains(first, "inner work") && !strings.Contains(first, "[[tool") {
			return model.Reply{Hold: model.Never}
		}
		return model.Default(request)
	})
	c.agent.Ask(`[[tool Agent {"description":"d","prompt":"inner work","subagent_type":"general-purpose"}]]`)
	pid := c.agent.PID()
	c.bot.Say(chatOwner, "/suspend all")
	c.hears("main is suspended")
	equal(t, "its process lives", rig.Alive(pid), false)
	c.bot.Say(chatOwner, "/resume")
	c.hears("main is resumed")
	c.AwaitRequest("suspended while you waited for background work")
}

func TestSuspendedAgentGetsNoEmitAndNeedsNoWatcherToStop(t *testing.T) {
	s := supervise(t, settings{"monitor.emit_command": "echo ran >> runs; date +%s%N", "monitor.interval_seconds": "0.05"})
	watcher := s.Run(home.Watcher)
	s.Run(home.Daemon)
	agent := s.NewStandIn("main", standin.Faults{}).Up()
	agent.AwaitEvents(standin.Answered, 1)
	pid := agent.PID()
	s.Kill(watcher)
	s.Rouse("suspend")
	equal(t, "its process lives", rig.Alive(pid), false)
	s.Run(home.Watcher)
	runs, answered := rig.Read(agent.Path("runs")), len(agent.Saw(standin.Answered))
	s.Never("a run of the emit command", 500*time.Millisecond, func() bool { return rig.Read(agent.Path("runs")) != runs })
	s.Rouse("resume")
	agent.AwaitEvents(standin.Answered, answered+2)
}
