package e2e

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestOutageIsRiddenOutWithOneAlert(t *testing.T) {
	for name, test := range map[string]struct {
		begin       func(*supervised) (repair func())
		gate, cause string
		key         alert.Key
	}{
		"401": {func(s *supervised) func() { return s.failAll(model.Unauthorized) }, "auth-turn-failure", "Invalid API key", alert.AuthExpired},
		"429": {func(s *supervised) func() { return s.failAll(model.RateLimited) }, "usage-limit", "rate limit", alert.UsageLimit},
		"refused": {func(s *supervised) func() {
			s.Model.Stop()
			return func() { s.Must(s.Model.Resume()) }
		}, "api-unreachable", "ECONNREFUSED", alert.APIUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			s := supervise(t, impatient, settings{"backoff_max_seconds": "3"})
			agent := s.NewClaude(api.DefaultAgent).Up()
			repair := test.begin(s)
			id, next := agent.Send("[[say finished]]"), agent.Send("next")
			s.awaitVerdict(agent, "healthy "+test.gate)
			s.leftAlone(pastEveryLimit, agent)
			s.awaitPosts("raised " + string(test.key))
			s.restart(home.Watcher)
			s.leftAlone(time.Second, agent)
			s.awaitPosts("raised " + string(test.key))
			s.explains(agent, test.cause)
			for _, step := range []string{"gate began gate=" + test.gate, "told=" + string(test.key), "alert: "} {
				contains(t, "rouse log", s.Rouse("log"), step)
			}
			equal(t, "the next message", s.Peek(next).State, api.Queued)

			repair()
			equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "finished")
			s.AwaitMessage(next, api.Answered)
			s.leftAlone(0, agent)
			s.oneEpisode(test.key)
			seenOnce(t, agent.Conversation().Prompts(), id, next)
		})
	}
}

func TestConnectionCutInAnAnswerRepeatsNoToolCall(t *testing.T) {
	s := supervise(t, settings{"api_hold.probe_seconds": "0.5"})
	agent := s.NewClaude("main").Up()
	id := agent.Send("[[run echo x >> ran]] [[stall]] [[say finished]]")
	s.Await("the call has returned", func() bool { return len(s.Model.Requests()) > 1 })
	agent.Pane().AwaitText("tokens")
	s.Model.Stop()
	s.awaitVerdict(agent, "healthy api-unreachable")
	s.Must(s.Model.Resume())
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "finished")
	equal(t, "the call's effect", rig.Read(agent.Path("ran")), "x\n")
	s.leftAlone(0, agent)
	s.oneEpisode(alert.APIUnreachable)
}

func TestAgentThatStartsLoggedOutKeepsItsQueue(t *testing.T) {
	s := supervise(t, impatient)
	s.With("ANTHROPIC_API_KEY=").NewClaude("main").Up()
	agent := s.NewClaude("main")
	id, next := agent.Send("one"), agent.Send("two")
	s.awaitPosts("raised auth-expired")
	s.leftAlone(pastEveryLimit, agent)
	s.awaitPosts("raised auth-expired")
	none(t, "requests to the model", s.Model.Requests())

	s.Rouse("down")
	agent.Up()
	s.AwaitMessage(next, api.Answered)
	seenOnce(t, agent.Conversation().Prompts(), id, next)
	s.oneEpisode(alert.AuthExpired)
}

func TestMendedLoginIsTriedOnOneAgentBeforeTheRest(t *testing.T) {
	// The only trial is the one that the new login brings, however long it takes.
	s := supervise(t, impatient, settings{"auth_trial_seconds": "10m"})
	credentials := s.ClaudePath(".credentials.json")
	s.Write(credentials, "{}")
	var agents []*rig.Agent
	var ids [][]api.MessageID
	for _, name := range []api.AgentName{"first", api.DefaultAgent, "last"} {
		agent := s.NewStandIn(name, standin.Faults{})
		agent.SetLaunch(1, standin.Faults{FailTurns: standin.Auth})
		agents = append(agents, agent.Up())
	}
	for _, agent := range agents {
		ids = append(ids, []api.MessageID{agent.Send("one"), agent.Send("two")})
		s.awaitVerdict(agent, "healthy auth-turn-failure")
		equal(t, "the verdict from the files", s.verdictAt(agent, time.Now()), "healthy auth-turn-failure")
	}
	s.leftAlone(pastEveryLimit, agents...)
	s.awaitPosts("raised auth-expired")

	marker := s.Home.Path("turn-failure", "first.json")
	contains(t, "the failure marker", rig.Read(marker), `"category":"auth","recovery":"operator"`)

	s.Must(os.Chtimes(credentials, time.Now(), time.Now()))
	var restarts, retries []time.Time
	for i, agent := range agents {
		s.AwaitMessage(ids[i][1], api.Answered)
		equal(t, "the first message", s.Peek(ids[i][0]).State, api.Answered)
		seenOnce(t, agent.Saw(standin.Prompted), ids[i]...)
		s.actedOn(agent, "respawn credentials-changed")
		restarts = append(restarts, agent.AwaitEvents(standin.Started, 2)[1].At)
		retries = append(retries, agent.AwaitEvents(standin.Prompted, 2)[1].At)
	}
	trial := slices.MinFunc(retries, time.Time.Compare)
	equal(t, "the restarts before the trial", len(slices.DeleteFunc(restarts, trial.Before)), 1)
	equal(t, "the failure marker is left", rig.Exists(marker), false)
	s.oneEpisode(alert.AuthExpired)
}

