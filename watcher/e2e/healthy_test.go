package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestIdleAgentCostsNoRespawnAlertOrToken(t *testing.T) {
	const longest = 1500 * time.Millisecond
	s := supervise(t)
	agent := s.NewClaude("main").Up()
	agent.Ask("hello")
	tiny := settings{"stale_paste_ceiling_seconds": longest.String(), "orchestrator_dead_threshold_seconds": "1"}
	for _, key := range []string{
		"paste_response_grace", "unstick_window", "frozen", "turn_hung", "long_tool_call_alert",
		"dialog_alert", "blocked_queue_alert", "receipt_wait", "start_timeout",
	} {
		tiny[key+"_seconds"] = "0.3"
	}
	s.configure(tiny)
	s.restart(home.Watcher)
	s.leftAlone(10*longest, agent)
	none(t, "alerts", s.alerts())
	equal(t, "the requests to the model", len(s.Model.Requests()), 1)
	equal(t, "the state", agent.Status().State, "idle")
}

func TestSilentToolCallIsUntouchedWhileAnotherAgentRespawns(t *testing.T) {
	s := supervise(t, impatient, settings{"long_tool_call_alert_seconds": (2 * shortLimit).String()})
	agent, other := s.NewClaude("main").Up(), s.NewStandIn("other", standin.Faults{}).Up()
	command, open := s.gate(agent)
	id, next := agent.Send("[[run "+command+" && touch finished]]"), agent.Send("next")
	s.awaitGateReached(agent)

	otherCommand, _ := s.gate(other)
	otherID := other.Send("[[run " + otherCommand + "]]")
	s.awaitGateReached(other)
	other.Kill()
	s.leftAlone(3*shortLimit, agent)
	s.AwaitMessage(otherID, api.Answered)
	s.awaitPosts("raised long-tool-call")
	s.explains(agent, "healthy", "a Bash call began", command, "1 message, waiting for the open turn to end")

	open()
	s.AwaitMessage(next, api.Answered)
	equal(t, "the call ran to its end", rig.Exists(agent.Path("finished")), true)
	framed(t, agent.Conversation().Prompts(), id, next)
	s.oneEpisode(alert.LongToolCall)
}

func TestSlowAnswerIsNoHang(t *testing.T) {
	s := supervise(t, impatient)
	agent := s.NewClaude("main").Up()
	const pace = 100 * time.Millisecond
	answer := strings.TrimSpace(strings.Repeat("word ", int(pastEveryLimit/pace)))
	equal(t, "the answer", agent.Ask(fmt.Sprintf("[[slow %s]] [[say %s]]", pace, answer)), answer)
	s.leftAlone(0, agent)
}

func TestQuotedLoginErrorStartsNoGate(t *testing.T) {
	const quote = "Invalid API key · Please run /login"
	s := supervise(t, impatient)
	agent := s.NewClaude("main").Up()
	for _, text := range []string{
		"[[say " + quote + "]]",
		"[[say Not logged in · Please run /login. API Error: Connection refused (ECONNREFUSED). You've hit your limit · resets 3pm]]",
		"[[run echo '" + quote + "']] [[say ⎿  " + quote + "]]",
		"it says:\n  ⎿  " + quote + "\nSelect login method:\n❯ 1. Yes\nesc to cancel",
	} {
		agent.Ask(text)
		s.Never("a gate begins", time.Second, func() bool { return len(s.logged(agent.Name, "gate")) > 0 })
	}
	none(t, "alerts", s.alerts())
}
