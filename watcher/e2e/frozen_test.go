package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

// beginTool starts a call of one of rouse's MCP tools, as an agent would make it.
func beginTool(r *rig.Rig, name string, arguments map[string]string) (failure func() string) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Context(), &mcp.CommandTransport{Command: r.Command(r.CLI, "mcp")}, nil)
	r.Must(err)
	said, ctx := make(chan string, 1), r.Context()
	go func() {
		defer func() { _ = session.Close() }()
		if result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments}); err == nil && result.IsError {
			said <- result.Content[0].(*mcp.TextContent).Text
		} else {
			said <- fmt.Sprint("the tool did not fail: ", err)
		}
	}()
	return func() string { return <-said }
}

func keyIn(t *testing.T, text string) string {
	t.Helper()
	found := regexp.MustCompile(`key "?([0-9a-f-]{36})`).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no key is named in %q", text)
	}
	return found[1]
}

// awaitSaid repeats a view until it says something, since a slow host may use up its glance.
func awaitSaid(r *rig.Rig, text string, args ...string) (result rig.Result) {
	r.T.Helper()
	r.Await(fmt.Sprintf("%v says %q", args, text), func() bool {
		result = r.Try(args...)
		return strings.Contains(result.Stdout+result.Stderr, text)
	})
	return result
}

func TestCommandsNameAFrozenDaemonAndDoubleNothing(t *testing.T) {
	r := world(t)
	daemon := r.Run(home.Daemon)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	first := agent.Send("first")
	r.Must(syscall.Kill(daemon, syscall.SIGSTOP))
	cause, remedy := fmt.Sprintf("the daemon (pid %d) is stopped by a signal", daemon), fmt.Sprintf("`kill -CONT %d`", daemon)

	send, queue := r.Begin("", "send", "typed"), r.Begin("", "queue")
	tool, taskStatus := beginTool(r, "send", map[string]string{"to": "main", "text": "from a tool"}), beginTool(r, "task_status", map[string]string{"id": "any"})
	refused(t, queue(), cause+": "+remedy)
	contains(t, "the tool's error", taskStatus(), cause)
	unsure, unsureTool := send(), tool()
	refused(t, unsure, "not known to be stored")

	wait := r.Begin("", "show", "--wait", string(first))
	refused(t, r.Try("queue"), cause)
	refused(t, r.Try("queue"), cause)
	r.Must(syscall.Kill(daemon, syscall.SIGCONT))
	contains(t, "a wait that outlasted two reads", r.Output(wait()), "answered")

	typed := api.MessageID(r.Rouse("send", "--key", keyIn(t, unsure.Stderr), "typed"))
	r.AwaitMessage(typed, api.Answered)
	fromTool := api.MessageID(r.Rouse("send", "--key", keyIn(t, unsureTool), "from a tool"))
	agent.Ask("last")
	r.AwaitMessage(fromTool, api.Answered)
	equal(t, "the number of prompts", len(agent.Saw(standin.Prompted)), 4)
}

func TestViewsNameAFrozenDaemonBesideWhatTheWatcherKnows(t *testing.T) {
	r := world(t)
	daemon := r.Run(home.Daemon)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	r.Must(syscall.Kill(daemon, syscall.SIGSTOP))
	remedy := fmt.Sprintf("`kill -CONT %d`", daemon)
	awaitSaid(r, "daemon: frozen   watcher: pid", "status")
	awaitSaid(r, `"daemonFrozen"`, "status", "--json")
	awaitSaid(r, remedy, "why")
	awaitSaid(r, "main is idle", "why")
	equal(t, "the doctor's exit code", awaitSaid(r, "fix: "+remedy, "doctor").Code, 1)
	equal(t, "the exit code of up", awaitSaid(r, remedy, agent.UpArgs()...).Code, 0)
}

func TestCommandsNameAWatcherInAFrozenCgroup(t *testing.T) {
	r := world(t)
	watcher := r.Run(home.Watcher)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	r.NewStandIn("other", standin.Faults{}).Up()
	thaw := r.Freeze(watcher)
	cause := fmt.Sprintf("the watcher (pid %d) is frozen with its cgroup", watcher)

	down, up := r.Begin("", "down", "other"), r.Begin("", agent.UpArgs()...)
	refused(t, down(), cause)
	refused(t, up(), cause)
	var id api.MessageID
	r.Await("a send says what it waits for", func() bool {
		sent := r.Try("send", "--to", "main", "kept")
		id = api.MessageID(r.Output(sent))
		return strings.Contains(sent.Stderr, cause)
	})
	awaitSaid(r, "watcher: frozen", "status")
	awaitSaid(r, cause, "why", "main")
	awaitSaid(r, "Queue", "why", "main")
	awaitSaid(r, cause, "doctor")
	thaw()
	r.AwaitMessage(id, api.Answered)
}

func TestServeReplacesAFrozenProcessUnderAWaitingCommand(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	pid, frozen := agent.PID(), []int{r.PID(home.Daemon), r.PID(home.Watcher)}
	task := r.Rouse("task", "run", "--", "sleep", "600")
	r.Must(syscall.Kill(frozen[0], syscall.SIGSTOP))
	r.Freeze(frozen[1])
	refused(t, r.Try("task", "wait", task), "interrupted")
	r.Await("both are replaced", func() bool { return !rig.Alive(frozen[0]) && !rig.Alive(frozen[1]) })
	agent.Ask("still there?")
	equal(t, "the agent's pid", agent.PID(), pid)
}

func TestQuitEndsAStoppedServe(t *testing.T) {
	r := world(t)
	r.NewStandIn("main", standin.Faults{}).Up()
	daemon := r.PID(home.Daemon)
	serve, _ := r.Home.Signer(home.Daemon.Keeper())
	r.Must(serve.Signal(syscall.SIGSTOP))
	r.Must(syscall.Kill(daemon, syscall.SIGSTOP))
	r.Rouse("down", "--all", "--quit")
	equal(t, "what is left", []bool{rig.Alive(serve.PID), rig.Alive(daemon)}, []bool{false, false})
}
