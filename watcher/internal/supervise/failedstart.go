package supervise

import (
	"fmt"
	"slices"
	"strings"

	"rouse/watcher/internal/liveness"
)

// noteFailedStart records why a process never got ready, in its own last words.
func (a *agent) noteFailedStart(exit liveness.Exit, screen string) {
	words := lastWords(screen)
	// tmux drops the last output of about one process in a thousand. So a single
	// silent exit replaces no earlier words, and the retry that is due at once may bring some.
	silent := exit.Code != nil && len(words) == 0
	doubted := silent && !a.exitedSilently && (a.rec.Problem != "" || a.mind.Starts.NotBefore.Before(a.now()))
	if a.exitedSilently = silent; doubted {
		return
	}
	problem := "the agent did not get ready in time"
	if exit.Code != nil {
		problem = fmt.Sprintf("the agent exited with status %d before it was ready", *exit.Code)
	}
	a.rec.Problem = strings.Join(append([]string{problem}, words...), "\n  ")
	a.giveUpIfUnproven()
}

func lastWords(screen string) []string {
	const shown = 10
	lines := slices.DeleteFunc(strings.Split(screen, "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "Pane is dead") })
	return lines[max(0, len(lines)-shown):]
}

// giveUpIfUnproven stops an agent that has never started as it was asked for:
// the user who asked is waiting, and is told why.
func (a *agent) giveUpIfUnproven() {
	if !a.rec.Proven && a.awaited > 0 {
		a.mind.Down = liveness.TakenDown
	}
}
