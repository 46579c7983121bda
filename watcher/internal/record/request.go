package record

import (
	"encoding/json"
	"strings"

	"rouse/daemon/api"
)

// What one request to the daemon holds, unless a single fact is larger.
const requestFacts, requestBytes = 200, 1 << 20

// Bounded cuts a fact's text, so that the daemon accepts it even if JSON spends
// six bytes on each.
func Bounded(fact api.Fact) api.Fact {
	if len(fact.Text) > api.MaxMessageBytes {
		fact.Text = strings.ToValidUTF8(fact.Text[:api.MaxMessageBytes], "") + "\n[cut at 1 MiB; the transcript has the rest]"
	}
	return fact
}

// Fitting returns as many of the first facts as fit in one request, and at least one.
func Fitting(facts []api.Fact) []api.Fact {
	var sum load
	for i, fact := range facts {
		if !sum.add(fact) && i > 0 {
			return facts[:i]
		}
	}
	return facts
}

// Head returns the oldest batches that fit in one request, and their facts.
func (o *Outbox) Head() (batches []Batch, facts []api.Fact) {
	var sum load
	for i, batch := range o.Batches {
		if !sum.add(batch.Facts...) && i > 0 {
			break
		}
		batches, facts = append(batches, batch), append(facts, batch.Facts...)
	}
	return batches, facts
}

// load is the size of a request.
type load struct{ facts, bytes int }

// add counts more facts, and reports whether all still fit.
func (l *load) add(facts ...api.Fact) bool {
	text, _ := json.Marshal(facts)
	l.facts, l.bytes = l.facts+len(facts), l.bytes+len(text)
	return l.facts <= requestFacts && l.bytes <= requestBytes
}
