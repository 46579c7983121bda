package turns

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

var (
	hookKinds = map[string]kinds.EventKind{
		"submit": kinds.Submitted, "pre": kinds.CallBegan, "post": kinds.CallEnded, "stop": kinds.Stopped, "failure": kinds.Failed,
	}
	lineKinds = map[string]kinds.EventKind{
		"USER": kinds.Prompted, "CALL": kinds.CallBegan, "RESULT": kinds.CallRecorded, "ANSWER": kinds.Answered,
		"CLOSED": kinds.Closed, "ERROR": kinds.Failed, "ESCAPE": kinds.Interrupted, "REFUSED": kinds.Refused, "BACK": kinds.SentBack,
	}
	views = map[string]View{
		"busy": {Box: kinds.EmptyBox}, "idle": {Idle: true, Box: kinds.EmptyBox}, "quiet": {Idle: true, Box: kinds.EmptyBox, Quiet: true},
		"returned": {Idle: true, Box: kinds.OurText, Quiet: true},
	}
)

// play tells a ledger a story, and returns the facts that it has for the daemon.
// A step is a hook (lower case) or a transcript line (upper case), with
// ":prompt:text" if it has them, a view of the pane, or something that rouse
// does. The ledger goes through JSON after each, as if the watcher had died.
func play(t *testing.T, story string) (*Ledger, string) {
	t.Helper()
	l, now := &Ledger{}, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var told []string
	for step := range strings.FieldsSeq(story) {
		now = now.Add(time.Second)
		take(t, l, step, now)
		for _, fact := range l.TakeFacts() {
			told = append(told, describe(fact))
		}
		text, err := json.Marshal(l)
		if l = (&Ledger{}); err != nil || json.Unmarshal(text, l) != nil {
			t.Fatalf("the ledger cannot be stored after %s: %v", step, err)
		}
	}
	return l, strings.Join(told, ", ")
}

func take(t *testing.T, l *Ledger, step string, now time.Time) {
	t.Helper()
	parts := strings.Split(step+"::", ":")
	name := parts[0]
	event := kinds.Event{At: now, Prompt: kinds.PromptID(parts[1]), Text: parts[2], Internal: parts[2] == "internal"}
	event.Call = kinds.Call{ToolCall: api.ToolCall{ID: cmp.Or(parts[2], "c")}, Nested: parts[2] == "nested"}
	if frame := api.FrameID(parts[2]); strings.HasPrefix(parts[2], "m") {
		event.Text = kinds.FirstLine(frame) + kinds.LastLine(frame)
	}
	if event.Kind = hookKinds[name]; event.Kind != kinds.Nothing {
		l.Fold([]kinds.Event{event}, nil)
		return
	}
	if event.Kind = lineKinds[name]; event.Kind != kinds.Nothing {
		l.Fold(nil, []kinds.Event{event})
		return
	}
	if view, found := views[name]; found {
		for _, turn := range l.Settle(view, now) {
			l.Break(turn, "failed", true, now)
		}
		return
	}
	switch name {
	case "paste":
		l.Begin(api.Delivery{Turn: "m", Attempt: 1}, now)
	case "again":
		l.Begin(l.Parked[0].Delivery, now)
	case "emit":
		l.BeginEmit(now)
	case "die":
		l.Died("died", false, now)
	case "unwant":
		l.Obey(api.Order{Interrupt: "m"}, now)
	case "remedy":
		l.Open[0].Remedy = true
	case "clear":
		l.Pasted().Paste.Cleared = true
	case "release":
		l.Release("stopped", now)
	case "forget":
		l.Forgotten(now)
	default:
		t.Fatalf("no such step: %s", step)
	}
}