func TestUnreachableAPIHoldsEveryAgentAndTheOrchestratorGoesFirst(t *testing.T) {
	s := supervise(t, impatient, neverHung)
	broken := standin.Faults{FailTurns: standin.Transport}
	worker, lead := s.NewStandIn("a-worker", broken).Up(), s.NewStandIn(api.DefaultAgent, broken).Up()
	bystander := s.NewStandIn("bystander", standin.Faults{}).Up()
	worker.Set(standin.Faults{Spin: true})
	s.Model.Stop()
	ids := []api.MessageID{worker.Send("work", "--wait", "received"), lead.Send("lead")}
	s.awaitVerdict(lead, "healthy api-unreachable")
	worker.Set(broken)
	worker.AwaitEvents(standin.Failed, 1)
	ids = append(ids, bystander.Send("later"))
	s.leftAlone(3*time.Second, worker, lead, bystander)
	none(t, "pastes to an agent under the hold", bystander.Saw(standin.Pasted))

	worker.Set(standin.Faults{})
	lead.Set(standin.Faults{})
	s.Must(s.Model.Resume())
	for _, id := range ids {
		s.AwaitMessage(id, api.Answered)
	}
	framed(t, worker.Saw(standin.Prompted), ids[0], ids[0]+".1")
	framed(t, lead.Saw(standin.Prompted), ids[1], ids[1]+".1")
	if pasted := s.logged(worker.Name, "pasted")[1].Time; pasted.Before(s.logged(lead.Name, "pasted")[1].Time) {
		t.Errorf("the worker was continued before the orchestrator")
	}
	s.oneEpisode(alert.APIUnreachable)
	equal(t, "the lines in the ledger of holds", strings.Count(rig.Read(s.Home.Path("api-hold.log")), "\n"), 2)
}

func TestTurnCancelledUnderAHoldIsNotContinued(t *testing.T) {
	s := supervise(t, settings{"api_hold.probe_seconds": "0.5"})
	agent := s.NewStandIn("main", standin.Faults{FailTurns: standin.Transport}).Up()
	s.Model.Stop()
	cancelled, next := agent.Send("unwanted"), agent.Send("next")
	s.awaitVerdict(agent, "healthy api-unreachable")
	s.Rouse("cancel", string(cancelled))
	s.AwaitMessage(cancelled, api.Cancelled)
	agent.Set(standin.Faults{})
	s.Must(s.Model.Resume())
	s.AwaitMessage(next, api.Answered)
	framed(t, agent.Saw(standin.Prompted), cancelled, next)
}

func TestOverloadedAPIIsRetriedWithBackOff(t *testing.T) {
	const firstWait, failures = 500 * time.Millisecond, 4
	s := supervise(t, impatient, neverHung)
	agents := []*rig.Agent{s.NewClaude("one").Up(), s.NewClaude("two").Up()}
	s.failAll(model.Overloaded)
	ids := []api.MessageID{agents[0].Send("work"), agents[1].Send("work")}
	for _, id := range ids {
		s.Await("the turn has outlasted its three attempts", func() bool { return s.Peek(id).Attempts > failures })
	}
	var served atomic.Int32
	s.Model.Use(func(request model.Request) model.Reply {
		served.Add(1)
		return model.Default(request)
	})
	for i, agent := range agents {
		s.AwaitMessage(ids[i], api.Answered)
		pastes := s.logged(agent.Name, "pasted")
		for n := range failures {
			if gap := pastes[n+1].Time.Sub(pastes[n].Time); gap < firstWait<<n {
				t.Errorf("continuation %d came after %v, short of its back-off", n+1, gap)
			}
		}
	}
	s.oneEpisode(alert.APIFailing)
	s.leftAlone(time.Second, agents...)
	equal(t, "the requests that were served", served.Load(), 2)
	for i, agent := range agents {
		seenOnce(t, agent.Conversation().Prompts(), ids[i])
	}
}

func TestLimitIsWaitedOutAcrossARestart(t *testing.T) {
	s := superviseAhead(t, impatient)
	held, eager := s.NewStandIn("held", standin.Faults{}).Up(), s.NewStandIn("eager", standin.Faults{}).Up()
	// A limit names a whole minute.
	reset := time.Now().Add(rig.Patience).Truncate(time.Minute).Add(time.Minute)
	var ids []api.MessageID
	for _, agent := range []*rig.Agent{held, eager} {
		agent.Set(standin.Faults{FailTurns: standin.Limit, ResetAt: reset, ResetZone: "Asia/Kathmandu"})
		ids = append(ids, agent.Send("work"))
	}
	for _, agent := range []*rig.Agent{held, eager} {
		s.awaitVerdict(agent, "healthy usage-limit")
		agent.Set(standin.Faults{})
	}
	s.awaitPosts("raised usage-limit")
	s.restart(home.Daemon)
	s.restart(home.Watcher)
	s.awaitVerdict(held, "healthy usage-limit")
	s.explains(held, "healthy (usage-limit)", "Asia/Kathmandu")
	eager.Pane().Submit("go on")
	eager.AwaitEvents(standin.Answered, 1)
	t.Parallel()

	s.awaitSlowly("the held turn is settled", max(0, time.Until(reset))+rig.Patience, func() bool { return s.Peek(ids[0]).State.Settled() })
	s.AwaitMessage(ids[0], api.Answered)
	framed(t, held.Saw(standin.Prompted), ids[0], ids[0]+".1")
	if at := held.AwaitEvents(standin.Prompted, 2)[1].At; at.Before(reset) {
		t.Errorf("the turn was continued at %v, before the reset at %v", at, reset)
	}
	s.leftAlone(time.Second, held, eager)
	framed(t, eager.Saw(standin.Prompted), ids[1])
	equal(t, "the overtaken message is settled", s.Peek(ids[1]).State.Settled(), true)
	s.oneEpisode(alert.UsageLimit)
}
