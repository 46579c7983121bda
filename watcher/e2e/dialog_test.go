package e2e

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

var dismissing = settings{"on_dialog": "dismiss"}

func TestPermissionDialogPastEveryLimitGetsOneAlertAndNoKey(t *testing.T) {
	s := supervise(t, impatient, dismissing)
	agent := s.NewClaude("main").Up()
	id, next := agent.Send("[[run "+rig.GuardedCommand+" made]]"), agent.Send("next")
	s.awaitVerdict(agent, "healthy needs-person")
	s.leftAlone(pastEveryLimit, agent)
	s.awaitPosts("raised needs-person")
	s.explains(agent, "healthy (needs-person)", "Do you want to proceed?", "rouse attach")
	contains(t, "the pane", agent.Pane().Screen(), "Do you want to proceed?")
	equal(t, "the command has run", rig.Exists(agent.Path("made")), false)

	agent.Pane().Write("\r")
	s.AwaitMessage(next, api.Answered)
	equal(t, "the command has run", rig.Exists(agent.Path("made")), true)
	framed(t, agent.Conversation().Prompts(), id, next)
	s.leftAlone(0, agent)
	contains(t, "the local record", s.oneEpisode(alert.NeedsPerson).Detail, rig.GuardedCommand+" made")
	if posts := strings.Join(s.posted(), "\n"); strings.Contains(posts, rig.GuardedCommand) {
		t.Errorf("screen text left the machine: %s", posts)
	}
}

func TestDialogThatOpensJustAfterAPasteOutlastsTheLadder(t *testing.T) {
	// Once the dialog is gone, the ladder goes on from the end of grace.
	s := supervise(t, impatient, settings{"paste_response_grace_seconds": "2", "unstick_window_seconds": "9"})
	agent := s.NewStandIn("main", standin.Faults{DialogAfterPaste: standin.Permission}).Up()
	id := agent.Send("hello")
	s.awaitVerdict(agent, "healthy needs-person")
	// The dialog may have hidden the paste, and with no anchor there is no ladder.
	s.Write(s.stateFile(agent, "last-paste.ts"), epoch(time.Now()))
	s.leftAlone(pastEveryLimit, agent)
	agent.Set(standin.Faults{})
	s.AwaitMessage(id, api.Answered)
	s.leftAlone(0, agent)
	none(t, "keys in the dialog", agent.Saw(standin.DialogKey))
	framed(t, agent.Saw(standin.Prompted), id)
	contains(t, "the local record", s.oneEpisode(alert.NeedsPerson).Detail, "Do you want to proceed?")
}

func TestDismissTouchesOnlyAQuestionThatHoldsUpAMessage(t *testing.T) {
	s := supervise(t, impatient, dismissing)
	spared := []*rig.Agent{s.NewStandIn("unhurried", standin.Faults{Dialog: standin.Question}).Up()}
	for _, dialog := range []standin.Dialog{standin.LimitWaitFirst, standin.LimitUpgradeFirst, standin.Login, standin.Permission} {
		agent := s.NewStandIn(api.AgentName(dialog), standin.Faults{}).Up()
		agent.Set(standin.Faults{Dialog: dialog})
		agent.Send("hello")
		spared = append(spared, agent)
	}
	s.leftAlone(pastEveryLimit, spared...)
	for _, agent := range spared {
		none(t, "keys in the dialog of "+string(agent.Name), agent.Saw(standin.DialogKey))
	}
}

func TestQuestionIsDismissedAfterGraceAndItsTextKept(t *testing.T) {
	s := supervise(t, impatient, dismissing)
	agent := s.NewClaude("main").Up()
	asking := agent.Send(`[[tool AskUserQuestion {"questions":[{"question":"Which colour?","header":"Colour","multiSelect":false,` +
		`"options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]}]}]]`)
	s.awaitVerdict(agent, "healthy needs-person")
	// The message that asked is not held up by its own question.
	s.Never("a dismissal", shortLimit+time.Second, func() bool { return len(s.logged(agent.Name, "dismissed")) > 0 })
	next := s.AwaitMessage(agent.Send("next"), api.Answered)
	dismissed := s.logged(agent.Name, "dismissed")
	if len(dismissed) != 1 || dismissed[0].Time.Sub(next.CreatedAt) < shortLimit {
		t.Fatalf("want one dismissal, %v after %v; got %+v", shortLimit, next.CreatedAt, dismissed)
	}
	contains(t, "the record of the dismissal", dismissed[0].Screen, "Which colour?")
	equal(t, "the turn that asked", s.Peek(asking).State, api.Interrupted)
	s.leftAlone(0, agent)
}

// A terminal's title or colour may be set with a sequence that ends in BEL.
var systemCommand = regexp.MustCompile("\x1b\\][^\a\x1b]*\a")

func TestLoginDialogRingsOneBellAndPagesNobody(t *testing.T) {
	s := supervise(t, impatient)
	agent := s.NewStandIn("main", standin.Faults{}).Up()
	client := s.Command(rig.Program("rouse"), "attach")
	terminal, err := pty.StartWithSize(client, &pty.Winsize{Rows: 40, Cols: 120})
	s.Must(err)
	t.Cleanup(func() { _, _, _ = client.Process.Kill(), client.Wait(), terminal.Close() })
	drawn, err := os.Create(s.Path("terminal"))
	s.Must(err)
	go func() {
		_, _ = io.Copy(drawn, terminal)
		_ = drawn.Close()
	}()
	bells := func() int { return strings.Count(systemCommand.ReplaceAllString(rig.Read(drawn.Name()), ""), "\a") }
	s.Await("the client shows the agent", func() bool { return strings.Contains(rig.Read(drawn.Name()), "stand-in") })

	agent.Set(standin.Faults{Dialog: standin.Login})
	id := agent.Send("hello")
	s.awaitVerdict(agent, "healthy auth-hold")
	s.Await("the terminal's bell rings", func() bool { return bells() > 0 })
	s.leftAlone(pastEveryLimit, agent)
	agent.Set(standin.Faults{})
	s.AwaitMessage(id, api.Answered)
	equal(t, "the bells", bells(), 1)
	none(t, "the webhook's posts", s.posted())
	none(t, "keys in the dialog", agent.Saw(standin.DialogKey))
}
