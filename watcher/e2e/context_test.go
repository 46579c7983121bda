package e2e

import (
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/e2e/model"
)

func TestFullContextIsCompactedOnceThenMovesToAFreshSession(t *testing.T) {
	s := supervise(t)
	agent := s.NewClaude("main").Up()
	agent.Ask("some history")
	full := agent.Status().Session
	s.Model.Use(func(request model.Request) model.Reply {
		if request.Session == full {
			return model.Reply{Failure: model.PromptTooLong}
		}
		return model.Default(request)
	})
	id := agent.Send("[[say finished]]")
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "finished")
	equal(t, "the compactions", len(s.logged(agent.Name, "the context is full")), 1)
	s.actedOn(agent, "respawn context-full")
	prompts := agent.Conversation().Prompts()
	framed(t, prompts, id)
	contains(t, "the fresh session's first prompt", prompts[0], full+".jsonl")
	s.awaitPosts("raised session-replaced")
	contains(t, "the alert", s.alerts()[0].Reason, "--session "+full)
}

func TestPromptThatIsAlwaysTooLongFailsWithNoLoop(t *testing.T) {
	s := supervise(t)
	agent := s.NewClaude("main").Up()
	repair := s.failAll(model.PromptTooLong)
	first, second := agent.Send("one"), agent.Send("two")
	s.AwaitMessage(first, api.Failed)
	s.AwaitMessage(second, api.Failed)
	asked := len(s.Model.Requests())
	s.Never("the model is asked again", 3*time.Second, func() bool { return len(s.Model.Requests()) > asked })
	equal(t, "the compactions", len(s.logged(agent.Name, "the context is full")), 1)
	s.actedOn(agent, "respawn context-full")
	repair()
	equal(t, "the answer after the repair", agent.Ask("three"), "done")
}

func TestRejectedTurnGetsOneRespawnAndThenFails(t *testing.T) {
	s := supervise(t)
	agent := s.NewClaude("main").Up()
	s.failAll(&model.Failure{Status: 400, Type: "invalid_request_error", Message: "messages.1: unexpected role"})
	s.AwaitMessage(agent.Send("work"), api.Failed)
	s.actedOn(agent, "respawn turn-rejected")
	s.awaitPosts("raised message-failed")
}
