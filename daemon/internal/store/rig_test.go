package store_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/testkit"
)

// rig is one agent in a real database, on a clock that only the test moves.
type rig struct {
	*store.Store
	t       testkit.T
	db      *db.DB
	agent   api.AgentName
	logs    *observer.ObservedLogs
	elapsed *atomic.Int64
	commits *atomic.Int64
}

func newRig(t *testing.T) rig {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	r := rig{t: t, agent: "a", logs: logs, elapsed: new(atomic.Int64), commits: new(atomic.Int64)}
	r.db = testkit.PlannedDB(t, db.Options{AroundCommit: func(commit func() error) error {
		r.commits.Add(1)
		return commit()
	}})
	start := time.Now()
	r.Store = testkit.Call(store.New(r.db, zap.New(core), func() time.Time { return start.Add(time.Duration(r.elapsed.Load())) })).OK(t)
	testkit.Check(t, r.Register(r.agent))
	return r
}

func (r rig) post(send api.Send) api.Receipt {
	r.t.Helper()
	return testkit.Call(r.Send(r.agent, send)).OK(r.t)
}

func (r rig) send(text string) api.MessageID { return r.post(api.Send{Text: text}).ID }

func (r rig) sync(facts ...api.Fact) api.Order {
	r.t.Helper()
	return testkit.Call(r.Sync(r.agent, facts)).OK(r.t)
}

// paste claims what is ordered.
func (r rig) paste() (api.Delivery, string) {
	r.t.Helper()
	d := r.sync().Delivery
	if d == nil {
		r.t.Fatalf("nothing is ordered")
		return api.Delivery{}, ""
	}
	return *d, testkit.Call(r.Claim(r.agent, *d)).OK(r.t).Text
}

// begin sends a message, and takes it as far as received.
func (r rig) begin() api.Delivery {
	r.t.Helper()
	r.send("work")
	d, _ := r.paste()
	r.sync(fact(api.TurnReceived, d))
	return d
}

func (r rig) typed(id api.TurnID) api.Delivery {
	d := api.Delivery{Turn: id, Attempt: 1}
	r.sync(fact(api.TurnStarted, d))
	return d
}

func (r rig) message(id api.TurnID) api.Message {
	r.t.Helper()
	return testkit.Call(r.Message(context.Background(), api.MessageID(id), "")).OK(r.t)
}

func (r rig) is(d api.Delivery, state api.State) {
	r.t.Helper()
	testkit.Equal(r.t, "state", r.message(d.Turn).State, state)
}

func (r rig) ordered(want api.Order) {
	r.t.Helper()
	testkit.Equal(r.t, "order", show(r.sync()), show(want))
}

func show(order api.Order) string { return fmt.Sprint(order.Delivery, order.Interrupt) }

// interrupt asks without waiting for the turn's end.
func (r rig) interrupt() api.Interruption {
	r.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return testkit.Call(r.Interrupt(ctx, r.agent)).OK(r.t)
}

func (r rig) failures() (turns []api.TurnID) {
	testkit.Check(r.t, r.TellEndings(func(f store.Ending) error { turns = append(turns, f.Turn); return nil }))
	return turns
}

func fact(kind api.FactKind, d api.Delivery) api.Fact {
	return api.Fact{Kind: kind, Turn: d.Turn, Attempt: d.Attempt}
}

func broke(d api.Delivery, b api.Break) api.Fact {
	f := fact(api.TurnBroken, d)
	b.Reason = "it died"
	f.Break = &b
	return f
}

func tool(kind api.FactKind, d api.Delivery, id string) api.Fact {
	f := fact(kind, d)
	f.Call = &api.ToolCall{ID: id, Tool: "Bash", Input: "make " + id}
	return f
}

var (
	landed = api.Break{Landed: true}
	lost   = api.Break{}
)