func describe(fact api.Fact) string {
	who := "other"
	if fact.Turn == "m" {
		who = fmt.Sprint("m", fact.Attempt)
	}
	words := []string{who, string(fact.Kind)}
	add := func(word string, holds bool) {
		if holds {
			words = append(words, word)
		}
	}
	add(fact.Text, fact.Kind == api.TurnAnswered)
	add("internal", fact.Internal)
	if b := fact.Break; b != nil {
		add("landed", b.Landed)
		add("free", b.Free)
		for _, call := range b.Calls {
			add(call.ID+"="+string(call.State), true)
		}
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, stories map[string]string) {
	t.Helper()
	for story, want := range stories {
		if _, got := play(t, story); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", story, got, want)
		}
	}
}

// landed is a message that the transcript holds.
const landed = "paste submit:p:m USER:p:m "

func TestOnlyTheTranscriptIsAReceipt(t *testing.T) {
	expect(t, map[string]string{
		"paste quiet":                              "",
		"paste submit:p:m idle":                    "",
		"paste submit:p:m stop:p:yes idle":         "",
		landed + "busy USER:p:m":                   "m1 received",
		"paste USER:p:m":                           "m1 received",
		"paste submit:p:m quiet":                   "m1 failed",
		"paste submit:p:m returned":                "",
		"paste REFUSED::m clear idle":              "m1 failed",
		"paste submit:p:m2 USER:p:m2 idle":         "other turn-started, other received",
		landed + "ANSWER::a ANSWER::b CLOSED idle": "m1 received, m1 answered ab",
	})
}

// Whatever the lag between hooks and lines, and whenever the pane is read.
func TestTurnIsToldOnceHoweverFarTheTranscriptLags(t *testing.T) {
	hooks := strings.Fields("submit:p:m pre:p post:p stop:p:yes")
	lines := strings.Fields("USER:p:m CALL RESULT ANSWER::yes CLOSED")
	var weave func(story string, h, l int)
	weave = func(story string, h, l int) {
		if story += " busy"; h == len(hooks) {
			story += " idle"
		} else {
			weave(story+" "+hooks[h], h+1, l)
		}
		if l < len(lines) && (l < h || h == len(hooks)) {
			weave(story+" "+lines[l], h, l+1)
		}
		if h+l < len(hooks)+len(lines) {
			return
		}
		ledger, told := play(t, story+" quiet")
		facts := slices.Sorted(strings.SplitSeq(told, ", "))
		if !slices.Equal(facts, []string{"m1 answered yes", "m1 received", "m1 tool-ended", "m1 tool-started"}) || len(ledger.Open) > 0 {
			t.Errorf("%s: told %s, with %d open", story, told, len(ledger.Open))
		}
	}
	weave("paste", 0, 0)
}

func TestLateEventsOfOneTurnDoNotEndTheNext(t *testing.T) {
	expect(t, map[string]string{
		landed + "stop:p:a ANSWER::a idle submit:q:hi CLOSED USER:q:hi busy": "m1 received, m1 answered a, other turn-started, other received",
		landed + "stop:p:a idle submit:q:hi ANSWER::a CLOSED USER:q:hi busy": "m1 received, other turn-started, other received, m1 answered a",
		landed + "ANSWER::a CLOSED busy stop:p:a submit:p:m quiet":           "m1 received, m1 answered a",
	})
}

func TestAnAnswerIsNotToldBeforeALiveAgentHasWrittenItDown(t *testing.T) {
	expect(t, map[string]string{
		landed + "stop:p:a idle":                         "m1 received",
		landed + "stop:p:a ANSWER::a BACK stop:p:b idle": "m1 received",
		landed + "stop:p:a idle ANSWER::a idle":          "m1 received, m1 answered a",
		landed + "ANSWER::a busy stop:p:a idle":          "m1 received, m1 answered a",
		landed + "stop:p:a CLOSED idle":                  "m1 received, m1 answered a",
		landed + "stop:p:a quiet":                        "m1 received, m1 answered a",
		landed + "stop:p:a die":                          "m1 received, m1 answered a",
	})
}

