package e2e

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/claude"
)

// These tests pin what rouse assumes about Claude Code. When one fails on a new
// release, the code that relies on it is wrong for that release.

// longCall is a directive for a tool call that writes its pid and stays.
const longCall = "[[run echo $$ > call.pid; exec sleep 600]]"

func awaitCall(r *rig.Rig, pidFile string) (pid int) {
	r.T.Helper()
	r.Await("the tool call runs", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(rig.Read(pidFile)))
		return pid > 0
	})
	return pid
}

func TestAgentResumesOnlyASessionWithATranscript(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bare) {
		equal(t, "--resume before the first prompt", b.exitStatus("--resume"), "1")
		b.start("--session-id")
		equal(t, "the transcript before the first prompt", b.TranscriptPath(b.session), "")
		b.Submit("hello")
		b.awaitTranscript("turn_duration")
		b.Kill(b.Pane.PID())

		equal(t, "--session-id after the first prompt", b.exitStatus("--session-id"), "1")
		b.start("--resume")
		equal(t, "the resumed session", b.awaitStatus("idle").SessionID, b.session)
		equal(t, "the source of the start", b.awaitHook("SessionStart", 2).Source, "resume")
		b.Kill(b.Pane.PID())

		b.Rig.Write(b.TranscriptPath(b.session), "")
		equal(t, "--resume of an empty file", b.exitStatus("--resume"), "1")
		equal(t, "--session-id of an empty file", b.exitStatus("--session-id"), "1")
	})
}

func TestAgentReportsATurnInHooksAndTranscript(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bare) {
		const prompt = "go [[run echo hi]] [[say all good]]"
		b.start("--session-id").Submit(prompt)
		b.awaitTranscript("turn_duration")
		equal(t, "hooks", b.events(), []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"})
		submit, before := b.awaitHook("UserPromptSubmit", 1), b.awaitHook("PreToolUse", 1)
		equal(t, "prompt", submit.Prompt, prompt)
		equal(t, "command", before.Input.Command, "echo hi")
		equal(t, "call id", b.awaitHook("PostToolUse", 1).CallID, before.CallID)
		equal(t, "answer", b.awaitHook("Stop", 1).Answer, "all good")
		slug := regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(b.Dir, "-")
		equal(t, "transcript path", submit.Transcript, b.ClaudePath("projects", slug, b.session+".jsonl"))

		type line struct {
			Type, Subtype, PromptID string
			Message                 struct {
				StopReason string `json:"stop_reason"`
			}
		}
		var story []string
		for _, l := range decodeLines[line](submit.Transcript) {
			if l.Type == "user" || l.Type == "assistant" || l.Subtype == "turn_duration" {
				story = append(story, l.PromptID+l.Message.StopReason+l.Subtype)
			}
		}
		equal(t, "transcript", story, []string{submit.PromptID, "tool_use", submit.PromptID, "end_turn", "turn_duration"})
	})
}

func TestAgentWrapsALongPasteButNotShortPieces(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bare) {
		b.start("--session-id")
		for i, paste := range []struct {
			pieces  []string
			wrapped bool
		}{
			{[]string{strings.Repeat("x", 800)}, false},
			{[]string{strings.Repeat("x", 801)}, true},
			{[]string{"a\nb\nc\nd\ne"}, true},
			{[]string{"a\nb\n", "c\nd\n", "e"}, false},
		} {
			b.Pane.Write(rig.Bracketed(strings.Join(paste.pieces, "\x1b[201~\x1b[200~")) + "\r")
			prompt := b.awaitHook("UserPromptSubmit", i+1).Prompt
			contains(t, "the prompt", prompt, strings.Join(paste.pieces, ""))
			equal(t, "paste "+strconv.Itoa(i)+" is wrapped", strings.Contains(prompt, "<pasted_content"), paste.wrapped)
			b.awaitHook("Stop", i+1)
			b.awaitStatus("idle")
		}
	})
}

func TestAgentShowsOnlyTheEndOfATallBox(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bare) {
		b.start("--session-id").Pane.Write(strings.Repeat(rig.Bracketed("line\n"), 60) + rig.Bracketed("end"))
		b.AwaitText("\n  end\n─")
		contains(t, "the screen", b.Screen(), "─── ↑ 46 more ──")
		equal(t, "the prompt mark shows", strings.Contains(b.Screen(), rig.PromptMark), false)
	})
}

