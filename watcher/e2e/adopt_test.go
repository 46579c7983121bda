package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/e2e/rig"
)

// usersClaude is a Claude Code that a person started, from a shell that would
// run every line of whatever reached it.
type usersClaude struct {
	*rig.Agent `json:"-"`
	pane       rig.Pane
	PID        int    `json:"pid"`
	Session    string `json:"sessionId"`
}

func startInShell(r *rig.Rig, command string) usersClaude {
	c := usersClaude{Agent: r.NewClaude(api.DefaultAgent)}
	c.pane = r.In(c.Dir).With("PS1=shell> ").NewPane("dash", "-i")
	c.pane.Write("PATH=" + r.Path("path") + ":$PATH; " + command + "\r")
	r.Await("Claude Code has a status file", func() bool {
		files, _ := filepath.Glob(r.ClaudePath("sessions", "*.json"))
		return len(files) == 1 && json.Unmarshal([]byte(rig.Read(files[0])), &c) == nil && strings.Contains(c.pane.Screen(), rig.PromptMark)
	})
	return c
}

func (c usersClaude) checkShellIsUntouched(t *testing.T) {
	t.Helper()
	// A killed program leaves the terminal raw, where only a line feed ends a line.
	c.pane.Write("echo the shell $((6 * 7))\n")
	c.pane.AwaitText("the shell 42")
	equal(t, "whether the shell ran a message", rig.Exists(c.Path("hazard")), false)
	equal(t, "the pane's tag", c.pane.Format("#{@rouse}"), "")
}

func TestAdoptedClaudeIsResumedInAWindowOfItsOwnWhenItDies(t *testing.T) {
	r := world(t)
	c := startInShell(r, "MARK=kept claude --append-system-prompt brief --verbose 'my first prompt [[stall]]'")
	r.Await("its turn is on disk", func() bool { return r.Transcript(c.Session).Mentions("my first prompt") })
	// An Escape before the first token would leave the prompt in the box.
	c.pane.AwaitText("↓ ")
	contains(t, "the refusal", r.Try("up", "-d", "--dir", c.Dir, "--session", c.Session, "other").Stderr, "rouse adopt")
	contains(t, "the refusal", r.Try("adopt", r.NewPane("dash").ID).Stderr, "no Claude Code")
	contains(t, "the refusal", r.Try("adopt", "%999").Stderr, "cannot adopt pane %999")

	r.Rouse("adopt", c.pane.ID)
	contains(t, "the refusal", r.Try("adopt", c.pane.ID, "again").Stderr, "supervised already")
	status := c.Status()
	equal(t, "its pid, session, directory and state", []any{status.PID, status.Session, status.Dir, status.State}, []any{c.PID, c.Session, c.Dir, "busy"})
	r.Await("the daemon knows of the turn", func() bool { return lastPass(r).Facts.Order != nil })
	r.Rouse("interrupt")
	r.Await("the person's turn is over", func() bool { return c.Status().State == "idle" })
	r.Kill(r.PID(home.Watcher))
	first := c.Send("[[say in place]]")
	equal(t, "the answer", r.AwaitMessage(first, api.Answered).Answer, "in place")
	equal(t, "its pid", c.Status().PID, c.PID)

	second := c.Send("[[stall]]", "--wait", "received")
	r.Kill(c.PID)
	r.AwaitMessage(second, api.Answered)
	third := c.Send("[[run echo $MARK > mark; cat /proc/$PPID/cmdline > args]]")
	r.AwaitMessage(third, api.Answered)
	equal(t, "its variable", rig.Read(c.Path("mark")), "kept\n")
	if args := rig.Read(c.Path("args")); !strings.HasSuffix(args, "--append-system-prompt\x00brief\x00--verbose\x00") {
		t.Errorf("it was resumed as %q", args)
	}
	equal(t, "whether it is in the user's pane", c.Pane().ID == c.pane.ID, false)
	r.Await("it has hooks", func() bool { return rig.Exists(r.Home.Path("orchestrator-heartbeat")) })
	framed(t, c.Conversation().Prompts(), first, second, second+".1", third)
	c.checkShellIsUntouched(t)
}

func TestPasteThatAFrozenAdoptedClaudeNeverReadDoesNotReachTheShell(t *testing.T) {
	r := world(t)
	r.Configure("monitor: {watcher: {frozen_seconds: 8, paste_response_grace_seconds: 8}}")
	c := startInShell(r, "claude")
	r.Rouse("adopt", c.pane.ID)
	c.Ask("hello")
	r.Freeze(c.PID)
	r.AwaitMessage(c.Send(strings.Repeat("\ntouch hazard\n", 6000)), api.Answered)
	c.checkShellIsUntouched(t)
}

func TestPasteThatAKilledAdoptedClaudeLeftUnreadIsNotRunByTheShell(t *testing.T) {
	r := world(t)
	c := startInShell(r, "claude")
	r.Rouse("adopt", c.pane.ID)
	c.Ask("hello")
	r.Freeze(c.PID)
	id := c.Send(strings.Repeat("\ntouch hazard\nx; touch hazard # it's\n", 500))
	tty := c.pane.Format("#{pane_tty}")
	r.Await("the paste lies unread", func() bool {
		input, _ := proc.InputOf(tty)
		return input.Unread > 100
	})
	r.Kill(c.PID)
	r.AwaitMessage(id, api.Answered)
	// The person's next Enter ends the line that the paste has left.
	c.pane.Write("\n")
	c.checkShellIsUntouched(t)
}

func TestAdoptedClaudeThatIsSuspendedOrQuitIsLeftAlone(t *testing.T) {
	r := world(t)
	c := startInShell(r, "claude")
	r.Rouse("adopt", c.pane.ID)
	c.pane.Write("\x1a")
	c.pane.AwaitText("Stopped")
	id := c.Send("\ntouch hazard\n")
	r.Never("the message is sent", 2*time.Second, func() bool { return r.Peek(id).State != api.Queued })
	c.pane.Write("fg\r")
	r.AwaitMessage(id, api.Answered)
	c.pane.Submit("/exit")
	r.Await("it stays stopped", func() bool { return c.Status().State == "stopped" })
	c.checkShellIsUntouched(t)
}
