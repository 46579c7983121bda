package main

import (
	"crypto/rand"
	"strings"
	"time"

	"rouse/watcher/e2e/rig"
)

var sendRow = row{
	name:   "send",
	work:   "a 200-byte message, from the start of the command to the model request",
	rounds: 40,
	target: func(floor time.Duration) time.Duration { return floor + 20*time.Millisecond },
	prepare: func(r *rig.Rig) []contender {
		agent := r.NewClaude("main").Up()
		floor, baseline := startBare(r), startBare(r)
		// This one shows how much of rouse's time the agent spends on having a hook at all.
		hooked := startBare(r, "--settings", `{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "true"}]}]}}`)
		return append([]contender{
			{"floor: a bare tmux paste, no hooks", timeSend(r, floor.Pane, floor.Submit), beside},
			{"rouse send", timeSend(r, agent.Pane(), func(text string) { r.Rouse("send", text) }), judged},
			{"a bare paste, with a hook that does nothing", timeSend(r, hooked.Pane, hooked.Submit), beside},
			{"baseline: paste, sleep 100 ms, Enter", timeSend(r, baseline.Pane, baseline.pasteSleepEnter), beside},
		}, peer.contenders(r)...)
	},
}

// timeSend gives the scripted model any directives with the message.
func timeSend(r *rig.Rig, pane rig.Pane, send func(text string), directives ...string) func() time.Duration {
	return func() time.Duration {
		text, answer := message(directives)
		began := time.Now()
		send(text)
		took := r.AwaitRequest(text).At.Sub(began)
		awaitRest(r, pane, answer)
		return took
	}
}

// message returns 200 bytes that were never sent before, and the answer they get.
func message(directives []string) (text, answer string) {
	answer = rand.Text()
	text = "[[say " + answer + "]] " + strings.Join(directives, " ")
	return text + strings.Repeat("x", 200-len(text)), "● " + answer
}