// The daemon keeps an overtaken turn if a watcher claimed it and died before its paste.
func TestAnOvertakenMessageIsNotMerelyContinuedInAFreshSession(t *testing.T) {
	const overtaken, told = landed + "die USER:q:hi ANSWER::a idle ", "m1 received, m1 broken landed, other turn-started, other received, other answered a"
	expect(t, map[string]string{
		overtaken + "forget":        told + ", m2 broken free",
		overtaken + "forget forget": told + ", m2 broken free",
	})
}

func TestBlockingStopHookKeepsTheTurnOpen(t *testing.T) {
	expect(t, map[string]string{
		landed + "stop:p:a ANSWER::a busy stop:p:b ANSWER::b idle": "m1 received, m1 answered b",
		landed + "stop:p:a busy pre:p die":                         "m1 received, m1 tool-started, m1 broken landed c=interrupted",
		landed + "stop:p:a pre:p:nested ANSWER::a idle":            "m1 received, m1 tool-started, m1 answered a",
		landed + "stop:p:a busy failure:p idle":                    "m1 received, m1 broken landed free",
		landed + "stop:p ANSWER::a idle":                           "m1 received, m1 answered a",
	})
}

func TestPersonsPromptCrossingAPaste(t *testing.T) {
	const theirs = "other turn-started, other received, "
	expect(t, map[string]string{
		// Ours waits behind theirs, and its hook names their turn.
		"paste submit:q:hi USER:q:hi submit:q:m stop:q:a ANSWER::a CLOSED busy USER:p:m busy stop:p:b ANSWER::b idle": theirs + "other answered a, m1 received, m1 answered b",
		"paste submit:q:hi USER:q:hi submit:q:m stop:q:a CLOSED busy stop:p:b USER:p:m ANSWER::b idle":                theirs + "other answered a, m1 received, m1 answered b",
		// Their turn takes ours in.
		"paste submit:q:hi USER:q:hi submit:q:m USER::m stop:q:a ANSWER::a idle": theirs + "m1 received, other answered a, m1 answered a",
		"paste submit:q:hi USER:q:hi submit:q:m stop:q:a die":                    theirs + "m1 broken, other answered a",
		// Their word in our turn is no receipt.
		"paste submit:p:m submit:p:hi USER:p:hi die": "m1 broken",
		landed + "submit:q:hi USER:q:hi busy":        "m1 received, " + theirs + "m1 interrupted",
	})
}

func TestDeathAtEachPoint(t *testing.T) {
	expect(t, map[string]string{
		"paste die":                                  "m1 broken",
		"paste submit:p:m die":                       "m1 broken",
		"paste submit:p:m pre:p die":                 "m1 tool-started, m1 broken c=interrupted",
		"paste submit:p:m stop:p:a die":              "m1 broken",
		landed + "die":                               "m1 received, m1 broken landed",
		landed + "pre:p post:p die":                  "m1 received, m1 tool-started, m1 tool-ended, m1 broken landed c=done",
		landed + "pre:p post:p CALL RESULT die":      "m1 received, m1 tool-started, m1 tool-ended, m1 broken landed",
		landed + "pre:p:nested post:p:nested die":    "m1 received, m1 tool-started, m1 tool-ended, m1 broken landed",
		landed + "stop:p:a die":                      "m1 received, m1 answered a",
		landed + "ANSWER::a die":                     "m1 received, m1 answered a",
		landed + "ESCAPE die":                        "m1 received, m1 interrupted",
		landed + "returned clear die":                "m1 received, m1 interrupted",
		landed + "remedy returned clear die":         "m1 received, m1 broken landed",
		landed + "failure:p die":                     "m1 received, m1 broken landed free",
		landed + "remedy ESCAPE die":                 "m1 received, m1 broken landed",
		landed + "pre:p die again die":               "m1 received, m1 tool-started, m1 broken landed c=interrupted, m2 broken landed c=interrupted",
		landed + "pre:p die again USER:q:m.1 die":    "m1 received, m1 tool-started, m1 broken landed c=interrupted, m2 received, m2 broken landed",
		landed + "die again USER:q:m.1 stop:q:a die": "m1 received, m1 broken landed, m2 received, m2 answered a",
		"submit:q:hi die":                            "other turn-started, other interrupted",
		"USER:q:hi die":                              "other turn-started, other received, other broken landed",
		"USER:q:internal die":                        "other turn-started internal, other received, other interrupted",
		"emit die":                                   "other turn-started internal, other interrupted",
	})
}

