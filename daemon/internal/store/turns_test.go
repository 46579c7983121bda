package store_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/testkit"
)

func TestClaimIsACompareAndSet(t *testing.T) {
	r := newRig(t)
	d := api.Delivery{Turn: api.TurnID(r.send("first")), Attempt: 1}
	second := api.Delivery{Turn: api.TurnID(r.send("second")), Attempt: 1}
	for _, wrong := range []api.Delivery{second, {Turn: d.Turn, Attempt: 2}, {Turn: d.Turn, Attempt: 1, Continuation: true}, {}} {
		testkit.Call(r.Claim("a", wrong)).Fails(t, api.Conflict, "no longer ordered")
	}
	for _, repeat := range []bool{false, true} {
		testkit.Equal(t, "claim", testkit.Call(r.Claim("a", d)).OK(t), api.Claim{Text: "first", Repeat: repeat})
	}
	r.is(d, api.Sent)
	r.interrupt()
	testkit.Call(r.Claim("a", d)).Fails(t, api.Conflict, "no longer ordered")
}

func TestLandedTurnIsContinuedWithItsCallsNamed(t *testing.T) {
	r := newRig(t)
	d := r.begin()
	running := tool(api.ToolStarted, d, "b")
	r.sync(tool(api.ToolStarted, d, "a"), tool(api.ToolEnded, d, "a"), running, broke(d, api.Break{Landed: true, Calls: []api.ToolCall{*running.Call}}))
	r.is(d, api.Received)
	next, text := r.paste()
	testkit.Equal(t, "delivery", next, api.Delivery{Turn: d.Turn, Attempt: 2, Continuation: true})
	if !strings.Contains(text, "make b") || strings.Contains(text, "work") {
		t.Errorf("got %q", text)
	}
	calls := r.message(d.Turn).Calls
	testkit.Equal(t, "calls", []api.CallState{calls[0].State, calls[1].State}, []api.CallState{api.CallDone, api.CallInterrupted})
}

func TestLostMessageKeepsItsPlaceAndFailsAfterThreeAttempts(t *testing.T) {
	r := newRig(t)
	first, second := r.send("first"), r.send("second")
	for _, then := range []api.State{api.Queued, api.Queued, api.Failed} {
		d, text := r.paste()
		testkit.Equal(t, "text", text, "first")
		r.sync(broke(d, lost))
		r.is(d, then)
	}
	r.ordered(api.Order{Delivery: &api.Delivery{Turn: api.TurnID(second), Attempt: 1}})
	testkit.Equal(t, "warnings and errors", []int{r.logs.FilterLevelExact(zap.WarnLevel).Len(), r.logs.FilterLevelExact(zap.ErrorLevel).Len()}, []int{2, 1})
	if r.TellEndings(func(store.Ending) error { return errors.New("no room") }) == nil {
		t.Fatal("a failure to tell was hidden")
	}
	testkit.Equal(t, "alerts", r.failures(), []api.TurnID{api.TurnID(first)})
	testkit.Equal(t, "alerts again", r.failures(), nil)
}

func TestContinuationBudget(t *testing.T) {
	for name, c := range map[string]struct {
		ran  time.Duration
		free bool
		then api.State
	}{
		"is three":                  {ran: 10*time.Minute - time.Second, then: api.Failed},
		"is fresh after a long run": {ran: 10 * time.Minute, then: api.Received},
		"is spared by a free break": {free: true, then: api.Received},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			d := r.begin()
			for range 3 {
				r.sync(broke(d, landed))
				d, _ = r.paste()
			}
			r.elapsed.Add(int64(c.ran))
			r.sync(broke(d, api.Break{Landed: true, Free: c.free}))
			r.is(d, c.then)
		})
	}
}

func TestParkedTurnTakesFactsWithoutAClaim(t *testing.T) {
	r := newRig(t)
	first := r.begin()
	nudge := api.Delivery{Turn: first.Turn, Attempt: 2, Continuation: true}
	r.sync(broke(first, landed), fact(api.TurnReceived, nudge))
	testkit.Equal(t, "repeat", testkit.Call(r.Claim("a", nudge)).OK(t).Repeat, true)

	// The session is replaced while the next continuation waits.
	r.sync(broke(nudge, landed), broke(api.Delivery{Turn: first.Turn, Attempt: 3}, lost))
	r.ordered(api.Order{Delivery: &api.Delivery{Turn: first.Turn, Attempt: 4}})
	r.is(first, api.Queued)
	r.sync(fact(api.TurnAnswered, first))
	r.is(first, api.Answered)
}

