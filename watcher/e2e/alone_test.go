package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/record"
)

func TestWatcherAloneRespawnsHoldsAlertsAndNudges(t *testing.T) {
	s := supervise(t, impatient, neverHung)
	daemon := s.Run(home.Daemon)
	s.Run(home.Watcher)
	agent := s.NewClaude(api.DefaultAgent).Up()
	id := agent.Send("[[stall]] [[say nudged]]", "--wait", "received")
	s.AwaitRequest("[[stall]]")
	s.Kill(daemon)
	s.Freeze(agent.PID())
	s.Model.Stop()

	s.awaitLogged(agent, "respawn frozen")
	s.awaitVerdict(agent, "healthy api-unreachable")
	s.awaitPosts("raised api-unreachable")
	s.explains(agent, "api-unreachable", "the daemon does not answer", "frozen")
	pastes := len(s.logged(agent.Name, "pasted"))
	s.Never("a paste under the hold", 3*time.Second, func() bool { return len(s.logged(agent.Name, "pasted")) > pastes })

	s.Must(s.Model.Resume())
	s.AwaitRequest(model.Continuation)
	s.oneEpisode(alert.APIUnreachable)
	equal(t, "the daemon is down", s.Status().Daemon == nil, true)
	s.Run(home.Daemon)
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "nudged")
	framed(t, agent.Conversation().Prompts(), id, id+".1", id+".2")
	s.actedOn(agent, "respawn frozen")
}

func TestStuckDaemonHoldsUpNoRespawnAndNoNudge(t *testing.T) {
	s := supervise(t)
	daemon := s.Run(home.Daemon)
	agent := s.NewStandIn("main", standin.Faults{}).Up()
	id := agent.Send("[[stall]] [[say nudged]]", "--wait", "received")
	pid := agent.PID()
	thaw := s.Freeze(daemon)
	s.Kill(pid)
	agent.AwaitEvents(standin.Answered, 1)
	thaw()
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "nudged")
	framed(t, agent.Saw(standin.Prompted), id, id+".1")
}

func TestWatcherThatIsSlowToAnswerIsNotCalledDown(t *testing.T) {
	r := world(t)
	r.Must(r.Home.Create())
	// It only waits, unlike a stopped one, which is called frozen at once.
	listener, err := proc.Listen(r.Home.WatcherSocket())
	r.Must(err)
	slow := &http.Server{Handler: api.Handle(func(*http.Request, api.None) (api.Health, error) {
		<-time.After(client.Glance + time.Second)
		return api.Health{PID: 7}, nil
	})}
	go func() { _ = slow.Serve(listener) }()
	defer func() { _ = slow.Close() }()
	contains(t, "the status", r.Rouse("status"), "watcher: pid 7")
}

func TestBacklogWithNoDaemonIsCappedAndKeepsTheMessagesAnswer(t *testing.T) {
	s := supervise(t, settings{"monitor.emit_command": "date +%s%N", "monitor.interval_seconds": "0.01"})
	daemon := s.Run(home.Daemon)
	s.Run(home.Watcher)
	agent := s.NewStandIn("main", standin.Faults{}).Up()
	command, open := s.gate(agent)
	id := agent.Send("[[run " + command + "]] [[say kept]]")
	s.awaitGateReached(agent)
	s.Kill(daemon)
	open()

	files := func(elem ...string) int {
		entries, _ := os.ReadDir(s.Home.Path(elem...))
		return len(entries)
	}
	most := 0
	s.awaitSlowly("the backlog is cut", 5*rig.Patience, func() bool {
		now := files("agents", "main", "outbox")
		most = max(most, now)
		return now < most/2 && most > record.MaxBacklog/2 || now > 2*record.MaxBacklog
	})
	if payloads := files("events", "main"); most > record.MaxBacklog+10 || payloads > record.MaxBacklog {
		t.Errorf("the backlog grew to %d batches, and %d payloads are left", most, payloads)
	}
	s.Run(home.Daemon)
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "kept")
	equal(t, "the next answer", agent.Ask("[[say next]]"), "next")
}

func TestStaleWatcherIsReportedByDaemonStatusAndSessionStart(t *testing.T) {
	const warning = "watcher has been silent"
	s := supervise(t)
	s.Run(home.Daemon)
	watcher := s.Run(home.Watcher)
	agent := s.NewClaude("main").Up()
	agent.Ask("hello")
	pane := agent.Pane()
	equal(t, "a fresh heartbeat is reported", s.Model.Requests()[0].Messages.Mentions(warning) || strings.Contains(s.Rouse("status"), "stale"), false)

	s.Kill(watcher)
	past := time.Now().Add(-31 * time.Second)
	s.Must(os.Chtimes(s.Home.WatcherHeartbeat(), past, past))
	contains(t, "rouse status", s.Try("status").Stdout, "its heartbeat is stale")
	contains(t, "rouse why", s.Rouse("why"), "watcher")

	pane.Submit("/clear")
	pane.AwaitText(warning)
	pane.Submit("anyone there?")
	equal(t, "the model is told", s.AwaitRequest("anyone there?").Messages.Mentions(warning), true)

	s.awaitPosts("raised watcher-stale")
	s.Run(home.Watcher)
	s.oneEpisode(alert.WatcherStale)
	equal(t, "the answer", agent.Ask("hello again"), "done")
	s.leftAlone(0, agent)
}
