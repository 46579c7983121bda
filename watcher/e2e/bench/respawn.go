package main

import (
	"time"

	"rouse/watcher/e2e/rig"
)

// An agent is ready when it takes a message, so each contender is timed to the
// request for one that is sent just after the kill. That way none can win by
// calling the agent ready too early.
var respawnRow = row{
	name:   "respawn",
	work:   "kill -9 of an idle agent, to the model request for its next message",
	rounds: 15,
	target: func(floor time.Duration) time.Duration { return floor + 100*time.Millisecond },
	prepare: func(r *rig.Rig) []contender {
		agent := r.NewClaude("main").Up()
		floor, baseline := startBare(r), startBare(r)
		return []contender{
			{"floor: respawn-pane at once, a bare paste", timeRespawn(r, floor.Pane, floor.Submit, floor.resume), beside},
			{"rouse", timeRespawn(r, agent.Pane(), func(text string) { r.Rouse("send", text) }, func() {}), judged},
			{"baseline: the same, with paste, sleep, Enter", timeRespawn(r, baseline.Pane, baseline.pasteSleepEnter, baseline.resume), beside},
		}
	},
}

func (b bare) resume() {
	b.r.Tmux("respawn-pane", "-k", "-t", b.ID, rig.ClaudeProgram(), "--resume", b.session)
	b.awaitReady()
}

func timeRespawn(r *rig.Rig, pane rig.Pane, send func(text string), revive func()) func() time.Duration {
	// Only a session with a turn in it can be resumed.
	timeSend(r, pane, send)()
	return func() time.Duration {
		pid := pane.PID()
		return timeSend(r, pane, func(text string) {
			r.Kill(pid)
			revive()
			send(text)
		})()
	}
}