func TestEscapeEndsATurnUnlessItWasTheRemedy(t *testing.T) {
	expect(t, map[string]string{
		landed + "ESCAPE idle":                "m1 received, m1 interrupted",
		landed + "idle":                       "m1 received",
		landed + "quiet":                      "m1 received, m1 interrupted",
		landed + "remedy ESCAPE idle":         "m1 received, m1 broken landed",
		landed + "remedy unwant ESCAPE idle":  "m1 received, m1 interrupted",
		landed + "returned clear returned":    "m1 received",
		landed + "returned clear idle":        "m1 received, m1 interrupted",
		landed + "remedy returned clear idle": "m1 received, m1 broken",
		"paste submit:p:m remedy quiet":       "m1 broken",
		"paste unwant quiet":                  "m1 interrupted",
		"unwant":                              "m1 interrupted",
	})
}

func TestFailedTurnMayGoOnByItself(t *testing.T) {
	const failed, told = landed + "failure:p ERROR idle ", "m1 received, m1 broken landed free"
	expect(t, map[string]string{
		failed + "stop:p:a ANSWER::a idle": told + ", m2 received, m2 answered a",
		failed + "die stop:p:a idle":       told,
		failed + "forget":                  told + ", m2 broken free",
	})
}

func TestNudgeSharesTheContinuationsIDAndBudget(t *testing.T) {
	for story, want := range map[string]api.FrameID{
		landed + "die":                               "m.1",
		landed + "die again die again die":           "m.3",
		landed + "die again die again die again die": "",
		landed + "die USER:q:internal":               "m.1",
		landed + "die USER:q:hi":                     "",
		landed + "die forget":                        "",
		landed + "die unwant":                        "",
		"paste die":                                  "",
		landed + "failure:p idle again USER:q:m.1 failure:q idle again USER:r:m.2 failure:r idle again USER:s:m.3 failure:s idle": "m.4",
	} {
		l, _ := play(t, story)
		if parked, _ := l.Nudge(); parked.Frame() != want {
			t.Errorf("%s: nudges %q, want %q", story, parked.Frame(), want)
		}
	}
}

func TestGuardedTurnIsLeftToTheDaemonAndKeptWhileItIsWithheld(t *testing.T) {
	l, _ := play(t, landed)
	l.Current().Claimed(api.Claim{Guarded: true})
	l.Died("it died", false, time.Now())
	l.Obey(api.Order{Withheld: true, Delivery: &api.Delivery{Turn: "local", Attempt: 1}}, time.Now())
	if _, nudges := l.Nudge(); nudges || len(l.Parked) != 1 {
		t.Fatalf("nudges: %v; parked: %+v", nudges, l.Parked)
	}
}

func TestNoteGoesWithEachPasteUntilOneIsReceived(t *testing.T) {
	l, _ := play(t, "paste")
	l.Note = "a new session"
	for _, step := range strings.Fields("USER:q:hi submit:p:m USER:p:m") {
		if l.Note == "" {
			t.Errorf("the note was dropped before %s", step)
		}
		take(t, l, step, time.Time{})
	}
	if l.Note != "" {
		t.Error("the note was kept")
	}
}

