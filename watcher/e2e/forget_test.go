package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func listed(r *rig.Rig) (names []api.AgentName) {
	for _, a := range r.Status().Agents {
		names = append(names, a.Name)
	}
	return names
}

func TestAForgottenAgentLeavesItsHistoryAndFreesItsName(t *testing.T) {
	r := world(t)
	r.NewStandIn("main", standin.Faults{}).Up()
	typo := r.NewStandIn("typo", standin.Faults{}).Up()
	id := typo.Send("[[say remembered]]")
	r.AwaitMessage(id, api.Answered)
	session := typo.Status().Session
	r.Rouse("suspend", "typo")
	contains(t, "the output", r.Rouse("down", "--forget", "typo"), session)

	equal(t, "the agents", listed(r), []api.AgentName{"main"})
	refused(t, r.Try("send", "--to", "typo", "lost?"), `there is no agent named "typo"`)
	refused(t, r.Try("down", "--forget", "typo"), "unknown agent")
	r.Rouse("send", "--wait", "answered", "to the only agent")
	r.Rouse("restart", "all")
	equal(t, "the agents after a restart", listed(r), []api.AgentName{"main"})
	equal(t, "the old answer", r.Message(id).Answer, "remembered")
	for _, pattern := range []string{"typo*", "*/typo*"} {
		left, _ := filepath.Glob(r.Home.Path(pattern))
		none(t, "its files", left)
	}

	typo.Dir = r.Mkdir("elsewhere")
	equal(t, "the answer of a new agent of that name", typo.Up().Ask("[[say new]]"), "new")
	if typo.Status().Session == session {
		t.Error("the new agent has the old one's session")
	}
}

func TestForgettingIsRefusedUntilEachNamedRemedyIsFollowed(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	agent.Send("[[stall]]", "--wait", "received")
	queued := agent.Send("behind it")
	task := r.Rouse("delegate", "[[stall]]")
	schedule := r.Rouse("schedule", "add", "--in", "9h", "--send", "later")
	workflow := r.Output(r.Begin("steps: {one: {run: sleep 600}}", "workflow", "run", "--to", "main", "-")())

	refusal := r.Try("down", "--forget")
	for _, remedy := range []string{"cancel " + string(queued), "task cancel " + task, "schedule remove " + schedule, "workflow cancel " + workflow} {
		refused(t, refusal, "`rouse "+remedy+"`")
	}
	equal(t, "the state of the message", r.Message(queued).State, api.Queued)
	// What is cancelled has a result, which is one more message.
	for round := 0; refusal.Code != 0; refusal, round = r.Try("down", "--forget"), round+1 {
		remedy := regexp.MustCompile(": `rouse ([^`]+)`").FindStringSubmatch(refusal.Stderr)
		if remedy == nil || round > 10 {
			t.Fatalf("after %d remedies: %+v", round, refusal)
		}
		r.Rouse(strings.Fields(remedy[1])...)
	}
	none(t, "the agents", listed(r))
}

func TestForgettingWaitsUntilTheDaemonHasEveryEvent(t *testing.T) {
	r := world(t)
	daemon := r.Run(home.Daemon)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	r.Kill(daemon)
	agent.Pane().Submit("[[stall]]")
	agent.AwaitEvents(standin.Prompted, 1)
	refused(t, r.Try("down", "--forget"), "the daemon is not running")
	r.Run(home.Daemon)
	r.Rouse("down", "--forget")
	contains(t, "the history", r.Rouse("log", "--all"), "began, not from a message")
}

// The two states that a kill can leave: the daemon has dropped the agent, and then
// the watcher has removed all but its record too.
func TestForgettingThatWasCutShortLeavesAStoppedAgent(t *testing.T) {
	r := world(t)
	r.Run(home.Daemon)
	watcher := r.Run(home.Watcher)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	daemon := api.NewClient(r.Home.DaemonSocket())
	defer daemon.Close()
	for _, gone := range [][]string{nil, {"main-*", "events/main", "agents/main/*"}} {
		agent.Ask("hello")
		r.Kill(watcher)
		equal(t, "a stop with no watcher", r.Try("down"), rig.Result{Stdout: "main is stopped; its queue is kept\n"})
		r.Must(daemon.Forget(r.Context(), "main"))
		for _, pattern := range gone {
			paths, _ := filepath.Glob(r.Home.Path(pattern))
			for _, path := range paths {
				if filepath.Base(path) != "record.json" {
					r.Must(os.RemoveAll(path))
				}
			}
		}
		watcher = r.Run(home.Watcher)
		r.Await("a message is taken again", func() bool { return r.Try("send", "--key", "k"+strings.Join(gone, ""), "kept").Code == 0 })
		equal(t, "its state", agent.Status().State, "stopped")
		agent.Up()
	}
	agent.Ask("hello")
	r.Rouse("down", "--forget")
	none(t, "the agents", listed(r))
}
