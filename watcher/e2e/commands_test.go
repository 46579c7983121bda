package e2e

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestUpThenSendInAProjectNeedsNoOptions(t *testing.T) {
	r := world(t)
	project := r.In(r.Mkdir("a project's #{dir}"))
	project.Rouse("up", "--detach")
	equal(t, "the answer", project.Rouse("send", "--wait", "answered", "[[run pwd > where]] [[say here]]"), "here")
	equal(t, "the agent's directory", rig.Read(filepath.Join(project.WorkDir, "where")), project.WorkDir+"\n")

	before := r.Status().Agents[0]
	equal(t, "name", before.Name, api.DefaultAgent)
	project.Rouse("up", "--detach")
	equal(t, "the pid after a second up", r.Status().Agents[0].PID, before.PID)
	refused(t, r.Try("up", "--detach"), project.WorkDir)
	refused(t, project.Try("up", "--detach", "--", "--verbose"), "arguments")
}

func TestQueueShowAndCancel(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	release := holdTurn(r, "open")
	open := agent.Send("open", "--wait", "received")
	dropped, kept := agent.Send("dropped"), agent.Send("kept [[say at last]]")

	var queue []string
	for _, entry := range rig.JSON[[]api.QueueEntry](r, "queue") {
		queue = append(queue, string(entry.ID)+" "+string(entry.State))
	}
	equal(t, "the queue", queue, []string{string(open) + " received", string(dropped) + " queued", string(kept) + " queued"})
	contains(t, "the listing", r.Rouse("queue"), string(kept))
	equal(t, "queued in status", agent.Status().Queued, 2)
	equal(t, "the text shown", r.Message(dropped).Text, "dropped")

	r.Rouse("cancel", string(dropped))
	equal(t, "state", r.Message(dropped).State, api.Cancelled)
	shown := r.Begin("", "show", "--wait", string(kept))
	release()
	contains(t, "show --wait", r.Output(shown()), "at last")
	refused(t, r.Try("cancel", string(kept)), "answered")
	framed(t, agent.Conversation().Prompts(), open, kept)
}

func TestCancelStopsARunningTurn(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	id := agent.Send(longCall)
	call := awaitCall(r, agent.Path("call.pid"))
	r.Rouse("cancel", string(id))
	r.AwaitMessage(id, api.Cancelled)
	r.Await("the call has ended", func() bool { return !rig.Alive(call) })
	framed(t, agent.Conversation().Prompts(), id)
}

func TestInterruptEndsTheTurnAndTheNextGoesOutClean(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	var ids []api.MessageID
	for _, text := range []string{"in the answer [[stall]]", "before the first token\nof several\nlines [[hold]]"} {
		id := agent.Send(text, "--wait", "received")
		r.AwaitRequest(string(id))
		// The command waits only so long, and says which came first.
		if said := r.Rouse("interrupt"); said != "interrupted "+string(id) {
			contains(t, "what interrupt says", said, string(id)+" is interrupted as soon as")
			r.AwaitMessage(id, api.Interrupted)
		}
		equal(t, "state", r.Message(id).State, api.Interrupted)
		ids = append(ids, id)
	}
	next := agent.Send("next")
	r.AwaitMessage(next, api.Answered)
	framed(t, asked(r), append(ids, next)...)
	equal(t, "the old text came along", strings.Contains(r.AwaitRequest(string(next)).Messages.Prompt(), "first token"), false)
}

func TestSendNowInterruptsAndGoesFirst(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	running := agent.Send("[[stall]]", "--wait", "received")
	r.AwaitRequest(string(running))
	waiting, urgent := agent.Send("waiting"), agent.Send("urgent", "--now")
	r.AwaitMessage(running, api.Interrupted)
	r.AwaitMessage(waiting, api.Answered)
	framed(t, asked(r), running, urgent, waiting)
}

func TestSendTimesOutWithTheMessageKept(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{Spin: true}).Up()
	equal(t, "exit code", r.Try("send", "--key", "k", "--wait", "answered", "--timeout", "300ms", "slow").Code, 124)
	agent.Set(standin.Faults{})
	equal(t, "the answer", r.Rouse("send", "--key", "k", "--wait", "answered", "slow"), "done")
	equal(t, "turns", len(agent.Saw(standin.Prompted)), 1)
}

func TestSendRidesOutADaemonRestartAndAKeyMakesItOneMessage(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	release := holdTurn(r, "once")
	answer := r.Begin("", "send", "--key", "job-1", "--wait", "answered", "once [[say only once]]")
	r.AwaitRequest("once")

	r.Kill(r.PID(home.Daemon))
	id := agent.Send("once [[say only once]]", "--key", "job-1")
	r.Kill(r.PID(home.Daemon))
	other := agent.Send("sent with the daemon down")
	release()
	equal(t, "the answer", r.Output(answer()), "only once")
	r.AwaitMessage(other, api.Answered)
	framed(t, agent.Conversation().Prompts(), id, other)
}

