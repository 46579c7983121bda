package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"rouse/daemon/brake"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/meter"
	"rouse/watcher/internal/supervise"
)

// brief is how an agent stands, and the step that its countdown leads to.
type brief struct{ text, next string }

var briefs = map[liveness.Reason]brief{
	liveness.TakenDown:        {"taken down", ""},
	liveness.Suspended:        {"waits for `rouse resume`", ""},
	liveness.PersonQuit:       {"a person quit it", ""},
	liveness.TaskEnded:        {"its task has ended", ""},
	liveness.ParentDown:       {"its parent is down", ""},
	liveness.AwaitingWord:     {"waits for the daemon", ""},
	liveness.Starting:         {"not ready yet", "restart"},
	liveness.StartBackoff:     {"fails to start", "next try"},
	liveness.Frozen:           {"reads no input", "respawn"},
	liveness.TurnHung:         {"turn is hung", "respawn"},
	liveness.UnstickWindow:    {"no reaction", "next step"},
	liveness.UnstickExhausted: {"no reaction", ""},
	liveness.ResubmitPending:  {"no reaction", "respawn"},
	liveness.IdlePaneOverride: {"retrying a request", ""},
	liveness.AuthHold:         {"needs you: login dialog", ""},
	liveness.AuthTurnFailure:  {"needs you: login failed", ""},
	liveness.AuthExpired:      {"needs you: logged out", ""},
	liveness.APIUnreachable:   {"API unreachable", "hold ends"},
	liveness.UsageLimit:       {"usage limit", "goes on"},
}

// Brief says in a few words what an agent is at, with its countdown if it has
// one. It is empty for an idle agent.
func Brief(r supervise.Report, now time.Time) string {
	b := briefOf(r, now)
	if b.next == "" || r.Decision.Due.IsZero() {
		return b.text
	}
	return b.text + "; " + b.next + " in " + Span(r.Decision.Due.Sub(now))
}

func briefOf(r supervise.Report, now time.Time) brief {
	d, pane := r.Decision, r.Facts.Pane
	known, isKnown := briefs[cmp.Or(r.Hold(), d.Reason)]
	switch {
	case d.Reason == liveness.Suspended && r.Brake.By == brake.ByBudget:
		return brief{"its token budget is spent", ""}
	case d.Verdict == liveness.Respawn:
		return brief{"respawning: " + string(d.Reason), ""}
	case d.Verdict == liveness.Blocked:
		return brief{"stuck", "respawn"}
	case isKnown:
		return known
	case r.Problem != "":
		return brief{r.Problem, ""}
	case d.Verdict == "" && r.State == supervise.StateUnknown:
		return brief{"not supervised", ""}
	case d.Verdict != liveness.Healthy && d.Verdict != "":
		return brief{string(d.Reason), ""}
	case pane.Dialog != kinds.NoDialog:
		return brief{"needs you: a dialog is open", ""}
	case d.Reason == liveness.NeedsPerson && pane.Box == kinds.Draft:
		return brief{"needs you: a draft is in its box", ""}
	case d.Wait == liveness.WaitRetry:
		return brief{"the API failed", "next try"}
	case pane.Retrying != "":
		return brief{"retrying a request, " + pane.Retrying, ""}
	case r.Turn != nil && len(r.Turn.Calls) > 0:
		call := r.Turn.Calls[0]
		return brief{fmt.Sprintf("%s for %s: %.200s", call.Tool, Span(now.Sub(call.StartedAt)), call.Input), ""}
	case r.Turn != nil:
		return brief{"working for " + Span(now.Sub(r.Turn.StartedAt)), ""}
	case d.Reason == liveness.NeedsPerson:
		return brief{"a person is typing", ""}
	case d.Wait != "":
		return brief{"waits for " + string(d.Wait), ""}
	}
	return brief{}
}

// Screen returns the rows of a screen that have text, for a narrower terminal
// than the pane: rules are cut to a length, and wide padding is taken out.
func Screen(screen string, rule int) (rows []string) {
	for row := range strings.Lines(screen) {
		row = strings.TrimRight(row, " \n\u00a0")
		if strings.Trim(row, "─╌▔") == "" {
			row = fmt.Sprintf("%.*s", rule, row)
		} else if text := strings.TrimLeft(row, " "); len(row)-len(text) > 20 {
			row = "    " + text
		}
		if row != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

// Tokens shows the tokens of the kinds that a budget counts, and how much of
// the budget is used if there is one.
func Tokens(t meter.Reading) string {
	if t.Budget == 0 {
		return Count(t.Counted())
	}
	return fmt.Sprintf("%s (%d%%)", Count(t.Counted()), t.Spent*100/t.Budget)
}
