package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
	"rouse/watcher/internal/liveness"
)

// overOnePass is longer than the watcher ever goes without looking again.
const overOnePass = 7 * time.Second

// holdTurn stops the answer to any prompt that holds text, until release is called.
func holdTurn(r *rig.Rig, text string) (release func()) {
	gate := make(chan struct{})
	r.Model.Use(func(request model.Request) model.Reply {
		reply := model.Default(request)
		if model.Asks(text)(request) {
			reply.Pause = gate
		}
		return reply
	})
	return func() { close(gate) }
}

func TestHundredMessagesBackToBackAreHundredTurns(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	var ids []api.MessageID
	for i := range 100 {
		ids = append(ids, agent.Send(fmt.Sprintf("[[say %d]]", i)))
	}
	for i, id := range ids {
		equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, fmt.Sprint(i))
	}
	equal(t, "requests", len(r.Model.Requests()), 100)
	framed(t, agent.Conversation().Prompts(), ids...)
}

func TestMessageReachesTheModelAsTheUsersOwnRequest(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	for i, text := range []string{
		strings.Repeat("one of many lines\n", 300),
		strings.Repeat("a single long line ", 300),
		strings.Repeat("日本語🙂", 500),
		strings.Repeat("as much as a message may hold ..", api.MaxMessageBytes/32),
	} {
		r.AwaitMessage(agent.Send(text), api.Answered)
		prompt := r.Model.Requests()[i].Messages.Prompt()
		verbatim(text).check(t, prompt)
		// The model obeys wrapped text only if it is the whole prompt, or the rest says so.
		if before, _, wrapped := strings.Cut(prompt, "<pasted_content"); wrapped && len(text) < 10_000 {
			t.Errorf("a message of %d bytes is marked as pasted, after %q", len(text), before)
		}
	}
}

func TestMessageWaitsOutALongTurn(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	release := holdTurn(r, "long")
	first := agent.Send("long", "--wait", "received")
	disturbed := func() bool {
		return len(r.Model.Requests()) > 1 || r.Peek(first).State != api.Received
	}
	r.Never("the long turn is disturbed", time.Minute, disturbed)

	sent := r.Try("send", "second")
	second := api.MessageID(r.Output(sent))
	contains(t, "what send says that it waits behind", sent.Stderr, "behind")
	r.Never("the second message goes out", overOnePass, func() bool { return disturbed() || r.Peek(second).State != api.Queued })
	release()
	r.AwaitMessage(first, api.Answered)
	r.AwaitMessage(second, api.Answered)
	framed(t, agent.Conversation().Prompts(), first, second)
}

func TestIgnoredEnterIsPressedAgainAlone(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{IgnoreEnter: time.Hour}).Up()
	id := agent.Send(strings.Repeat("a line of a 5 KB message\n", 200))
	agent.AwaitEvents(standin.EnterIgnored, 2)
	equal(t, "the message, while Enter is ignored", r.Peek(id).State, api.Sent)

	agent.Set(standin.Faults{})
	r.AwaitMessage(id, api.Answered)
	framed(t, agent.Saw(standin.Prompted), id)
	equal(t, "pastes", strings.Count(strings.Join(agent.Saw(standin.Pasted), ""), "[end rouse "), 1)
}

func TestSwallowedPasteIsPastedAgain(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{SwallowPastes: 1}).Up()
	id := agent.Send("hello")
	r.AwaitMessage(id, api.Answered)
	equal(t, "swallowed pastes", len(agent.Saw(standin.Swallowed)), 1)
	framed(t, agent.Saw(standin.Prompted), id)
}

func TestTextLeftInTheBoxByAKilledWatcherIsItsOwnTurn(t *testing.T) {
	r := world(t)
	r.Run(home.Daemon)
	watcher := r.Run(home.Watcher)
	agent := r.NewStandIn("main", standin.Faults{IgnoreEnter: time.Hour}).Up()
	first := agent.Send("first")
	agent.AwaitEvents(standin.EnterIgnored, 1)
	r.Kill(watcher)
	second := agent.Send("second")
	agent.Set(standin.Faults{})

	r.Run(home.Watcher)
	r.AwaitMessage(second, api.Answered)
	r.AwaitMessage(first, api.Answered)
	framed(t, agent.Saw(standin.Prompted), first, second)
}

func TestMessageGoesOutAfterAStaleScreen(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{NoStatusFile: true, LookBusy: true}).Up()
	agent.Pane().AwaitText("esc to interrupt")
	id := agent.Send("hello")
	r.Await("the message waits", func() bool { return strings.Contains(r.Rouse("why", "--json"), string(liveness.WaitBusy)) })
	// Only the screen tells of this.
	agent.Set(standin.Faults{NoStatusFile: true})
	r.AwaitMessage(id, api.Answered)
	framed(t, agent.Saw(standin.Prompted), id)
	none(t, "prompts entered during a turn", agent.Saw(standin.Enqueued))
}

func TestRefusedMessageFailsAndTheQueueMovesOn(t *testing.T) {
	r := world(t)
	r.Write(r.ClaudePath("settings.json"), `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "! grep -q forbidden || exit 2"}]}]}}`)
	agent := r.NewClaude("main").Up()
	refused, next := agent.Send("forbidden"), agent.Send("allowed")
	contains(t, "the reason", r.AwaitMessage(refused, api.Failed).Reason, "refused")
	r.AwaitMessage(next, api.Answered)
	framed(t, agent.Conversation().Prompts(), next)
}

func TestMessageGoesOutWithNoEventAfterAStaleStatus(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	status := r.ClaudePath("sessions", fmt.Sprint(agent.PID(), ".json"))
	r.Await("the status is idle", func() bool { return strings.Contains(rig.Read(status), `"idle"`) })
	r.Write(status, strings.Replace(rig.Read(status), `"idle"`, `"busy"`, 1))
	// A fresh drawing makes that believable. Then only time passes.
	agent.Set(standin.Faults{Suggestion: "drawn"})
	agent.Pane().AwaitBox("drawn")
	id := agent.Send("hello")
	r.AwaitMessage(id, api.Answered)
	framed(t, agent.Saw(standin.Prompted), id)
}

func TestSilentlyDroppedMessageFailsAndIsNotPastedAgain(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{RefusePrompts: true}).Up()
	id := agent.Send("hello")
	contains(t, "the reason", r.AwaitMessage(id, api.Failed).Reason, "refused")
	framed(t, agent.Saw(standin.Refused), id)
	equal(t, "the alert", awaitAlerts(r)[0].Key, alert.MessageFailed)
}

func TestDeliveryWorksWithTheUsersHooksDisabled(t *testing.T) {
	r := world(t)
	r.Write(r.ClaudePath("settings.json"), `{"disableAllHooks": true}`)
	agent := r.NewClaude("main").Up()
	equal(t, "the first answer", agent.Ask("[[say one]]"), "one")
	equal(t, "the second answer", agent.Ask("[[say two]]"), "two")
	equal(t, "requests", len(r.Model.Requests()), 2)
}

func TestMessageThatQuotesAFrameSettlesNoOtherMessage(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	first := agent.Send("[[say one]]")
	r.AwaitMessage(first, api.Answered)
	quoted := r.Model.Requests()[0].Messages.Prompt()
	equal(t, "the answer", agent.Ask("Earlier I wrote:\n"+quoted+"\n[[say two]]"), "two")
	equal(t, "the first answer", r.Message(first).Answer, "one")
	equal(t, "requests", len(r.Model.Requests()), 2)
}