func TestEventsThatNameNoPromptGoToTheCurrentTurn(t *testing.T) {
	const theirs = "other turn-started, other received"
	expect(t, map[string]string{
		"submit::hi USER::hi submit::more stop::a ANSWER::a idle": theirs + ", other answered a",
		"submit::hi stop::a USER::hi ANSWER::a idle":              theirs + ", other answered a",
		"submit::hi USER::hi stop::a submit::next":                theirs + ", other turn-started",
		"paste submit::hi":                "other turn-started",
		landed + "stop::a ANSWER::a idle": "m1 received, m1 answered a",
		"stop::a pre idle":                "",
	})
}

func TestWorkWithNoPromptOpensATurnOfTheAgentsOwn(t *testing.T) {
	const own = "other turn-started internal"
	expect(t, map[string]string{
		"pre:q":                  own + ", other tool-started",
		"ANSWER:q:a quiet":       own + ", other answered a",
		"paste pre:q":            own + ", other tool-started",
		"paste submit:p:m pre:q": own + ", other tool-started",
		"pre:q:nested post:q":    "",
	})
}

func TestTurnEndsOnWhateverSaysSoFirst(t *testing.T) {
	expect(t, map[string]string{
		landed + "CLOSED busy":                     "m1 received, m1 answered ",
		landed + "failure:p ANSWER::a idle":        "m1 received, m1 answered a",
		landed + "post:p RESULT submit:q:hi busy":  "m1 received, other turn-started",
		landed + "clear busy":                      "m1 received",
		"paste submit:p:m failure:p quiet":         "m1 broken free",
		"paste submit:p:m unwant quiet":            "m1 interrupted",
		"paste clear idle":                         "",
		"submit:q:hi quiet":                        "other turn-started, other interrupted",
		"REFUSED::m paste REFUSED::m2 clear quiet": "",
	})
}

func TestPersonsTurnIsGivenUpWithItsAgentOrSession(t *testing.T) {
	const broken = "other turn-started, other received, other broken landed"
	expect(t, map[string]string{
		"USER:q:hi die release release": broken + ", other interrupted",
		"USER:q:hi die forget":          broken + ", other interrupted",
		landed + "die release again":    "m1 received, m1 broken landed",
	})
}

func TestOrderSaysWhichParkedTurnsStillStand(t *testing.T) {
	for next, kept := range map[api.Delivery]int{{Turn: "m", Attempt: 2, Continuation: true}: 1, {Turn: "m2", Attempt: 1}: 0} {
		l, _ := play(t, landed+"die")
		if l.Obey(api.Order{Delivery: &next}, time.Time{}); len(l.Parked) != kept || len(l.TakeFacts()) > 0 {
			t.Errorf("%+v leaves %d parked, or a fact", next, len(l.Parked))
		}
	}
}

func TestInterruptBeforeThePasteNamesTheOrderedAttempt(t *testing.T) {
	var l Ledger
	l.Obey(api.Order{Delivery: &api.Delivery{Turn: "m", Attempt: 3}, Interrupt: "m"}, time.Time{})
	if got := describe(l.TakeFacts()[0]); got != "m3 interrupted" || len(l.TakeFacts()) > 0 {
		t.Errorf("told %s, or told it twice", got)
	}
}

func TestTurnsBegunAtOneInstantGetTwoIDs(t *testing.T) {
	var l Ledger
	now := time.Unix(1e9, 0)
	if first, second := l.BeginEmit(now), l.BeginEmit(now); first.Turn == second.Turn || !second.Pending() {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestOnlyAStepBackMovesWhatEventsAreComparedWith(t *testing.T) {
	for by, want := range map[time.Duration]time.Duration{time.Hour: 0, -time.Hour: -time.Hour} {
		l, _ := play(t, landed+"pre:p stop:p:a")
		turn := l.Pasted()
		pasted, ended, called := turn.Paste.At, turn.End.At, turn.Calls[0].StartedAt
		if l.Shift(by); turn.Paste.At.Sub(pasted) != want || turn.End.At.Sub(ended) != want || turn.Calls[0].StartedAt.Sub(called) != by {
			t.Errorf("after %s: %+v", by, turn)
		}
	}
}
