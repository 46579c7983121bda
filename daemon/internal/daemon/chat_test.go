package daemon

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/botapi"
	"rouse/daemon/botapi/botapitest"
	"rouse/daemon/internal/testkit"
	"rouse/daemon/service"
)

const (
	owner, member, stranger = 101, 102, 103

	onlyOwner = "accounts:\n  ada: {role: owner, telegram: 101}\n"
	everyone  = onlyOwner + "  bob: {agents: a, telegram: 102}\n"
)

// chat is a world with a Bot API. The test plays the watcher of the agent "a".
type chat struct {
	*world
	bot *botapitest.Server
}

func chatting(t *testing.T, s setup, env ...string) chat {
	t.Helper()
	t.Parallel()
	c := newChat(t)
	c.env = env
	c.begin(s)
	return c
}

func newChat(t *testing.T) chat {
	t.Helper()
	c := chat{newWorld(t), botapitest.Start(t.Cleanup)}
	c.configure(everyone)
	t.Cleanup(func() {
		if strings.Contains(c.read("log/roused.log")+c.read("rouse.db")+c.read("rouse.db-wal"), botapitest.Secret) {
			t.Error("the token was written down")
		}
	})
	return c
}

func (c chat) begin(s setup) {
	c.t.Helper()
	c.start(s)
	testkit.Check(c.t, c.Register(c.ctx, "a"))
	c.hears(owner, "has started")
	testkit.Until(c.t, "the long poll", c.bot.Polled)
}

func (c chat) configure(accounts string) { c.write("config.yaml", c.bot.Config()+accounts) }

func (c chat) hears(user int64, words string) {
	c.t.Helper()
	testkit.Until(c.t, fmt.Sprintf("%d to hear %q", user, words), func() bool { return len(c.bot.Sent(user, words)) > 0 })
}

// asks returns the first reply to some text. All that came before is then done with.
func (c chat) asks(user int64, text string) (reply string) {
	c.t.Helper()
	id := c.bot.Say(user, text)
	testkit.Until(c.t, "the reply to "+text, func() bool {
		for _, m := range c.bot.Sent(user, "") {
			if reply = m.Text; m.ReplyTo == id {
				return true
			}
		}
		return false
	})
	return reply
}

func (c chat) isTold(user int64, text, words string) {
	c.t.Helper()
	if reply := c.asks(user, text); !strings.Contains(reply, words) {
		c.t.Fatalf("%s: got %q, want %q in it", text, reply, words)
	}
}

func (c chat) ordered() (d api.Delivery) {
	c.t.Helper()
	testkit.Until(c.t, "a delivery", func() bool {
		order := c.sync()
		if order.Delivery != nil {
			d = *order.Delivery
		}
		return order.Delivery != nil
	})
	return d
}

// receive takes the next delivery as far as received.
func (c chat) receive() (api.Delivery, api.Claim) {
	c.t.Helper()
	d := c.ordered()
	claim := testkit.Call(c.Claim(c.ctx, "a", d)).OK(c.t)
	c.sync(fact(api.TurnReceived, d))
	return d, claim
}

func (c chat) answer(d api.Delivery, text string) {
	c.t.Helper()
	answered := fact(api.TurnAnswered, d)
	answered.Text = text
	c.sync(answered)
}

func (c chat) owed() int { return testkit.Call(c.Queue(c.ctx, "a", 0)).OK(c.t).Total }

func (c chat) stop() {
	c.signal(syscall.SIGTERM)
	testkit.Equal(c.t, "exit status", c.exit(), 0)
}

func TestChatTextReachesTheAgentAndItsAnswerComesBackAsText(t *testing.T) {
	c := chatting(t, setup{})
	const odd = "*_[a](b) <i>$(x)</i> `"
	id := c.bot.Deliver(botapi.Message{From: botapi.Peer{ID: member}, Chat: botapi.Peer{ID: member}, Text: odd, ReplyTo: &botapi.Message{Text: "one\ntwo"}})
	d, claim := c.receive()
	testkit.Equal(t, "claim", claim, api.Claim{Text: "In reply to:\n> one\n> two\n\n" + odd, Guarded: true})
	long := odd + strings.Repeat("😀", 5000) + "END"
	c.answer(d, long)
	c.hears(member, "END")
	var whole string
	for _, part := range c.bot.Sent(member, "") {
		testkit.Equal(t, "in reply to", part.ReplyTo, id)
		whole += part.Text
	}
	testkit.Equal(t, "the parts together", whole, long)
}

func TestRolesDecideWhoMayDoWhat(t *testing.T) {
	c := chatting(t, setup{})
	testkit.Check(t, c.Register(c.ctx, "private"))
	c.bot.Say(stranger, "hello")
	c.bot.Say(stranger, "/help")
	for _, command := range []string{"/now x", "/status", "/why", "/suspend", "/resume all", "/restart", "/allow abc", "/deny abc"} {
		c.isTold(member, command, "only an owner")
	}
	c.isTold(member, "/agent private", "may not message")
	c.isTold(member, "/halt", "nothing was sent")
	c.isTold(owner, "hello", `no agent named "orchestrator"`)
	c.isTold(owner, "/agent a", "talks to a")
	c.isTold(owner, "/now", "empty")
	c.isTold(owner, "/why --help", "not allowed")
	testkit.Equal(t, "stored", c.owed(), 0)
	testkit.Equal(t, "replies to the stranger", len(c.bot.Sent(stranger, "")), 0)
	testkit.Equal(t, "log lines on the stranger", c.logged(`"sender":"103"`), 1)

	local := c.world.begin("local")
	c.isTold(member, "/stop", "no turn that you could stop")
	testkit.Equal(t, "interrupt", c.sync().Interrupt, "")
	c.bot.Say(member, "ordinary")
	c.bot.Say(owner, "/now urgent")
	c.asks(owner, "/help")
	testkit.Equal(t, "interrupt", c.sync().Interrupt, local.Turn)
	c.sync(fact(api.TurnInterrupted, local))
	urgent, claim := c.receive()
	testkit.Equal(t, "first", claim.Text, "urgent")
	c.answer(urgent, "")
	c.hears(owner, "said nothing")

	own, _ := c.receive()
	c.isTold(member, "/stop", "Stopping")
	testkit.Equal(t, "interrupt", c.sync().Interrupt, own.Turn)
	c.sync(fact(api.TurnInterrupted, own))
	c.hears(member, "No answer from a (interrupted)")
}

