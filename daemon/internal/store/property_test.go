package store_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/testkit"
)

func TestMain(m *testing.M) {
	// A fixed seed, unless the command line gives another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// history is a random life of one agent.
type history struct {
	rig
	facts []api.Fact
	// seen holds each attempt that the watcher could know of.
	seen []api.Delivery
	// waiting models the messages that have not begun, in delivery order.
	waiting []api.MessageID
	urgent  map[api.MessageID]bool
	all     []api.MessageID
}

func (h *history) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"send": h.sendOne, "claim": h.claim, "fact": h.report, "another fact": h.report, "replay": h.replay, "": h.check,
		"interrupt": func(*rapid.T) { h.interrupt() },
		"wait":      func(*rapid.T) { h.elapsed.Add(int64(6 * time.Minute)) },
		"type": func(t *rapid.T) {
			d := api.Delivery{Turn: api.TurnID(fmt.Sprint("t-", len(h.seen))), Attempt: 1}
			h.store(api.Fact{Kind: api.TurnStarted, Turn: d.Turn, Attempt: 1, Internal: rapid.Bool().Draw(t, "internal")}, d)
		},
		"cancel": func(t *rapid.T) {
			id := recent(t, h.all)
			if _, err := h.Cancel(id); api.KindOf(err) != api.Conflict {
				testkit.Check(t, err)
			}
			h.waiting = slices.DeleteFunc(h.waiting, func(other api.MessageID) bool { return other == id })
		},
	}
}

func recent[V any](t *rapid.T, values []V) V {
	if len(values) == 0 {
		t.Skip("there is none yet")
	}
	return values[len(values)-1-rapid.IntRange(0, min(3, len(values)-1)).Draw(t, "back")]
}

func (h *history) sendOne(t *rapid.T) {
	send := api.Send{Text: "x", Key: fmt.Sprint(len(h.all)), Now: rapid.IntRange(0, 3).Draw(t, "urgency") == 3}
	receipt := h.post(send)
	h.all, h.waiting, h.urgent[receipt.ID] = append(h.all, receipt.ID), append(h.waiting, receipt.ID), send.Now
	lane := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(h.waiting, func(a, b api.MessageID) int { return cmp.Compare(lane[h.urgent[a]], lane[h.urgent[b]]) })
	place := slices.IndexFunc(h.queue(), func(e api.QueueEntry) bool { return e.ID == receipt.ID })
	testkit.Equal(t, "ahead, and on a retry", []int{receipt.Ahead, h.post(send).Ahead}, []int{place, place})
}

func (h *history) claim(t *rapid.T) {
	order := h.sync()
	if order.Delivery == nil || order.Interrupt != "" {
		t.Skip("nothing can be claimed")
	}
	d, _ := h.paste()
	if i := slices.Index(h.waiting, api.MessageID(d.Turn)); i >= 0 {
		testkit.Equal(t, "place of the message that begins", i, 0)
		h.waiting = h.waiting[1:]
	}
	h.seen = append(h.seen, d)
}

func (h *history) report(t *rapid.T) {
	d := recent(t, h.seen)
	h.store(rapid.SampledFrom([]api.Fact{
		broke(d, landed), broke(d, lost), fact(api.TurnReceived, d), tool(api.ToolStarted, d, "a"), tool(api.ToolEnded, d, "a"),
		broke(d, api.Break{Landed: true, Free: true}), fact(api.TurnAnswered, d), fact(api.TurnInterrupted, d), fact(api.TurnFailed, d),
	}).Draw(t, "fact"))
}

func (h *history) store(f api.Fact, known ...api.Delivery) {
	h.facts, h.seen = append(h.facts, f), append(h.seen, known...)
	// The watcher may paste a later attempt with no claim.
	if d := h.sync(f).Delivery; d != nil && d.Attempt > 1 {
		h.seen = append(h.seen, *d)
	}
}

func (h *history) replay(t *rapid.T) {
	before, logged := h.dump(), h.logs.Len()
	h.sync(h.facts[rapid.IntRange(0, len(h.facts)).Draw(t, "from"):]...)
	testkit.Equal(t, "rows after a replay", h.dump(), before)
	testkit.Equal(t, "log after a replay", h.logs.Len(), logged)
}

func (h *history) dump() []string {
	return testkit.Call(db.Read(h.db, func(q db.Querier) ([]string, error) {
		return db.All(q, db.Single[string], testkit.AnyPlan+`
			SELECT json_array(id, state, attempt, continuation, landed, awaited, stop, deliveries, losses, continuations, since, ended_at, reason, last_break)
				FROM turns WHERE agent = ?1
			UNION ALL SELECT json_array(id, lane, state, received_at, settled_at, answer) FROM messages WHERE agent = ?1 AND key IS NOT NULL
			UNION ALL SELECT json_array(turn, id, state, started_at) FROM tool_calls WHERE agent = ?1
			UNION ALL SELECT json_array(count(*)) FROM owed_alerts`, h.agent)
	})).OK(h.t)
}

func (h *history) queue() []api.QueueEntry {
	queue := testkit.Call(h.Queue(h.agent, api.MaxQueued)).OK(h.t)
	testkit.Equal(h.t, "total", queue.Total, len(queue.Messages))
	return queue.Messages
}

// check requires a queue of at most one begun message, then the model's.
func (h *history) check(t *rapid.T) {
	queue, want := h.queue(), api.Agent{Name: h.agent}
	begun := len(queue) - len(h.waiting)
	if begun != 0 && begun != 1 {
		t.Fatalf("the queue is %v, but %v wait", queue, h.waiting)
	}
	for i, entry := range queue {
		if i >= begun && (entry.ID != h.waiting[i-begun] || entry.State != api.Queued) {
			t.Fatalf("the queue is %v, but %v wait", queue, h.waiting)
		}
		if entry.State == api.Queued {
			want.Queued++
		} else {
			want.Open = entry.ID
		}
	}
	if agents := testkit.Call(h.Agents()).OK(t); !slices.Contains(agents, want) {
		t.Fatalf("%+v is not among %+v", want, agents)
	}
	if len(queue) > 0 && h.sync().Delivery == nil {
		t.Fatalf("nothing is ordered, although %v are owed", queue)
	}
}

func TestOrderHoldsAndReplayingAnySuffixOfFactsChangesNothing(t *testing.T) {
	r, runs := newRig(t), 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		r.t, r.agent = t, api.AgentName(fmt.Sprint("run", runs))
		testkit.Check(t, r.Register(r.agent))
		t.Repeat((&history{rig: r, urgent: map[api.MessageID]bool{}}).actions())
	})
}
