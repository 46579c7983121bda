package store_test

import (
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/testkit"
)

func (r rig) measures(lines ...string) {
	r.t.Helper()
	var text strings.Builder
	testkit.Check(r.t, r.WriteMetrics(&text))
	for _, line := range lines {
		if !strings.Contains(text.String(), "\n"+line+"\n") {
			r.t.Fatalf("%s is not in:\n%s", line, text.String())
		}
	}
}

func TestMetricsFollowAMessageFromTheQueueToItsAnswer(t *testing.T) {
	r := newRig(t)
	r.measures(`rouse_queue_age_seconds{agent="a"} 0`, `rouse_messages_settled_total{state="failed"} 0`)
	r.send("old")
	r.elapsed.Add(int64(30 * time.Second))
	r.post(api.Send{Text: "urgent", Now: true})
	r.elapsed.Add(int64(2 * time.Second))
	r.measures(`rouse_messages_queued{agent="a"} 2`, `rouse_queue_age_seconds{agent="a"} 32`)

	d, _ := r.paste()
	r.sync(fact(api.TurnReceived, d), broke(d, landed))
	d, _ = r.paste()
	r.sync(fact(api.TurnReceived, d), fact(api.TurnAnswered, d))
	r.measures(`rouse_messages_queued{agent="a"} 1`, `rouse_messages_settled_total{state="answered"} 1`,
		`rouse_delivery_latency_seconds_bucket{le="1"} 0`, `rouse_delivery_latency_seconds_bucket{le="2.5"} 1`, `rouse_delivery_latency_seconds_count 1`)
}

func TestEachStepOfAMessageIsOneEvent(t *testing.T) {
	r := newRig(t)
	for range 2 {
		r.post(api.Send{Text: "work", Key: "once"})
	}
	d, _ := r.paste()
	r.sync(broke(d, lost))
	d, _ = r.paste()
	r.sync(fact(api.TurnReceived, d), fact(api.TurnReceived, d), fact(api.TurnAnswered, d))
	testkit.Call(r.Cancel(r.send("never"))).OK(t)
	r.sync(fact(api.TurnAnswered, r.typed("t-1")))

	var names []event.Name
	for _, entry := range r.logs.All() {
		if e, is := entry.ContextMap()[event.Key].(event.Event); is {
			names = append(names, e.Name)
		}
	}
	testkit.Equal(t, "events", names, []event.Name{
		event.MessageQueued, event.MessageSent, event.MessageRetrying, event.MessageSent, event.MessageReceived, event.MessageAnswered,
		event.MessageQueued, event.MessageCancelled, event.TurnStarted, event.TurnEnded,
	})
}
