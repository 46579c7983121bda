package e2e

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestAnswerThatAStopHookTurnedDownIsNotFinal(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main")
	const blockOnce = `test -e blocked || { touch blocked; echo keep going >&2; exit 2; }`
	agent.Args = []string{"--settings", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "` + blockOnce + `"}]}]}}`}
	agent.Up()
	r.Model.Use(func(request model.Request) model.Reply {
		reply := model.Default(request)
		if strings.Contains(request.Messages.Prompt(), model.Continuation) {
			reply.Text = "finished"
		} else if rig.Exists(agent.Path("blocked")) {
			reply.Hold = model.Never
		}
		return reply
	})
	id := agent.Send("[[say too early]]")
	r.Await("the hook's word is on disk", func() bool {
		return strings.Contains(rig.Read(r.TranscriptPath(agent.Status().Session)), "Stop hook feedback")
	})
	agent.Kill()
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "finished")
}

func TestAgentSuspendedWithCtrlZIsWokenBeforeAPaste(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	pane, pid := agent.Pane(), agent.PID()
	pane.AwaitText("for shortcuts")
	pane.Write("\x1a")
	// The watcher may wake it before the test has looked.
	r.Await("it has been suspended", func() bool {
		return strings.Contains(pane.Screen(), "suspended") || strings.Contains(rig.Read(r.Home.LogFile(home.Watcher)), "SIGCONT")
	})
	id := agent.Send("after")
	r.AwaitMessage(id, api.Answered)
	equal(t, "the pid", agent.PID(), pid)
	framed(t, agent.Conversation().Prompts(), id)
}

func TestLeftArrowKeepsTheConversationInThePane(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	agent.Ask("before")
	pane, session := agent.Pane(), agent.Status().Session
	pane.Write("\x1b[D")
	r.Never("the session moves to the background", overOnePass, func() bool { return strings.Contains(pane.Screen(), "background") })
	agent.Ask("after")
	equal(t, "the session", agent.Status().Session, session)
}

func TestWindowLeftTooSmallForTheBoxStrandsNoQueue(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	pane := agent.Pane()
	r.Tmux("resize-window", "-t", pane.ID, "-x", "10", "-y", "3")
	agent.Ask("hello")
	equal(t, "the window's own size rule", r.Tmux("show-options", "-w", "-t", pane.ID, "window-size"), "")
}

func TestChildThatAPersonQuitsEndsItsTask(t *testing.T) {
	r := world(t)
	r.NewClaude("lead").Up()
	r.Model.Use(func(request model.Request) model.Reply {
		if strings.Contains(request.Messages.Prompt(), "was delegated to you") {
			return model.Reply{Hold: model.Never}
		}
		return model.Default(request)
	})
	id := r.Rouse("delegate", "endless work")
	r.AwaitRequest("was delegated to you")
	child := childOfTask(r, id)
	r.Tmux("send-keys", "-t", child.Pane, "/exit")
	r.Await("the command shows", func() bool { return strings.Contains(r.Tmux("capture-pane", "-p", "-t", child.Pane), "/exit") })
	r.Tmux("send-keys", "-t", child.Pane, "Enter")
	awaitResultAnswered(r, id)
	equal(t, "the task", readTask(r, id).State, api.TaskCancelled)
}

func serveOf(r *rig.Rig) int {
	r.T.Helper()
	serve, alive := r.Home.Signer(home.Daemon.Keeper())
	if !alive {
		r.T.Fatalf("no serve keeps the daemon running")
	}
	return serve.PID
}

func TestProgramsThatLostTheirServeCanBeRestartedAndStopped(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	r.Kill(serveOf(r))
	r.Rouse("restart", "all")

	r.Kill(serveOf(r))
	agent.Up()
	r.Kill(r.PID(home.Watcher))
	agent.Ask("is anyone watching?")

	daemon, watcher := r.PID(home.Daemon), r.PID(home.Watcher)
	r.Kill(serveOf(r))
	r.Rouse("down", "--all", "--quit")
	equal(t, "what still runs", []bool{rig.Alive(daemon), rig.Alive(watcher)}, []bool{false, false})
}

func TestLostStateDirectoryLeavesNoSecondWatcher(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	pid, old := agent.PID(), []int{serveOf(r), r.PID(home.Daemon), r.PID(home.Watcher)}
	r.Must(os.Rename(r.Home.Dir, r.Path("gone")))
	for _, process := range old {
		r.Await("the processes of the lost directory end", func() bool { return !rig.Alive(process) })
	}
	agent.Up().Ask("still there?")
	equal(t, "the agent's pid", agent.PID(), pid)
}

func TestAgentStartedInAToolCallHasNothingOfTheCallersSession(t *testing.T) {
	r := world(t)
	outer, inner := r.NewClaude("outer").Up(), r.NewClaude("inner")
	outer.Ask("[[run " + r.CLI + " " + strings.Join(inner.UpArgs(), " ") + "]]")
	ofClaude := func(agent *rig.Agent) []string {
		env := strings.Split(rig.Read("/proc/"+strconv.Itoa(agent.PID())+"/environ"), "\x00")
		return slices.Sorted(slices.Values(slices.DeleteFunc(env, func(entry string) bool { return !strings.HasPrefix(entry, "CLAUDE") })))
	}
	equal(t, "Claude Code's variables", ofClaude(inner), ofClaude(outer))
}

func TestRespawnKeepsThePermissionModeThatAPersonChose(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main")
	agent.Args = []string{"--permission-mode", "acceptEdits"}
	pane := agent.Up().Pane()
	pane.AwaitText("accept edits on")
	pane.Write("\x1b[Z")
	pane.AwaitText("plan mode on")
	agent.Ask("before")
	agent.Kill()
	agent.Ask("after")
	pane.AwaitText("plan mode on")

	r.Rouse("down")
	agent.Up().Pane().AwaitText("accept edits on")
}
