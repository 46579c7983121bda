package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/botapi/botapitest"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
)

const (
	chatOwner   = 101
	chatAccount = "accounts: {ada: {role: owner, telegram: 101}}\n"
)

// chat is a world with one real agent, and a Bot API that it is configured for.
type chat struct {
	*rig.Rig
	bot   *botapitest.Server
	agent *rig.Agent
}

func chatting(t *testing.T) chat {
	t.Helper()
	c := chat{Rig: world(t), bot: botapitest.Start(t.Cleanup)}
	c.Configure(c.bot.Config() + chatAccount + "monitor.watcher.dialog_alert_seconds: 0\n")
	c.agent = c.NewClaude("main").Up()
	t.Cleanup(func() {
		if strings.Contains(rig.Read(c.Home.LogFile(home.Daemon))+rig.Read(c.Home.LogFile(home.Watcher)), botapitest.Secret) {
			t.Error("the token is in a log")
		}
	})
	return c
}

// hears returns the first message to the owner that holds some words.
func (c chat) hears(words string) botapitest.Sent {
	c.T.Helper()
	c.Await("the chat has "+words, func() bool { return len(c.bot.Sent(chatOwner, words)) > 0 })
	return c.bot.Sent(chatOwner, words)[0]
}

// offered returns an alert on a prompt, and the buttons that the chat has for it
// beside some words. A dialog that is still being drawn may get another alert.
func (c chat) offered(after alert.Alert, words string) (open alert.Alert, buttons map[string]string) {
	c.T.Helper()
	c.Await("an alert with buttons shows "+words, func() bool {
		active, _ := alert.Open(c.Home).Active()
		if len(active) == 0 || active[0].ID == after.ID || time.Since(active[0].RaisedAt) < time.Second {
			return false
		}
		return slices.ContainsFunc(c.bot.Sent(chatOwner, words), func(m botapitest.Sent) bool {
			open, buttons = active[0], m.Buttons
			return buttons["Deny"] == "/deny "+string(open.ID)
		})
	})
	return open, buttons
}

// stalled starts a turn from the chat that only a continuation can end.
func (c chat) stalled() api.MessageID {
	c.T.Helper()
	c.Model.Use(func(request model.Request) model.Reply {
		if strings.Contains(request.Messages.Prompt(), model.Continuation) {
			return model.Reply{Text: "the whole answer"}
		}
		return model.Default(request)
	})
	c.bot.Say(chatOwner, "[[stall]]")
	id := api.MessageID(rig.Frames([]string{c.AwaitRequest("[[stall]]").Messages.Prompt()})[0])
	c.AwaitMessage(id, api.Received)
	return id
}

func (c chat) continued() bool {
	for _, request := range c.Model.Requests() {
		if request.Messages.Mentions(model.Continuation) {
			return true
		}
	}
	return false
}

func TestChatTurnThatSpansARestartAndARebootGetsItsAnswer(t *testing.T) {
	c := chatting(t)
	id, daemon := c.stalled(), c.PID(home.Daemon)
	c.bot.LoseConfirmations()
	c.bot.Say(chatOwner, "/restart")
	c.Await("the daemon has gone", func() bool { return !rig.Alive(daemon) })
	c.bot.Say(chatOwner, "/status")
	contains(t, "/status", c.hears("busy").Text, "main")

	c.KillAll()
	c.Run(home.Watcher)
	c.Await("the agent is back", func() bool { return c.agent.Status().State == "idle" })
	c.Never("the watcher goes on with it alone", 4*time.Second, c.continued)
	c.Run(home.Daemon)
	c.hears("the whole answer")
	c.bot.Say(chatOwner, "/why")
	c.hears("Verdict")
	framed(t, c.agent.Conversation().Prompts(), id, id+".1")
	for _, words := range []string{"the whole answer", "Restarting", "has started"} {
		equal(t, "the messages with "+words, len(c.bot.Sent(chatOwner, words)), 1)
	}
	none(t, "replayed restarts", c.bot.Sent(chatOwner, "No restart"))
}

