package record

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"rouse/daemon/api"
)

func TestARequestIsBoundedButNeverEmpty(t *testing.T) {
	large := Batch{Facts: []api.Fact{{Text: strings.Repeat("x", 2<<20)}}}
	for want, batches := range map[int][]Batch{1: {large, large}, 2: slices.Repeat([]Batch{{Facts: make([]api.Fact, 100)}}, 5)} {
		if head, _ := (&Outbox{Batches: batches}).Head(); len(head) != want {
			t.Errorf("got %d batches, want %d", len(head), want)
		}
	}
}

func TestNoAnswersMakeARequestThatTheDaemonRefuses(t *testing.T) {
	var facts []api.Fact
	for _, text := range []string{"short", strings.Repeat("<", 20<<20), strings.Repeat("\x01", 1<<20), strings.Repeat("<", 1<<20), strings.Repeat("€", 1<<20)} {
		facts = append(facts, Bounded(api.Fact{Text: text}))
	}
	if cut := facts[4].Text; !utf8.ValidString(cut) || !strings.HasPrefix(cut, "€") || !strings.HasSuffix(cut, "€\n[cut at 1 MiB; the transcript has the rest]") {
		t.Errorf("the cut answer begins %.20q and ends %q", cut, cut[len(cut)-50:])
	}
	var outbox Outbox
	for rest := facts; len(rest) > 0; {
		batch := Batch{Facts: Fitting(rest)}
		outbox.Batches, rest = append(outbox.Batches, batch), rest[len(batch.Facts):]
	}
	var sent []api.Fact
	for len(outbox.Batches) > 0 {
		batches, head := outbox.Head()
		if body, _ := json.Marshal(api.Sync{Facts: head}); len(body) > api.MaxBodyBytes {
			t.Fatalf("a request has %d bytes", len(body))
		}
		outbox.Batches, sent = outbox.Batches[len(batches):], append(sent, head...)
	}
	if !slices.Equal(sent, facts) {
		t.Errorf("%d facts were sent, or not in order, of %d", len(sent), len(facts))
	}
}
