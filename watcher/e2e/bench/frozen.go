package main

import (
	"context"
	"time"

	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
)

// The settings are the defaults, so the wait for evidence is nearly all of it.
// On a starved host that wait is the grace period, and the target is missed.
var frozenRow = row{
	name:   "frozen",
	work:   "an idle agent is frozen, to the model request for its next message",
	rounds: 3,
	target: func(time.Duration) time.Duration { return 25 * time.Second },
	prepare: func(r *rig.Rig) []contender {
		agent := r.NewClaude("main").Up()
		floor := startBare(r)
		return []contender{
			{"floor: killed and resumed at once", timeFrozen(r, floor.Pane, floor.Submit, func(pid int) {
				r.Kill(pid)
				floor.resume()
			}), beside},
			{"rouse", timeFrozen(r, agent.Pane(), func(text string) { r.Rouse("send", text) }, func(int) {}), judged},
		}
	},
}

func timeFrozen(r *rig.Rig, pane rig.Pane, send func(text string), revive func(pid int)) func() time.Duration {
	// Only a session with a turn in it can be resumed.
	timeSend(r, pane, send)()
	return func() time.Duration {
		pid := pane.PID()
		r.Freeze(pid)
		return timeSend(r, pane, func(text string) {
			revive(pid)
			send(text)
			ctx, cancel := context.WithTimeout(context.Background(), 3*rig.Patience)
			defer cancel()
			_, err := r.Model.Await(ctx, model.Asks(text))
			r.Must(err)
		})()
	}
}