func TestAgentFiresNoHookOnEscape(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bare) {
		b.start("--session-id").Submit(longCall)
		call := awaitCall(b.Rig, b.Path("call.pid"))
		b.awaitStatus("busy")
		b.AwaitText("esc to interrupt")
		b.Pane.Write("\x1b")
		b.awaitTranscript("[Request interrupted by user for tool use]")
		b.awaitStatus("idle")
		b.awaitExit(call)

		b.Submit("before the first token [[hold]]")
		b.awaitTranscript("before the first token")
		b.Pane.Write("\x1b")
		b.AwaitBox("before the first token [[hold]]")
		b.awaitStatus("idle")
		equal(t, "hooks", b.events(), []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "UserPromptSubmit"})
	})
}

func TestAgentTellsClearAndExitFromOtherEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bare) {
		pid := b.start("--session-id").Pane.PID()
		b.Submit("/clear")
		cleared := b.awaitHook("SessionStart", 2)
		equal(t, "source", cleared.Source, "clear")
		equal(t, "the session is new", cleared.Session != b.session, true)
		b.Await("the status file follows", func() bool { return b.status().SessionID == cleared.Session })
		b.Submit("/exit")
		b.awaitExit(pid)

		b.session = "00000000-0000-4000-8000-000000000000"
		pid = b.start("--session-id").Pane.PID()
		b.Must(syscall.Kill(pid, syscall.SIGTERM))
		for i, reason := range []string{"clear", "prompt_input_exit", "other"} {
			equal(t, "reason", b.awaitHook("SessionEnd", i+1).Reason, reason)
		}
	})
}

func TestAgentLeavesItsToolCallRunningWhenKilled(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bare) {
		b.start("--session-id").Submit(longCall)
		call := awaitCall(b.Rig, b.Path("call.pid"))
		b.awaitTranscript(`"tool_use"`)
		b.Kill(b.Pane.PID())

		b.start("--resume")
		b.Never("the resumed agent goes on by itself", time.Second, func() bool { return b.status().Status == "busy" })
		equal(t, "the call outlives the agent", rig.Alive(call), true)
		b.Submit("next")
		b.awaitTranscript("outcome is unknown")
	})
}

func TestAgentNamesTheCauseOfAFailedTurn(t *testing.T) {
	onBoth(t, func(t *testing.T, b *bare) {
		b.start("--session-id")
		for i, failure := range []struct{ status, category, text string }{
			{"401", "authentication_failed", "Invalid API key"},
			{"529", "server_error", "API Error: 529 Overloaded"},
			{"429", "rate_limit", "limit"},
			{"400", "invalid_request", "Prompt is too long"},
		} {
			b.Model.Use(func(model.Request) model.Reply { return model.Reply{Failure: model.Failures[failure.status]} })
			b.Submit("[[fail " + failure.status + "]]")
			hook := b.awaitHook("StopFailure", i+1)
			equal(t, "category of "+failure.status, hook.Error, failure.category)
			contains(t, "text of "+failure.status, hook.Answer, failure.text)
			b.awaitStatus("idle")
		}
		equal(t, "a failed turn fires Stop", slices.Contains(b.events(), "Stop"), false)
	})
}

func TestAgentDrainsAFocusReportUnlessFrozen(t *testing.T) {
	onBoth(t, func(_ *testing.T, b *bare) {
		b.start("--session-id")
		tty, err := os.OpenFile(b.Format("#{pane_tty}"), os.O_RDONLY|syscall.O_NOCTTY, 0)
		b.Must(err)
		defer tty.Close()
		unread := func() int {
			n, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCINQ)
			b.Must(err)
			return n
		}
		thaw := b.Freeze(b.Pane.PID())
		b.Pane.Write("\x1b[I")
		b.Await("the report lies unread", func() bool { return unread() >= 3 })
		b.Never("a frozen agent reads", 300*time.Millisecond, func() bool { return unread() == 0 })
		thaw()
		b.Await("the report is read", func() bool { return unread() == 0 })
		b.Pane.Write("x")
		b.AwaitBox("x")
	})
}