func TestDownKeepsTheQueueAndUpGoesOn(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	pid := agent.PID()
	open, queued := agent.Send("[[stall]]", "--wait", "received"), agent.Send("queued")
	r.Rouse("down")
	equal(t, "the agent runs", rig.Alive(pid), false)

	r.Kill(r.PID(home.Watcher))
	r.PID(home.Watcher)
	r.Never("the agent comes back", overOnePass, func() bool { return rig.Alive(agent.Status().PID) })
	equal(t, "state", agent.Status().State, "stopped")

	agent.Up()
	r.AwaitMessage(queued, api.Answered)
	r.AwaitMessage(open, api.Answered)
	framed(t, agent.Conversation().Prompts(), open, open+".1", queued)
}

func TestSeveralAgentsWorkApartAndAreFoundByDirectory(t *testing.T) {
	r := world(t)
	left, right := r.NewClaude("web").Up(), r.NewClaude("web-2").Up()
	stuck := left.Send("[[stall]]", "--wait", "received")
	inside := r.In(r.Mkdir("projects", "rouse", "web-2", "src"))
	id := api.MessageID(inside.Rouse("send", "by directory"))
	equal(t, "the agent that got it", r.AwaitMessage(id, api.Answered).Agent, right.Name)
	refused(t, r.Try("send", "to whom?"), "web-2")

	pid := right.PID()
	left.Kill()
	r.AwaitMessage(stuck, api.Answered)
	equal(t, "the other's pid", right.PID(), pid)
	framed(t, right.Conversation().Prompts(), id)

	r.Rouse("down", "--all")
	equal(t, "an agent runs", rig.Alive(pid) || rig.Alive(left.Status().PID), false)
}

func TestTwoHomesAndTheUsersOwnPanesNeverTouch(t *testing.T) {
	r := world(t)
	users := r.NewPane("sh", "-c", "exec cat > typed")
	usersPID, options := users.PID(), r.Tmux("show-options", "-g", ";", "show-options", "-gw", ";", "show-environment", "-g")
	other := r.WithHome("other")
	mine, theirs := r.NewStandIn("main", standin.Faults{}).Up(), other.NewStandIn("main", standin.Faults{}).Up()
	pid := theirs.PID()

	mine.Ask("mine")
	mine.Kill()
	mine.Ask("mine again")
	r.Rouse("down", "--all")
	id := theirs.Send("theirs")
	other.AwaitMessage(id, api.Answered)

	framed(t, theirs.Saw(standin.Prompted), id)
	equal(t, "turns in the first home", len(mine.Saw(standin.Prompted)), 2)
	equal(t, "the other home's agent", theirs.PID(), pid)
	equal(t, "the user's program runs", rig.Alive(usersPID), true)
	equal(t, "the user's screen", strings.TrimSpace(users.Screen()), "")
	equal(t, "the user's tmux settings", r.Tmux("show-options", "-g", ";", "show-options", "-gw", ";", "show-environment", "-g"), options)
}

func TestAgentGetsTheEnvironmentOfItsOwnUpAndNoOther(t *testing.T) {
	r := world(t)
	const first, second = "first-agents-token", "second's \"token\"\n$HOME"
	one := r.With("FIRST="+first).NewStandIn("one", standin.Faults{}).Up()
	two := r.With("SECOND="+second).NewStandIn("two", standin.Faults{}).Up()
	for range 2 {
		for agent, want := range map[*rig.Agent]string{one: first + "|", two: "|" + second} {
			agent.Ask(`[[run printf %s "$FIRST|$SECOND" > seen]]`)
			equal(t, "the variables of "+string(agent.Name), rig.Read(agent.Path("seen")), want)
		}
		r.Kill(r.PID(home.Watcher))
		r.PID(home.Watcher)
		one.Kill()
		two.Kill()
	}

	for _, process := range r.Processes() {
		if args, _ := process.CmdLine(); strings.Contains(strings.Join(args, " "), first) {
			t.Errorf("the value is on a command line: %q", args)
		}
	}
	r.Must(filepath.WalkDir(r.Home.Dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && strings.Contains(rig.Read(path), first) {
			t.Errorf("the value is on disk, in %s", path)
		}
		return nil
	}))
	equal(t, "the value is in tmux's environment", strings.Contains(r.Tmux("show-environment", "-g"), first), false)
}
