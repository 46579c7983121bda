package store_test

import (
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

func (r rig) expiring() api.Delivery {
	return api.Delivery{Turn: api.TurnID(r.post(api.Send{Text: "soon", ExpiresAt: time.Now().Add(time.Hour)}).ID), Attempt: 1}
}

func TestDeadlineEndsOnlyWhatHasNotBegun(t *testing.T) {
	for name, c := range map[string]struct {
		then func(api.Delivery) []api.Fact
		want api.State
	}{
		"pasted": {func(api.Delivery) []api.Fact { return nil }, api.Sent},
		"parked": {func(d api.Delivery) []api.Fact { return []api.Fact{broke(d, landed)} }, api.Received},
		"lost":   {func(d api.Delivery) []api.Fact { return []api.Fact{broke(d, lost)} }, api.Cancelled},
		"half run": {func(d api.Delivery) []api.Fact {
			return []api.Fact{broke(d, api.Break{Calls: []api.ToolCall{{ID: "c"}}})}
		}, api.Queued},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			first, behind := r.expiring(), r.expiring()
			r.paste()
			r.sync(c.then(first)...)
			testkit.Check(t, r.Expire())
			r.is(behind, api.Queued)
			r.elapsed.Add(int64(2 * time.Hour))
			testkit.Check(t, r.Expire())
			r.is(first, c.want)
			r.is(behind, api.Cancelled)
		})
	}
}

func TestOverdueMessageCannotBeClaimedBeforeTheSweep(t *testing.T) {
	r := newRig(t)
	d := r.expiring()
	r.elapsed.Add(int64(2 * time.Hour))
	testkit.Call(r.Claim(r.agent, d)).Fails(t, api.Conflict, "expired")
	r.is(d, api.Cancelled)
}

func TestOnlyThoseWhoAskedAreToldOfAnEnd(t *testing.T) {
	r := newRig(t)
	r.sync(fact(api.TurnAnswered, r.begin()))
	asked := r.post(api.Send{Text: "x", Notify: true}).ID
	testkit.Equal(t, "told before the end", len(r.failures()), 0)
	testkit.Call(r.Cancel(asked)).OK(t)
	testkit.Equal(t, "told", r.failures(), []api.TurnID{api.TurnID(asked)})
}

func TestCommandIsNeverOrderedTwice(t *testing.T) {
	r := newRig(t)
	r.post(api.Send{Text: "/work", Command: true, Key: "k"})
	testkit.Call(r.Send(r.agent, api.Send{Text: "/work", Key: "k"})).Fails(t, api.Conflict, "already belongs")
	d := *r.sync().Delivery
	testkit.Equal(t, "claim", testkit.Call(r.Claim(r.agent, d)).OK(t), api.Claim{Text: "/work", Command: true})
	next := *r.sync(broke(d, landed)).Delivery
	testkit.Equal(t, "its continuation is a command", testkit.Call(r.Claim(r.agent, next)).OK(t).Command, false)
	r.sync(broke(next, api.Break{Free: true, Suspended: true}))
	r.is(d, api.Interrupted)
}

func TestSuspendedBackgroundWorkIsTakenUpOnce(t *testing.T) {
	r := newRig(t)
	d := r.begin()
	r.sync(fact(api.TurnAnswered, d), fact(api.BackgroundSuspended, d), fact(api.BackgroundSuspended, d))
	testkit.Equal(t, "queued", testkit.Call(r.Queue(r.agent, 5)).OK(t).Total, 1)
}
