package main

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"rouse/watcher/e2e/rig"
)

// quiet is left after each turn, since the agent goes on working for a moment and
// would take that time from the next contender.
const quiet = 200 * time.Millisecond

// bare is Claude Code in a pane, with no rouse.
type bare struct {
	rig.Pane
	r       *rig.Rig
	session string
}

func startBare(r *rig.Rig, args ...string) bare {
	session := uuid.NewString()
	b := bare{r.In(r.Mkdir(session)).NewPane(append([]string{rig.ClaudeProgram(), "--session-id", session}, args...)...), r, session}
	b.awaitReady()
	return b
}

// awaitReady looks at the screen only once the status file is there, so that
// looking takes next to nothing from the start that it times.
func (b bare) awaitReady() {
	path := b.r.ClaudePath("sessions", strconv.Itoa(b.PID())+".json")
	hurry := func(done func() bool) {
		for ctx := b.r.Context(); !done(); <-time.After(2 * time.Millisecond) {
			b.r.Must(ctx.Err())
		}
	}
	hurry(func() bool {
		var file struct{ Status string }
		return json.Unmarshal([]byte(rig.Read(path)), &file) == nil && file.Status == "idle"
	})
	hurry(func() bool {
		_, shown := b.Box()
		return shown
	})
}

// pasteSleepEnter is how a shell script would send.
func (b bare) pasteSleepEnter(text string) {
	b.Write(rig.Bracketed(text))
	<-time.After(100 * time.Millisecond)
	b.r.Tmux("send-keys", "-t", b.ID, "Enter")
}

func awaitRest(r *rig.Rig, pane rig.Pane, answer string) {
	r.Await("the turn is over", func() bool {
		screen := pane.Screen()
		return strings.Contains(screen, answer) && !strings.Contains(screen, "esc to interrupt")
	})
	<-time.After(quiet)
}
