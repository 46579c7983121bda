package store_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/testkit"
)

func TestKeyMakesARetrySafePerAgent(t *testing.T) {
	r := newRig(t)
	r.send("earlier")
	send := api.Send{Text: "deploy\x00 it", Key: "k"}
	first := r.post(send)
	r.send("later")
	testkit.Equal(t, "retry", r.post(send), api.Receipt{ID: first.ID, State: api.Queued, Ahead: 1, Duplicate: true})
	testkit.Call(r.Send("a", api.Send{Text: "deploy\x00 that", Key: "k"})).Fails(t, api.Conflict, string(first.ID))
	testkit.Equal(t, "text", r.message(api.TurnID(first.ID)).Text, send.Text)
	testkit.Check(t, r.Register("b"))
	testkit.Equal(t, "duplicate for another agent", testkit.Call(r.Send("b", send)).OK(t).Duplicate, false)
}

func TestBadRequestsNameTheCause(t *testing.T) {
	r := newRig(t)
	testkit.Call(r.Send("b", api.Send{Text: "x"})).Fails(t, api.NotFound, "(known: a); start it with `rouse up b`")
	testkit.Call(r.Send("../b", api.Send{Text: "x"})).Fails(t, api.Invalid, "not allowed")
	testkit.Call(r.Send("a", api.Send{Text: " \n"})).Fails(t, api.Invalid, "empty")
	testkit.Call(r.Send("a", api.Send{Text: strings.Repeat("x", api.MaxMessageBytes+1)})).Fails(t, api.TooLarge, "1 MiB")
	testkit.Call(r.Sync("a b", nil)).Fails(t, api.Invalid, "not allowed")
	testkit.Call(r.Cancel("")).Fails(t, api.NotFound, "no message")
	testkit.Call(r.Message(t.Context(), r.send("x"), api.Sent)).Fails(t, api.Invalid, "received or answered")
}

func TestLimitsRefuseNewWorkButNotARetry(t *testing.T) {
	r := newRig(t)
	kept := api.Send{Text: "x", Key: "k"}
	r.post(kept)
	testkit.Check(t, r.db.WithWriteLock(func(tx *db.Tx) error {
		const count = testkit.AnyPlan + "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ? - 1) "
		_, err := tx.Exec(count+"INSERT INTO messages (id, agent, lane, created_at, preview, text) SELECT i, 'a', 2, 1, 'x', 'x' FROM n;"+
			count+"INSERT INTO agents (name) SELECT 'b' || i FROM n", api.MaxQueued, api.MaxAgents)
		return err
	}))
	testkit.Call(r.Send("a", api.Send{Text: "one more", Now: true})).Fails(t, api.TooLarge, "100000 messages")
	testkit.Equal(t, "duplicate", r.post(kept).Duplicate, true)
	testkit.Equal(t, "queued", testkit.Call(r.Queue("a", 0)).OK(t).Total, api.MaxQueued)
	testkit.Call(r.Sync("c", nil)).Fails(t, api.TooLarge, "1000 agents; `rouse down --forget NAME`")
	testkit.Call(r.Queue("c", 1)).Fails(t, api.NotFound, "and more")
	testkit.Check(t, r.Register("a"))
}

func TestUrgentMessagesInterruptOnceAndGoFirstInTheirOwnOrder(t *testing.T) {
	r := newRig(t)
	open := r.begin()
	r.send("ordinary")
	urgent := api.Send{Text: "urgent 1", Key: "k", Now: true}
	testkit.Equal(t, "ahead", []int{r.post(urgent).Ahead, r.post(api.Send{Text: "urgent 2", Now: true}).Ahead}, []int{1, 2})
	r.ordered(api.Order{Delivery: &open, Interrupt: open.Turn})
	r.sync(fact(api.TurnInterrupted, open))
	for _, want := range []string{"urgent 1", "urgent 2", "ordinary"} {
		d, text := r.paste()
		testkit.Equal(t, "text", text, want)
		r.post(urgent)
		r.ordered(api.Order{Delivery: &d})
		r.sync(fact(api.TurnAnswered, d))
	}
}