func TestSenderRemovedDuringATurnGetsNoAnswerAndNoFurtherTurn(t *testing.T) {
	c := chatting(t, setup{})
	c.bot.Say(member, "first")
	c.bot.Say(member, "second")
	c.asks(owner, "/help")
	d, _ := c.receive()
	c.configure(onlyOwner)
	c.answer(d, "secret")
	testkit.Call(c.Claim(c.ctx, "a", c.ordered())).Fails(t, api.Conflict, "no longer has an account")
	c.asks(owner, "/help")
	testkit.Equal(t, "replies", len(c.bot.Sent(member, "")), 0)
}

func TestRestartFromAChatNeverReplaysAndABurstIsAnnouncedOnce(t *testing.T) {
	c := chatting(t, setup{Quiet: time.Millisecond}, "ROUSE_SUPERVISED=1")
	c.bot.LoseConfirmations()
	c.bot.Say(owner, "hello")
	c.bot.Say(owner, "/restart")
	testkit.Equal(t, "exit status", c.exit(), service.ExitRestart)
	c.start(setup{Quiet: time.Millisecond})
	testkit.Until(t, "the platforms", func() bool { return c.health().PlatformsReady })
	c.asks(owner, "/help")
	c.stop()
	testkit.Equal(t, "restarts", c.logged("a restart was requested"), 1)
	testkit.Equal(t, "messages", c.logged("came from ada"), 1)
	testkit.Equal(t, "replies", len(c.bot.Sent(owner, "Restarting")), 1)
	testkit.Equal(t, "announcements", len(c.bot.Sent(owner, "has started")), 1)
}

func TestChatMessageIsStoredOnceWhicheverCommitTheDaemonDiesAt(t *testing.T) {
	for side := 1; side <= 8; side++ {
		t.Run(fmt.Sprint(side), func(t *testing.T) {
			c := chatting(t, setup{})
			c.stop()
			c.bot.Say(owner, "one")
			c.bot.Say(owner, "two")
			c.launch(setup{DieAt: side})
			testkit.Equal(t, "exit status", c.exit(), -1)
			c.start(setup{})
			c.asks(owner, "/help")
			queue := testkit.Call(c.Queue(c.ctx, "a", 5)).OK(t)
			testkit.Equal(t, "stored", fmt.Sprint(queue.Total, queue.Messages[0].Preview), "2one")
			testkit.Until(t, "the confirmation", func() bool { return c.bot.Unconfirmed() == 0 })
		})
	}
}

func TestReplyOutlastsAFloodWaitAndARestart(t *testing.T) {
	c := chatting(t, setup{})
	c.bot.Say(member, "hello")
	d, _ := c.receive()
	c.bot.Flood(1)
	c.answer(d, "kept")
	testkit.Until(t, "the refusal", func() bool { return c.logged("asks for a pause of 1s") > 0 })
	c.stop()
	c.start(setup{})
	c.asks(member, "/help")
	testkit.Equal(t, "replies", len(c.bot.Sent(member, "kept")), 1)
	testkit.Equal(t, "sends during the wait", c.bot.Early(), 0)
}

func TestChatThatBlockedTheBotHoldsUpNoOther(t *testing.T) {
	c := chatting(t, setup{})
	c.bot.Block(member)
	c.bot.Say(member, "/help")
	c.asks(owner, "/help")
	testkit.Equal(t, "log lines", c.logged(`platform.reply_delivery_failed","platform":"telegram","code":"403"}`), 1)
}

func TestUpdateWithALowerIDAfterAQuietWeekIsNotLost(t *testing.T) {
	c := chatting(t, setup{})
	c.asks(owner, "/help")
	testkit.Until(t, "the confirmation", func() bool { return c.bot.Unconfirmed() == 0 })
	c.bot.ExpirePolls()
	testkit.Until(t, "the next poll", c.bot.Polled)
	c.bot.Renumber(5)
	c.isTold(owner, "/agent", "talks to a")
}

func TestChatCommandsRunTheSiblingProgram(t *testing.T) {
	// Not parallel: a fork elsewhere would hold these programs open for writing.
	c := newChat(t)
	c.write("roused", string(testkit.Call(os.ReadFile(c.program)).OK(t)))
	c.write("rouse", "#!/bin/sh\nprintf '<%s>' \"$@\"; test \"$1\" != answer\n")
	c.program = c.home.Path("roused")
	c.begin(setup{})
	c.isTold(owner, "/status", "<status>")
	c.isTold(owner, "/why", "<why><a>")
	c.bot.Press(owner, "/deny $(id) x")
	c.hears(owner, "<answer><$(id) x><deny>")
	testkit.Until(t, "the tap's receipt", func() bool { return c.bot.Pressed() == 1 })
}
