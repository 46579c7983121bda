// Package explain puts the watcher's decisions into plain words.
package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"rouse/daemon/brake"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/supervise"
)

// Explanation says how an agent stands, why, and what follows.
type Explanation struct {
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// Next is what rouse will do, and when.
	Next string `json:"next"`
	// Advice is what the user can do.
	Advice string `json:"advice"`
}

// wording is an Explanation in which {name} is the agent and {due} the time of
// the next step.
type wording struct{ summary, next, advice string }

const (
	nothing = "nothing is needed"
	look    = "`rouse attach {name}` shows the pane"
	logIn   = "log in again: `rouse attach {name}`, then /login; for a new API key, `rouse down {name}`, then `rouse up` in a shell that has it"
	trial   = "keeps its messages, and lets one agent try again {trial}, or soon after the login changes"
)

var wordings = map[liveness.Reason]wording{
	liveness.TakenDown:    {"is stopped", "nothing; its queue is kept", "`rouse up {name}` starts it on its session"},
	liveness.PersonQuit:   {"is stopped, because a person quit it", "nothing; its queue is kept", "`rouse up {name}` starts it on its session"},
	liveness.Suspended:    {"is suspended", "starts nothing for it: no turn, child, workflow step or scheduled run; all that it is owed is kept", "`rouse resume {root}` goes on where it stopped"},
	liveness.TaskEnded:    {"is a child whose task has ended", "stops it and forgets it", nothing},
	liveness.ParentDown:   {"is stopped, because its parent is", "starts it again with its parent; its task stays open", "`rouse up` for its parent, or `rouse task cancel`"},
	liveness.AwaitingWord: {"is a child that waits for the daemon's word to start", "starts it once the daemon runs, and has checked its worktree if it has one", "`rouse status` shows whether the daemon is up"},
	liveness.Starting:     {"is starting", "waits for its input box, and starts it again if that has not shown {due}", look},
	liveness.StartBackoff: {"keeps failing to start", "tries again {due}", "mend the cause, then `rouse up {name}` tries at once"},

	liveness.Frozen:   {"is not reading its input", "respawns it on its session {due}, unless it reads or draws first", nothing},
	liveness.TurnHung: {"has a turn that makes no progress, and was sent Escape", "continues the turn once it stops, or respawns it {due}", nothing},

	liveness.UnstickWindow:    {"has not reacted to the last paste", "presses Enter if the text is in the box, and takes the next step {due}", look},
	liveness.UnstickExhausted: {"has not reacted to the last paste", "pastes the text once more, if any is still owed", look},
	liveness.ResubmitPending:  {"has not reacted to the last paste, nor to its repeat", "respawns it on its session {due}", look},
	liveness.IdlePaneOverride: {"has not reacted to the last paste, but is retrying a request", "leaves it alone while it retries", look},

	liveness.AuthHold:        {"is held at a login dialog", "types nothing and respawns nothing; the hold lapses {due}", "finish the login: `rouse attach {name}`"},
	liveness.AuthTurnFailure: {"is held, because its last turn failed on authentication", trial, logIn},
	liveness.AuthExpired:     {"is held, because it is logged out", trial, logIn},
	liveness.APIUnreachable:  {"is held, because the model's API cannot be reached", "probes the API, and continues each failed turn once it answers; the hold lapses {due}", "check the network, proxy and DNS of this host"},
	liveness.UsageLimit:      {"is held by a usage limit", "continues its turn {due}, unless it goes on by itself", "wait, or raise the limit and run `rouse down {name}; rouse up {name}`"},
	liveness.NeedsPerson:     {"needs a person", "types nothing and respawns nothing meanwhile", look},
}

// causes complete "was respawned because".
var causes = map[liveness.Reason]string{
	liveness.ProcessExited:      "its process ended",
	liveness.TargetAbsent:       "its pane was gone, or pastes never showed in it",
	liveness.Frozen:             "input lay unread on its terminal, with no output and no signal",
	liveness.TurnHung:           "its turn made no progress, and Escape did not help",
	liveness.PasteStuck:         "a paste could be neither submitted nor taken out of its input box",
	liveness.StartTimeout:       "it did not get ready in time",
	liveness.DeadThreshold:      "it did not react to a paste within the dead threshold",
	liveness.ResubmitFailed:     "it reacted neither to a paste nor to its repeat",
	liveness.CredentialsChanged: "the login had changed, which only a new process picks up",
	liveness.TurnRejected:       "the API rejected its turn, which a new process may mend",
	liveness.Requested:          "that was asked for",
	liveness.ContextFull:        "its context was still full after compacting",
}

// Cause says why a respawn was ordered.
func Cause(reason liveness.Reason) string { return cmp.Or(causes[reason], string(reason)) }