func TestPreviewIsOneShortSafeLine(t *testing.T) {
	r := newRig(t)
	r.send("\n two\r\n\tlines\x1b[0m\u202e ")
	r.send(strings.Repeat("é", 81))
	entries := testkit.Call(r.Queue("a", 5)).OK(t).Messages
	testkit.Equal(t, "previews", []string{entries[0].Preview, entries[1].Preview}, []string{"two lines [0m", strings.Repeat("é", 79) + "…"})
}

func TestReadingTheOrderWritesNothing(t *testing.T) {
	r := newRig(t)
	r.begin()
	before := r.commits.Load()
	r.sync()
	testkit.Equal(t, "commits", r.commits.Load(), before)
}

func TestOnlyAChangeOfOrderIsAnnounced(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	heard := make(chan map[api.AgentName]struct{}, 100)
	go func() {
		_ = r.FollowOrders(ctx, func(agents map[api.AgentName]struct{}) error { heard <- agents; return nil })
	}()
	<-heard
	markers := 0
	announces := func(want bool, act func()) {
		t.Helper()
		act()
		// What act announced comes no later than this marker.
		markers++
		marker, got := api.AgentName(fmt.Sprint("marker", markers)), false
		r.Hold(marker)()
		for marked := false; !marked; {
			agents := <-heard
			_, named := agents["a"]
			_, marked = agents[marker]
			got = got || named
		}
		testkit.Equal(t, "announced", got, want)
	}
	var d api.Delivery
	var second, third api.MessageID
	announces(true, func() { r.send("first") })
	announces(false, func() { second, third = r.send("second"), r.send("third") })
	announces(true, func() { d, _ = r.paste(); r.sync(fact(api.TurnReceived, d)) })
	announces(false, func() { testkit.Call(r.Cancel(third)).OK(t) })
	announces(true, func() { r.interrupt() })
	announces(true, func() { r.sync(fact(api.TurnInterrupted, d)) })
	release := r.Hold("a")
	r.ordered(api.Order{})
	announces(true, release)
	announces(true, func() { testkit.Call(r.Cancel(second)).OK(t) })

	r.Withhold("chat")
	testkit.Call(db.Write(r.db, func(tx *db.Tx) (int, error) {
		receipt, err := r.Enqueue(tx, "a", api.Send{Text: "withheld"})
		testkit.Check(t, err)
		return tx.Exec("INSERT INTO envelopes (message, platform, room, envelope) VALUES (?, 'chat', '', '')", db.ParseID(receipt.ID))
	})).OK(t)
	announces(true, func() {})
	r.ordered(api.Order{})
	announces(true, func() { r.send("passes it") })
}

func TestWaitersWakeWhenTheMessageGetsThere(t *testing.T) {
	r := newRig(t)
	id := r.send("work")
	wait := func(until api.State) <-chan testkit.Result[api.Message] {
		result := make(chan testkit.Result[api.Message], 1)
		go func() {
			result <- testkit.Call(r.Message(t.Context(), api.MessageID(strings.ToUpper(string(id))), until))
		}()
		return result
	}
	received, answered := wait(api.Received), wait(api.Answered)
	d, _ := r.paste()
	r.sync(fact(api.TurnReceived, d))
	testkit.Equal(t, "state", (<-received).OK(t).State, api.Received)
	answer := fact(api.TurnAnswered, d)
	answer.Text = "done"
	r.sync(answer)
	testkit.Equal(t, "answer", (<-answered).OK(t).Answer, "done")
}

func TestPruneFindsMessagesWhoseIDsAClockLeftInTheFuture(t *testing.T) {
	r := newRig(t)
	for _, ahead := range []time.Duration{-time.Hour, 1000 * time.Hour, -time.Hour} {
		r.elapsed.Store(int64(ahead))
		testkit.Call(r.Cancel(r.send("old"))).OK(t)
	}
	r.send("owed")
	testkit.Equal(t, "pruned", testkit.Call(r.Prune(t.Context(), time.Now())).OK(t), api.Pruned{Messages: 2, Turns: 2})
}
