package daemon

import (
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

// cutShort leaves a member's turn as a reboot does, once meanwhile has happened.
func (c chat) cutShort(s setup, meanwhile func()) api.MessageID {
	c.t.Helper()
	c.bot.Say(member, "from the chat")
	d, _ := c.receive()
	c.crash()
	meanwhile()
	c.start(s)
	broken := fact(api.TurnBroken, d)
	broken.Break = &api.Break{Reason: "the host went down", Landed: true}
	c.sync(broken)
	return api.MessageID(d.Turn)
}

func (c chat) message(id api.MessageID) api.Message {
	c.t.Helper()
	return testkit.Call(c.Message(c.ctx, id, "")).OK(c.t)
}

func TestPlatformThatNeverConnectsHoldsUpOnlyItsOwnMessages(t *testing.T) {
	c := chatting(t, setup{})
	id := c.cutShort(setup{PlatformPatience: time.Hour}, func() {
		c.start(setup{})
		c.bot.Say(owner, "queued behind it")
		c.asks(owner, "/help")
		c.crash()
		c.bot.Silence(true)
	})
	testkit.Equal(t, "order", c.sync(), api.Order{Withheld: true})
	testkit.Call(c.Claim(c.ctx, "a", api.Delivery{Turn: api.TurnID(id), Attempt: 2, Continuation: true})).Fails(t, api.Conflict, "no longer ordered")
	c.answer(c.world.begin("local, before the deadline"), "")
	testkit.Equal(t, "ready before the deadline", c.health().PlatformsReady, false)

	c.stop()
	c.start(setup{PlatformPatience: 50 * time.Millisecond})
	testkit.Until(t, "the deadline", func() bool { return c.health().PlatformsReady })
	local := c.world.begin("local, after it")
	waiting := c.message(id)
	testkit.Equal(t, "state", waiting.State, api.Received)
	testkit.Equal(t, "attempts", waiting.Attempts, 1)
	testkit.Equal(t, "agents", testkit.Call(c.Agents(c.ctx)).OK(t), []api.Agent{{Name: "a", Queued: 1, Open: api.MessageID(local.Turn)}})

	const waveEnded = "recovery of platform turns: 1 no longer wait"
	ended := c.logged(waveEnded)

	c.bot.Silence(false)
	c.asks(owner, "/help")
	testkit.Until(t, "the end of the wave", func() bool { return c.logged(waveEnded) > ended })
	testkit.Equal(t, "ordered while the local turn runs", c.ordered(), local)
	c.answer(local, "")
	d, claim := c.receive()
	testkit.Equal(t, "resumed", d, api.Delivery{Turn: api.TurnID(id), Attempt: 2, Continuation: true})
	if !strings.Contains(claim.Text, "earlier message "+string(id)) {
		t.Errorf("the continuation does not say which turn it means: %s", claim.Text)
	}
	c.answer(d, "late")
	c.hears(member, "late")
	_, claim = c.receive()
	testkit.Equal(t, "next", claim.Text, "queued behind it")
}

func TestPlatformThatNeverConnectsHoldsUpNoOtherAndKeepsItsReplies(t *testing.T) {
	server := natsServer(t)
	testkit.Check(t, server.Start(t.Context()))
	c, x := newChat(t), host(t, server, "x", "")
	c.configure(everyone + "  peer: {role: owner, hosts: x}\nnats: {host: y, url: 'nats://" + server.Address() + "'}")
	c.begin(setup{})
	c.bot.Say(member, "from the chat")
	d, _ := c.receive()
	c.crash()
	c.bot.Silence(true)
	c.start(setup{PlatformPatience: time.Millisecond})
	c.answer(d, "computed")
	x.sendTo("y", "a", "from another host")
	_, claim := c.receive()
	testkit.Equal(t, "delivered", claim.Text, "from another host")
	c.bot.Silence(false)
	c.hears(member, "computed")
}

func TestParkedTurnIsJudgedAfreshOnceTheConnectEnds(t *testing.T) {
	for name, story := range map[string]struct {
		meanwhile func(chat)
		state     api.State
		reason    string
	}{
		"a new message":               {func(c chat) { c.bot.Say(member, "never mind") }, api.Interrupted, "a newer message"},
		"a stop":                      {func(c chat) { c.bot.Say(member, "/stop") }, api.Interrupted, "stopped"},
		"a stop behind a short batch": {func(c chat) { c.bot.Hasten(); c.bot.Say(stranger, "hello"); c.bot.Say(member, "/stop") }, api.Interrupted, "stopped"},
		"a changed envelope": {func(c chat) {
			testkit.Call(c.database().Exec("UPDATE envelopes SET envelope = replace(envelope, '\"seed\":\"', '\"seed\":\"x')")).OK(c.t)
		}, api.Failed, "envelope is damaged"},
		"another's word":   {func(c chat) { c.bot.Say(owner, "hello") }, api.Received, ""},
		"a removed sender": {func(c chat) { c.configure(onlyOwner) }, api.Failed, "no longer has an account"},
	} {
		t.Run(name, func(t *testing.T) {
			c := chatting(t, setup{})
			id := c.cutShort(setup{}, func() { c.bot.Silence(true) })
			story.meanwhile(c)
			c.bot.Silence(false)
			testkit.Until(t, "the connect", func() bool { return c.health().PlatformsReady })
			_, err := c.Claim(c.ctx, "a", api.Delivery{Turn: api.TurnID(id), Attempt: 2, Continuation: true})
			if m := c.message(id); m.State != story.state || !strings.Contains(m.Reason, story.reason) || (err != nil) != m.State.Settled() {
				t.Fatalf("the claim gave %v, and left %+v", err, m)
			}
		})
	}
}

func TestRefusedTokenEndsTheConnectAndTheAnswerIsKeptForTheRightOne(t *testing.T) {
	c := chatting(t, setup{})
	c.cutShort(setup{}, func() { c.write("config.yaml", strings.Replace(c.read("config.yaml"), "4242:", "4242:x", 1)) })
	d, _ := c.receive()
	c.answer(d, "kept")
	testkit.Until(t, "the refusal", func() bool { return c.logged("cannot send") > 0 && c.logged("check telegram.token") > 0 })
	c.stop()
	c.configure(everyone)
	c.start(setup{})
	c.hears(member, "kept")
}

func TestTurnOfAPlatformThatWasTurnedOffIsNotResumed(t *testing.T) {
	c := chatting(t, setup{})
	c.cutShort(setup{}, func() { c.write("config.yaml", everyone) })
	testkit.Call(c.Claim(c.ctx, "a", c.ordered())).Fails(t, api.Conflict, "no longer configured")
}
