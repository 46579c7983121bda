package e2e

import (
	"encoding/json"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
)

var backgroundCalls = map[string]string{
	"Bash":  `{"command": "sh wait.sh", "run_in_background": true}`,
	"Agent": `{"description": "wait", "prompt": "[[run sh wait.sh]]", "subagent_type": "general-purpose", "run_in_background": true}`,
}

// startBackground has a first turn leave the agent's gate command running. The
// answer to a notification waits for noticed, unless that is nil.
func (s *supervised) startBackground(agent *rig.Agent, tool string, noticed <-chan struct{}) {
	s.t.Helper()
	s.Model.Use(func(request model.Request) model.Reply {
		switch {
		case request.Seq == 0:
			return model.Reply{Call: &model.Call{Tool: tool, Input: json.RawMessage(backgroundCalls[tool])}}
		case noticed != nil && isNotification(request):
			return model.Reply{Text: "noted", Pause: noticed}
		}
		return model.Default(request)
	})
	equal(s.t, "the first answer", agent.Ask("[[say started]]"), "started")
	s.awaitGateReached(agent)
}

func TestBrokenTurnsGoOnBesideABackgroundSubagent(t *testing.T) {
	s := supervise(t, impatient)
	agent := s.NewClaude("main").Up()
	s.gate(agent)
	s.startBackground(agent, "Agent", nil)
	equal(t, "the answer of the turn that failed", agent.Ask("[[fail 529]] [[say second]]"), "second")
	equal(t, "the answer of the turn that hung", agent.Ask("[[stall]] [[say third]]"), "third")
	s.actedOn(agent, "interrupt turn-hung")
}

// A resumed agent tells itself of the work that was lost, just as the next message comes.
func TestNotificationAtAResumeTakesNoMessagesAnswer(t *testing.T) {
	for tool := range backgroundCalls {
		t.Run(tool, func(t *testing.T) {
			s := supervise(t)
			agent := s.NewClaude("main").Up()
			s.gate(agent)
			s.startBackground(agent, tool, nil)
			agent.Kill()
			equal(t, "the answer", agent.Ask("[[slow 200ms]] [[say after the resume]]"), "after the resume")
			equal(t, "the messages in the conversation", len(rig.Frames(agent.Conversation().Prompts())), 2)
		})
	}
}

func TestBackgroundWorkThatOutlivesItsTurnHoldsNothingUp(t *testing.T) {
	for tool := range backgroundCalls {
		t.Run(tool, func(t *testing.T) {
			s := supervise(t, impatient)
			agent := s.NewClaude("main").Up()
			_, open := s.gate(agent)
			noticed := make(chan struct{})
			s.startBackground(agent, tool, noticed)
			equal(t, "the answer while the work goes on", agent.Ask("[[say second]]"), "second")
			s.leftAlone(pastEveryLimit, agent)
			equal(t, "the answer past every limit", agent.Ask("[[say third]]"), "third")

			// The test holds the notification's turn up, for as long as the machine takes.
			s.configure(impatient, neverHung)
			s.restart(home.Watcher)
			open()
			_, err := s.Model.Await(s.Context(), isNotification)
			s.Must(err)
			id := agent.Send("[[say fourth]]")
			s.Never("a paste goes into the notification's turn", time.Second, func() bool { return s.Peek(id).State != api.Queued })
			close(noticed)
			equal(t, "the answer after the notification", s.AwaitMessage(id, api.Answered).Answer, "fourth")
			equal(t, "the messages in the conversation", len(rig.Frames(agent.Conversation().Prompts())), 4)
			s.leftAlone(0, agent)
			none(t, "alerts", s.alerts())
		})
	}
}

func isNotification(request model.Request) bool {
	for i := len(request.Messages) - 1; i >= 0 && request.Messages[i].Role != model.Assistant; i-- {
		if request.Messages[i].Content.Mentions("<task-notification>") {
			return true
		}
	}
	return false
}

func TestSilentCallOfAForegroundSubagentIsLeftAlone(t *testing.T) {
	s := supervise(t, impatient)
	agent := s.With("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1").NewClaude("main").Up()
	_, open := s.gate(agent)
	s.Model.Use(func(request model.Request) model.Reply {
		if request.Seq == 0 {
			return model.Reply{Call: &model.Call{Tool: "Agent", Input: json.RawMessage(`{"description": "wait", "prompt": "[[run sh wait.sh]]", "subagent_type": "general-purpose"}`)}}
		}
		return model.Default(request)
	})
	id := agent.Send("[[say delegated]]")
	s.awaitGateReached(agent)
	s.leftAlone(pastEveryLimit, agent)
	equal(t, "the message", s.Peek(id).State, api.Received)
	open()
	equal(t, "the answer", s.AwaitMessage(id, api.Answered).Answer, "delegated")
}
