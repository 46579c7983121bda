package explain

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"rouse/daemon/brake"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

func evidence(r supervise.Report, watched bool, now time.Time) []string {
	lines := []string{"it has no process"}
	if r.PID != 0 {
		lines = []string{fmt.Sprintf("process %d runs in pane %s", r.PID, r.Pane)}
	}
	if r.FailedStarts > 0 {
		lines = append(lines, fmt.Sprintf("failed starts in a row: %d", r.FailedStarts))
	}
	if r.Problem != "" {
		lines = append(lines, r.Problem)
	}
	lines = append(lines, controls(r, now)...)
	if !watched || r.PID == 0 {
		return lines
	}
	lines = append(lines, pane(r.Facts, now)...)
	if t := r.Turn; t != nil {
		lines = append(lines, fmt.Sprintf("turn %s began %s, and last made progress %s", t.ID, Ago(t.StartedAt, now), Ago(t.ProgressAt, now)))
		for _, call := range t.Calls {
			lines = append(lines, fmt.Sprintf("a %s call began %s: %.80s", call.Tool, Ago(call.StartedAt, now), strings.Join(strings.Fields(call.Input), " ")))
		}
	}
	lines = append(lines, Files(r.Files, now)...)
	if r.Facts.Order == nil {
		lines = append(lines, "the daemon does not answer, so no new message can be pasted")
	}
	return lines
}

// Respawn lists the facts on which a past respawn was decided.
func Respawn(r record.Respawn) []string {
	var lines []string
	switch {
	case r.Exit.Code != nil:
		lines = append(lines, fmt.Sprintf("process %d had exited with status %d", r.PID, *r.Exit.Code))
	case r.Facts.Process.Gone:
		lines = append(lines, fmt.Sprintf("process %d had been killed, or had ended unseen", r.PID))
	default:
		lines = append(lines, fmt.Sprintf("process %d was alive", r.PID))
	}
	if r.Turn != "" {
		lines = append(lines, fmt.Sprintf("turn %s was open", r.Turn))
	}
	return append(append(lines, pane(r.Facts, r.At)...), Files(r.Files, r.At)...)
}

var boxes = map[kinds.Box]string{
	kinds.NoBox: "no input box", kinds.EmptyBox: "an empty input box",
	kinds.OurText: "our text in the input box", kinds.Draft: "a draft in the input box",
}

func pane(f liveness.Facts, now time.Time) []string {
	p := f.Pane
	shows := boxes[p.Box]
	switch {
	case p.Reading == liveness.ReadAbsent:
		return []string{"pane: gone"}
	case p.Reading != liveness.ReadOK:
		return []string{"pane: could not be read, which proves nothing"}
	case p.Dialog == kinds.OtherDialog:
		shows = "a dialog"
	case p.Dialog != kinds.NoDialog:
		shows = "a " + string(p.Dialog) + " dialog"
	case p.Blank:
		shows = "nothing drawn"
	case p.Retrying != "":
		shows = "retrying a request, attempt " + p.Retrying
	case p.Working || p.Status == kinds.StatusBusy:
		shows = "a turn under way"
	case p.LoggedOut:
		shows += ", under a login error"
	}
	if !p.OutputAt.IsZero() {
		shows += "; last output " + Ago(p.OutputAt, now)
	}
	lines := []string{"pane: " + shows}
	if p.Unread > 0 {
		lines = append(lines, fmt.Sprintf("terminal: %d bytes of input unread", p.Unread))
	}
	if f.Process.Starved {
		lines = append(lines, "host: short of CPU, memory or disk")
	}
	if p.Viewed {
		lines = append(lines, "a person is attached; last input "+Ago(p.InputAt, now))
	}
	return lines
}

// Files lists what the state files say.
func Files(f liveness.Files, now time.Time) []string {
	var lines []string
	if !f.Anchor.IsZero() {
		reaction := "no signal since"
		if signal := f.Signals.After(f.Anchor); signal != "" {
			reaction = "the agent reacted (signal: " + string(signal) + ")"
		}
		lines = append(lines, "last paste "+Ago(f.Anchor, now)+"; "+reaction)
	}
	if !f.Unresponsive.IsZero() {
		lines = append(lines, "first found unresponsive "+Ago(f.Unresponsive, now))
	}
	if !f.Resubmitted.IsZero() {
		lines = append(lines, "resubmitted "+Ago(f.Resubmitted, now))
	}
	if f.Overrides > 0 {
		lines = append(lines, fmt.Sprintf("unanswered pastes forgiven because the pane looked idle: %d", f.Overrides))
	}
	if m := f.Failure; m.Category != "" {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("a turn failed %s (%s): %.200s", Ago(m.At, now), m.Category, m.Text), ": "))
	}
	return lines
}

// controls lists what the user's brake, budget and requests say.
func controls(r supervise.Report, now time.Time) (lines []string) {
	switch r.Brake.By {
	case brake.ByUser:
		lines = append(lines, "it was suspended on request "+Ago(r.Brake.Since, now))
	case brake.ByBudget:
		lines = append(lines, "it was suspended "+Ago(r.Brake.Since, now)+", and its budget is spent")
	case brake.ByDamage:
		lines = append(lines, "its brake file cannot be read, which counts as suspended")
	}
	if t := r.Tokens; t.Budget > 0 {
		lines = append(lines, fmt.Sprintf("budget: %s of %s tokens used", Count(t.Spent), Count(t.Budget)))
	}
	if r.Facts.Respawn && r.RespawnWait != "" {
		lines = append(lines, "a respawn was asked for, and waits for "+string(r.RespawnWait))
	}
	return lines
}

// Count writes a number of tokens in a few characters.
func Count(n int64) string {
	switch {
	case n >= 999_950_000:
		return fmt.Sprintf("%.1fG", float64(n)/1e9)
	case n >= 999_950:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1000:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return strconv.FormatInt(n, 10)
}