func TestStandingStopDecidesTheEndUnlessAnAnswerComes(t *testing.T) {
	r := newRig(t)
	for _, end := range []api.FactKind{api.TurnInterrupted, api.TurnBroken, api.TurnAnswered} {
		for _, want := range []api.State{api.Interrupted, api.Cancelled} {
			d := r.begin()
			if want == api.Cancelled {
				testkit.Equal(t, "state", testkit.Call(r.Cancel(api.MessageID(d.Turn))).OK(t).State, api.Received)
			}
			testkit.Equal(t, "interruption", r.interrupt(), api.Interruption{Turn: d.Turn})
			r.sync(fact(end, d))
			if end == api.TurnAnswered {
				want = api.Answered
			}
			r.is(d, want)
			r.ordered(api.Order{})
		}
	}
	testkit.Equal(t, "with nothing open", r.interrupt(), api.Interruption{})
}

func TestUserWhoGetsThereFirstReleasesAParkedTurn(t *testing.T) {
	for name, c := range map[string]struct {
		first                    func(rig, api.Delivery)
		continuation, redelivery api.State
	}{
		"interrupt":               {func(r rig, _ api.Delivery) { testkit.Equal(r.t, "ended", r.interrupt().Ended, true) }, api.Interrupted, api.Interrupted},
		"escape":                  {func(r rig, d api.Delivery) { r.sync(fact(api.TurnInterrupted, d)) }, api.Interrupted, api.Interrupted},
		"urgent":                  {func(r rig, _ api.Delivery) { r.post(api.Send{Text: "x", Now: true}) }, api.Interrupted, api.Interrupted},
		"cancel":                  {func(r rig, d api.Delivery) { testkit.Call(r.Cancel(api.MessageID(d.Turn))).OK(r.t) }, api.Cancelled, api.Cancelled},
		"new turn":                {func(r rig, _ api.Delivery) { r.typed("t-1") }, api.Interrupted, api.Queued},
		"interrupt of a new turn": {func(r rig, _ api.Delivery) { r.typed("t-1"); r.interrupt() }, api.Interrupted, api.Queued},
		"agent's own turn": {func(r rig, _ api.Delivery) {
			r.sync(api.Fact{Kind: api.TurnStarted, Turn: "t-1", Attempt: 1, Internal: true})
		}, api.Received, api.Queued},
	} {
		t.Run(name, func(t *testing.T) {
			for isLanded, want := range map[bool]api.State{true: c.continuation, false: c.redelivery} {
				r := newRig(t)
				d := r.begin()
				r.sync(broke(d, api.Break{Landed: isLanded}))
				c.first(r, d)
				r.is(d, want)
				testkit.Equal(t, "attempts", r.message(d.Turn).Attempts, 1)
			}
		})
	}
}

func TestCancelOfASettledMessage(t *testing.T) {
	r := newRig(t)
	d, queued := r.begin(), r.send("never mind")
	for range 2 {
		testkit.Equal(t, "state", testkit.Call(r.Cancel(queued)).OK(t).State, api.Cancelled)
	}
	r.sync(fact(api.TurnAnswered, d))
	testkit.Call(r.Cancel(api.MessageID(d.Turn))).Fails(t, api.Conflict, "already answered")
}

func TestTypedTurnBlocksTheQueueOnlyUntilItsContinuationIsSeen(t *testing.T) {
	r := newRig(t)
	older, typed := r.typed("t-1"), r.typed("t-2")
	head := api.Order{Delivery: &api.Delivery{Turn: api.TurnID(r.send("work")), Attempt: 1}}
	r.sync(broke(older, landed))
	r.ordered(head)

	r.sync(broke(typed, landed))
	d, _ := r.paste()
	r.ordered(api.Order{Delivery: &api.Delivery{Turn: typed.Turn, Attempt: 2, Continuation: true}})
	r.sync(fact(api.TurnReceived, d))
	r.ordered(head)

	r.sync(broke(d, lost))
	testkit.Equal(t, "still open", r.interrupt().Turn, "")
}

func TestOddFactsAreHarmless(t *testing.T) {
	r := newRig(t)
	d, queued := r.begin(), api.Delivery{Turn: api.TurnID(r.send("next")), Attempt: 1}
	r.sync(api.Fact{}, fact("novel", d), fact(api.ToolStarted, d), fact(api.TurnStarted, d),
		fact(api.TurnStarted, queued), fact(api.TurnAnswered, queued), fact(api.TurnFailed, api.Delivery{Turn: "t-9", Attempt: 1}),
		broke(api.Delivery{Turn: d.Turn, Attempt: 7}, lost), fact(api.TurnFailed, api.Delivery{Turn: d.Turn}))
	r.ordered(api.Order{Delivery: &d})
	r.is(queued, api.Queued)
	atEpoch := fact(api.TurnAnswered, d)
	atEpoch.At = time.Unix(0, 0)
	r.sync(atEpoch)
	r.is(d, api.Answered)
}