func TestChatTurnThatCannotBeProvenIsNotResumed(t *testing.T) {
	for reason, meanwhile := range map[string]func(chat){
		"no longer has an account": func(c chat) { c.Configure(c.bot.Config()) },
		"envelope is damaged": func(c chat) {
			c.Write(c.Home.Database(), strings.ReplaceAll(rig.Read(c.Home.Database()), `"room":"101"`, `"room":"109"`))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			c := chatting(t)
			id := c.stalled()
			c.KillAll()
			// A daemon that stops cleanly leaves all in the one file.
			daemon := c.Run(home.Daemon)
			c.Must(syscall.Kill(daemon, syscall.SIGTERM))
			c.Await("the daemon has gone", func() bool { return !rig.Alive(daemon) })
			meanwhile(c)
			c.Run(home.Watcher)
			c.Run(home.Daemon)
			contains(t, "the reason", c.AwaitMessage(id, api.Failed).Reason, reason)
			framed(t, c.agent.Conversation().Prompts(), id)
			none(t, "messages to the wrong chat", c.bot.Sent(109, ""))
		})
	}
}

func TestChatTurnWaitsForItsPlatformWhileLocalSendsGoAhead(t *testing.T) {
	c := chatting(t)
	id := c.stalled()
	c.KillAll()
	c.bot.Silence(true)
	c.Run(home.Daemon)
	c.Run(home.Watcher)
	local := c.agent.Send("[[say at once]]")
	equal(t, "the local answer", c.AwaitMessage(local, api.Answered).Answer, "at once")
	equal(t, "continued", c.continued(), false)
	equal(t, "the attempts", c.Peek(id).Attempts, 1)

	c.bot.Silence(false)
	c.hears("the whole answer")
	framed(t, c.agent.Conversation().Prompts(), id, local, id+".1")
}

func TestOwnerAnswersAPermissionPromptOnceAndOnlyThatOne(t *testing.T) {
	c := chatting(t)
	const command = rig.GuardedCommand + " made"
	// The same call twice in one turn, then another tool whose prompt also offers "always".
	write := &model.Call{Tool: "Write", Input: fmt.Appendf(nil, `{"file_path":%q,"content":"text"}`, c.agent.Path("note.txt"))}
	c.Model.Use(func(request model.Request) model.Reply {
		if strings.Contains(request.Messages.Prompt(), "write a note") {
			return model.Reply{Call: write}
		}
		return model.Reply{Call: model.Bash(command)}
	})
	c.bot.Say(chatOwner, "make it twice")
	open, first := c.offered(alert.Alert{}, command)
	c.bot.Press(chatOwner, first["Allow once"])
	c.hears("allowed once")
	open, second := c.offered(open, command)
	c.Must(syscall.Rmdir(c.agent.Path("made")))
	c.bot.Press(chatOwner, first["Allow once"])
	c.hears("nothing was pressed")
	c.bot.Press(chatOwner, second["Deny"])
	c.hears("No answer from main (interrupted)")
	equal(t, "the second call has run", rig.Exists(c.agent.Path("made")), false)

	id := c.agent.Send("write a note")
	open, _ = c.offered(open, "note.txt")
	contains(t, "the dialog", c.agent.Pane().Screen(), "2. Yes, ")
	contains(t, "the listing", c.Rouse("alert", "list"), string(open.ID))
	equal(t, "the exit code of another word", c.Try("answer", string(open.ID), "always").Code, 2)
	c.Rouse("answer", string(open.ID), "Allow")
	// It asks again, so that was for once.
	_, again := c.offered(open, "note.txt")
	equal(t, "the note", rig.Read(c.agent.Path("note.txt")), "text")
	c.bot.Press(chatOwner, again["Deny"])
	c.AwaitMessage(id, api.Interrupted)
}
