package explain

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

// reasons reads the constants from the source, so that a new one cannot be missed.
func reasons(t *testing.T) (all []liveness.Reason) {
	t.Helper()
	paths, _ := filepath.Glob("../liveness/*.go")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		for _, match := range regexp.MustCompile(`\bReason += "(.+)"`).FindAllSubmatch(text, -1) {
			if !strings.HasSuffix(path, "_test.go") {
				all = append(all, liveness.Reason(match[1]))
			}
		}
	}
	if len(all) < 30 {
		t.Fatalf("found only %q", all)
	}
	return all
}

var now = time.Unix(1800000000, 0)

func explained(r supervise.Report, watched bool) string {
	r.Name, r.PID = "bob", 7
	e := Agent(r, watched, config.Default().Monitor.Watcher, now)
	return strings.Join(append(e.Evidence, e.Summary, e.Next, e.Advice), "\n")
}

func TestEveryReasonHasWords(t *testing.T) {
	// With these nothing is amiss, and the agent's state speaks.
	quiet := map[liveness.Reason]bool{
		liveness.NoPasteYet: true, liveness.PasteInvalid: true, liveness.PasteZero: true,
		liveness.WithinGrace: true, liveness.PasteTooStale: true, liveness.SignalPastPaste: true,
	}
	for _, reason := range reasons(t) {
		_, worded := wordings[reason]
		_, caused := causes[reason]
		if quiet[reason] == (worded || caused) {
			t.Errorf("%s has no words", reason)
		}
		for _, verdict := range []liveness.Verdict{liveness.Healthy, liveness.Waiting, liveness.Respawn, liveness.Blocked} {
			r := supervise.Report{State: supervise.StateIdle}
			r.Decision.Judgement = liveness.Judgement{Verdict: verdict, Reason: reason, Due: now.Add(time.Minute)}
			if text := explained(r, true); regexp.MustCompile(`[{}]|%!|\n\n|\n$`).MatchString(text) {
				t.Errorf("%s %s has a gap:\n%s", verdict, reason, text)
			}
		}
	}
}

func TestAnExplanationGivesTheEvidenceAndTheNextStep(t *testing.T) {
	var waiting, dialog, working supervise.Report
	waiting.Decision.Judgement = liveness.Judgement{Verdict: liveness.Waiting, Reason: liveness.ResubmitPending, Due: now.Add(90 * time.Second)}
	waiting.Files = liveness.Files{Anchor: now.Add(-280 * time.Second), Resubmitted: now.Add(-30 * time.Second)}
	dialog.Decision.Reason = liveness.NeedsPerson
	dialog.Facts.Pane = liveness.Pane{Reading: liveness.ReadOK, Screen: kinds.Screen{Dialog: kinds.QuestionDialog}}
	working.Turn = &supervise.OpenTurn{ID: "m-1", StartedAt: now.Add(-50 * time.Hour), ProgressAt: now.Add(-time.Minute)}
	for text, wants := range map[string][]string{
		explained(waiting, true):  {"last paste 4m40s ago; no signal since", "resubmitted 30s ago", "respawns it on its session in 1m30s", "proves nothing"},
		explained(waiting, false): {"bob is not supervised", "`rouse up bob`"},
		explained(dialog, true):   {"pane: a question dialog", "answer it: `rouse attach bob`"},
		explained(working, true):  {"turn m-1 began 2d ago", "no progress in 14m00s"},
		strings.Join(Respawn(record.Respawn{PID: 7, Exit: liveness.Exit{Code: new(3)}, Turn: "m-1"}), "\n"): {"exited with status 3", "turn m-1 was open"},
	} {
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("%q is not in:\n%s", want, text)
			}
		}
	}
}

func TestNoEscapeIsPromisedWhereNoneWouldBeSent(t *testing.T) {
	r := supervise.Report{Turn: &supervise.OpenTurn{ID: "m-1", StartedAt: now, ProgressAt: now}}
	cfg := config.Default().Monitor.Watcher
	for wait, want := range map[liveness.Wait]string{
		liveness.WaitTurn: "sends Escape", liveness.WaitBusy: "alerts if that lasts", liveness.WaitScreen: "the input box to show",
	} {
		if r.Decision.Wait = wait; !strings.Contains(Agent(r, true, cfg, now).Next, want) {
			t.Errorf("waiting for %s, next is %q", wait, Agent(r, true, cfg, now).Next)
		}
	}
	r.Decision.Wait, cfg.DirectEvidence = liveness.WaitTurn, false
	if next := Agent(r, true, cfg, now).Next; !strings.Contains(next, "alerts if it shows no progress for 1h00m") {
		t.Errorf("with no direct evidence, next is %q", next)
	}
}

func TestAgentThatTheWatcherCannotServeIsNotCalledHealthy(t *testing.T) {
	text := explained(supervise.Report{State: supervise.StateIdle, Problem: "no space left"}, true)
	if strings.Contains(text, "idle and healthy") || !strings.Contains(text, "no space left") || !strings.Contains(text, "a message may wait") {
		t.Errorf("got:\n%s", text)
	}
}