// Agent explains a report. watched is false when it came from the files alone.
func Agent(r supervise.Report, watched bool, cfg config.Watcher, now time.Time) Explanation {
	w := word(r, watched, cfg)
	due := "shortly"
	if !r.Decision.Due.IsZero() {
		due = When(r.Decision.Due, now)
	}
	auth, nextTrial := r.Facts.Holds.Auth, "shortly"
	if auth.Stands() {
		nextTrial = When(cmp.Or(auth.TrialAt, auth.Since).Add(cfg.AuthTrial), now)
	}
	hung := "in time"
	if r.Turn != nil {
		hung = When(r.Turn.ProgressAt.Add(cfg.TurnHung), now)
	}
	fill := strings.NewReplacer("{name}", string(r.Name), "{root}", string(cmp.Or(r.Spec.Root, r.Name)), "{due}", due, "{trial}", nextTrial, "{hung}", hung)
	return Explanation{
		Summary: string(r.Name) + " " + w.summary, Evidence: evidence(r, watched, now),
		Next: fill.Replace(w.next), Advice: fill.Replace(w.advice),
	}
}

func word(r supervise.Report, watched bool, cfg config.Watcher) wording {
	d := r.Decision
	w, known := wordings[d.Reason]
	switch {
	case !watched && r.State != supervise.StateStopped && r.State != supervise.StateSuspended:
		return wording{"is not supervised, because the watcher does not answer", "nothing until the watcher is back; no message is lost", "`rouse up {name}` starts the watcher"}
	case d.Verdict == liveness.Respawn:
		return wording{"is being respawned, because " + Cause(d.Reason), "ends the old process, resumes the session and goes on with its turn", nothing}
	case d.Verdict == liveness.Blocked:
		return wording{"should be respawned, because " + Cause(d.Reason) + ", but was too recently", "may respawn it {due}", "`rouse down {name}; rouse up {name}` does so now"}
	case d.Reason == liveness.Suspended && r.Brake.By == brake.ByBudget:
		return wording{"is suspended, because the token budget is reached", w.next, w.advice + ", with a new budget"}
	case d.Reason == liveness.NeedsPerson:
		return needsPerson(r.Facts.Pane, w)
	case known:
		return w
	case r.Problem != "":
		return wording{"is " + string(r.State) + ", but the watcher has a problem with it", "keeps trying; until that ends, a message may wait", "`rouse doctor` looks for the cause"}
	case d.Wait == liveness.WaitHold:
		return wordings[liveness.AuthTurnFailure]
	case d.Wait == liveness.WaitRetry:
		return wording{"is waiting after a turn that the API failed", "continues the turn {due}", nothing}
	case r.Turn != nil && len(r.Turn.Calls) > 0:
		return wording{"is running a tool call", "leaves it alone for as long as the call has a process", "`rouse interrupt {name}` stops it"}
	case r.Turn != nil && d.Wait == liveness.WaitReceipt:
		return wording{"has just been pasted a message", "waits for the transcript to hold it, and repeats Enter or the paste if need be", nothing}
	case d.Wait == liveness.WaitBusy:
		return wording{"looks busy, though no turn is known to be open", "types nothing meanwhile, and alerts if that lasts", look}
	case r.Turn != nil && d.Wait != liveness.WaitTurn && d.Wait != "":
		return wording{"has not taken the last paste", "goes on after waiting for " + string(d.Wait), look}
	case r.Turn != nil && (!cfg.DirectEvidence || unrecorded(r)):
		return wording{"is working", "leaves it alone, and alerts if it shows no progress for " + Span(cfg.LongToolCallAlert), "`rouse interrupt {name}` stops it"}
	case r.Turn != nil:
		return wording{"is working", "leaves it alone, and sends Escape only if there is no progress {hung}", "`rouse interrupt {name}` stops it"}
	case d.Wait != "":
		return wording{"is " + string(r.State) + ", with a message waiting", "pastes it after waiting for " + string(d.Wait), look}
	case r.State == supervise.StateIdle:
		return wording{"is idle and healthy", "nothing until a message comes", "`rouse send --to {name} TEXT` gives it work"}
	}
	return wording{"is " + string(r.State), "leaves it alone", look}
}

// unrecorded reports whether the agent is of a kind that is never judged hung.
func unrecorded(r supervise.Report) bool {
	kind, _ := supervise.KindOf(r.Spec)
	_, is := kind.(kinds.Unrecorded)
	return is
}

func needsPerson(pane liveness.Pane, w wording) wording {
	switch {
	case pane.Dialog != kinds.NoDialog:
		w.summary, w.advice = "needs a person: a dialog is open", "answer it: `rouse attach {name}`"
	case pane.Box == kinds.Draft:
		w.summary, w.advice = "needs a person: a draft is in its input box", "send or clear the draft: `rouse attach {name}`"
	default:
		w.summary, w.next, w.advice = "is in a person's hands", "pastes nothing until the typing has paused", nothing
	}
	return w
}

// Span writes a length of time as briefly as a person would say it.
func Span(d time.Duration) string {
	switch d = max(0, d).Round(time.Second); {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%dd", int(d.Hours())/24)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
	case d >= time.Minute:
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	}
	return fmt.Sprintf("%ds", int(d.Seconds()))
}

// When writes a time to come.
func When(t, now time.Time) string {
	return fmt.Sprintf("in %s (%s)", Span(t.Sub(now)), t.Local().Format(time.TimeOnly))
}

// Ago writes a past time.
func Ago(t, now time.Time) string { return Span(now.Sub(t)) + " ago" }
