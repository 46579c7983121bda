package turns

import (
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

func TestStopThatWasTurnedDownIsNoAnswerInWhicheverOrderItIsSeen(t *testing.T) {
	early, late := kinds.Event{Kind: kinds.Stopped, Text: "early"}, kinds.Event{Kind: kinds.Stopped, Text: "late"}
	back := kinds.Event{Kind: kinds.SentBack}
	for name, c := range map[string]struct {
		events []kinds.Event
		kind   api.FactKind
		answer string
	}{
		"stop first":             {[]kinds.Event{early, back}, api.TurnBroken, ""},
		"stop last":              {[]kinds.Event{back, early}, api.TurnBroken, ""},
		"the next stop after":    {[]kinds.Event{early, back, late}, api.TurnAnswered, "late"},
		"the next stop is ahead": {[]kinds.Event{early, late, back}, api.TurnAnswered, "late"},
	} {
		var ledger Ledger
		ledger.Fold(nil, []kinds.Event{{Kind: kinds.Prompted, Text: "work"}})
		ledger.Fold(c.events, nil)
		ledger.Died("it was killed", false, time.Time{})
		facts := ledger.TakeFacts()
		if last := facts[len(facts)-1]; last.Kind != c.kind || last.Text != c.answer {
			t.Errorf("%s: the turn ended as %+v", name, last)
		}
	}
}