func TestClaudeShowsARefusedConnectionAndThenADimSuggestion(t *testing.T) {
	b := newBare(t, rig.ClaudeProgram()).start("--session-id")
	b.Model.Stop()
	b.Submit("anyone there?")
	hook := b.awaitHook("StopFailure", 1)
	equal(t, "category", hook.Error, "server_error")
	contains(t, "text", hook.Answer, "ECONNREFUSED")
	b.AwaitBox("Send a message to try again")
	b.Await("the cursor is at the start of the box", func() bool { return b.Format("#{cursor_x}") == "2" })
	styled := b.Tmux("capture-pane", "-p", "-e", "-t", b.ID)
	equal(t, "the suggestion is dim", regexp.MustCompile(rig.PromptMark+`.*\x1b\[(0;)?2m.*a message to try again`).MatchString(styled), true)

	b.Must(b.Model.Resume())
	b.Submit("now?")
	b.awaitHook("Stop", 1)
}

// This shows that the checks on harmless delivery have something to find.
func TestClaudeActsOnTextThatIsPastedAsItIs(t *testing.T) {
	b := newBare(t, rig.ClaudeProgram()).start("--session-id")
	writeSecrets(b.Rig, b.Dir)
	b.Submit("read @secret.txt")
	equal(t, "@ attaches a file", b.AwaitRequest("read @").Messages.Mentions(secret), true)
	b.awaitHook("Stop", 1)
	b.awaitStatus("idle")

	b.Submit(`ends in \`)
	b.AwaitBox("ends in\n")
	b.Pane.Write("\x03")
	b.AwaitBox("")

	b.Pane.Write(rig.Bracketed(secretImage))
	b.AwaitBox("[Image #1]")
	b.Pane.Write("\x7f\x7f")
	b.AwaitBox("")

	b.Submit("!touch bang")
	b.Await("! runs a shell command", func() bool { return rig.Exists(b.Path("bang")) })
}

func TestClaudeTakesEnterAsYesInAPermissionDialog(t *testing.T) {
	b := newBare(t, rig.ClaudeProgram()).start("--session-id")
	b.Submit("[[run " + rig.GuardedCommand + " approved]]")
	b.AwaitText("Do you want to proceed?")
	equal(t, "waiting for", b.awaitStatus("waiting").WaitingFor, "permission prompt")
	_, boxShown := b.Box()
	equal(t, "the input box shows", boxShown, false)
	// A dialog ignores keys for its first moments.
	b.Await("Enter approves", func() bool {
		b.Pane.Write("\r")
		return rig.Exists(b.Path("approved"))
	})
}

func TestClaudeReadsAShieldedPasteAsTheSame(t *testing.T) {
	b := newBare(t, rig.ClaudeProgram()).start("--session-id")
	const text = "a # b's \"c\" `d` $(e) ${f}\n\n\tg.png\n@h\n"
	for i, repeats := range []int{1, 60, 4000} {
		paste := claude.Kind{}.Paste("m-1", strings.Repeat(text, repeats), 40)
		var prompts []string
		for j, keys := range []string{paste, claude.Kind{}.Shield(paste)} {
			b.Pane.Write(keys + "\r")
			// The wrapper of a folded paste has an id of its own.
			prompts = append(prompts, regexp.MustCompile(` id="\w+"`).ReplaceAllString(b.awaitHook("UserPromptSubmit", 2*i+j+1).Prompt, ""))
			b.awaitHook("Stop", 2*i+j+1)
			b.awaitStatus("idle")
		}
		equal(t, "whether the prompts are the same", prompts[1] == prompts[0], true)
	}
}

func TestClaudeKeepsTheTranscriptOfAnyDirectoryWhereRouseExpectsIt(t *testing.T) {
	b := newBare(t, rig.ClaudeProgram())
	b.Rig = b.In(b.Mkdir("é日🙂e\u0301", strings.Repeat("long/", 60)))
	b.Trust(b.WorkDir)
	expected := claude.Kind{}.Locate(b.Env, b.WorkDir, kinds.Session(b.session), 0).Transcript
	b.start("--session-id").Submit("hello")
	b.Await("the transcript is "+expected, func() bool { return rig.Exists(expected) })
}
