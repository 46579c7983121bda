package claude

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"rouse/watcher/internal/kinds"
)

// reading is the part of a kinds.Screen that a capture's name settles.
type reading struct {
	box                          kinds.Box
	dialog                       kinds.Dialog
	working, retrying, loggedOut bool
}

func readingOf(s kinds.Screen) reading {
	return reading{s.Box, s.Dialog, s.Working, s.Retrying != "", s.LoggedOut}
}

var (
	idle  = reading{box: kinds.EmptyBox}
	draft = reading{box: kinds.Draft}
	ours  = reading{box: kinds.OurText}
	busy  = reading{box: kinds.EmptyBox, working: true}
	out   = reading{box: kinds.EmptyBox, loggedOut: true}
	other = reading{dialog: kinds.OtherDialog}

	readings = map[string]reading{
		"idle": idle, "answered": idle, "answer-that-quotes": idle, "output-that-quotes": idle, "interrupted": idle, "limit": idle, "logged-in-again": idle,
		"draft": draft, "draft-of-two-lines": draft, "draft-under-an-empty-line": draft, "draft-that-quotes": draft, "shell-mode": draft,
		"ours-plain": ours, "ours-scrolled": ours, "ours-folded": ours,
		"ours-plain-and-a-draft": draft, "ours-scrolled-and-a-draft": draft, "ours-folded-and-a-draft": draft,
		"busy": busy, "busy-streaming": busy, "busy-in-a-tool": busy, "retrying": {box: kinds.EmptyBox, working: true, retrying: true},
		"logged-out": out, "logged-out-by-401": out, "logged-out-after-a-prompt": out,
		"permission": other, "model-menu": other, "key-dialog": other, "trust-dialog": other,
		"question": {dialog: kinds.QuestionDialog}, "login-menu": {dialog: kinds.LoginDialog},
	}
)

// capture is one screen of the real agent.
type capture struct {
	view
	name, status, screen string
}

func (c capture) read() kinds.Screen {
	return Kind{}.Screen(strings.Split(c.screen, "\n"), []byte(c.status), c.pasted(c.name))
}

func captures(tb testing.TB) (all []capture) {
	tb.Helper()
	for _, v := range views {
		archive, err := txtar.ParseFile(v.file())
		if err != nil || len(archive.Files) != len(readings) {
			tb.Fatalf("%s does not hold %d screens: %v", v.file(), len(readings), err)
		}
		for _, file := range archive.Files {
			status, screen, _ := strings.Cut(string(file.Data), "\n")
			all = append(all, capture{v, file.Name, status, screen})
		}
	}
	return all
}

func TestRealScreensAreReadRight(t *testing.T) {
	for _, c := range captures(t) {
		want := readings[c.name]
		if c.name == "logged-out" && c.renderer == "1" {
			// This renderer gives no sign of it before the first prompt.
			want = idle
		}
		if got := readingOf(c.read()); got != want {
			t.Errorf("%s %s: got %+v, want %+v, with status %s\n%s", c.view, c.name, got, want, c.status, c.read().Text)
		}
	}
}

// With no status file, as before the first one is written, the screen must do.
func TestWithoutAStatusNoDialogOrTurnReadsAsIdle(t *testing.T) {
	for _, c := range captures(t) {
		c.status = `{"status":"id`
		got, want := c.read(), readings[c.name]
		if want.dialog != kinds.NoDialog && got.Box != kinds.NoBox || want.dialog == kinds.NoDialog && got.Dialog != kinds.NoDialog || got.Working != want.working {
			t.Errorf("%s %s: got %+v", c.view, c.name, got)
		}
	}
}

func TestOurTextIsKnownOnlyByItself(t *testing.T) {
	for _, c := range captures(t) {
		if readings[c.name] != ours {
			continue
		}
		rows := strings.Split(c.screen, "\n")
		for _, pasted := range []string{"", strings.ReplaceAll(c.pasted(c.name), "m-7k2p", "m-0000")} {
			if got := (Kind{}).Screen(rows, nil, pasted).Box; got != kinds.Draft {
				t.Errorf("%s %s: another message's text is %q", c.view, c.name, got)
			}
		}
		for _, typed := range [][2]string{{"m-7k2p]", "m-7k2p]你好"}, {"[end", "[Pasted text #9][end"}} {
			edited, at := c, strings.LastIndex(c.screen, typed[0])
			edited.screen = c.screen[:at] + typed[1] + c.screen[at+len(typed[0]):]
			if got := edited.read().Box; got != kinds.Draft {
				t.Errorf("%s %s: with %q it is %q", c.view, c.name, typed[1], got)
			}
		}
	}
}

func TestProgressIsReadFromTheSpinner(t *testing.T) {
	for _, c := range captures(t) {
		got := c.read()
		if c.name == "retrying" && !strings.HasSuffix(got.Retrying, "/10") || c.name == "busy-streaming" && c.columns > 40 && got.Tokens == "" {
			t.Errorf("%s %s: got %+v", c.view, c.name, got)
		}
	}
}

func FuzzScreen(f *testing.F) {
	for _, c := range captures(f)[:len(readings)] {
		f.Add(c.screen)
	}
	f.Add("\x1b[38m\x1b[48;2m──\n──↑\n❯")
	f.Fuzz(func(t *testing.T, text string) {
		rows := strings.Split(text, "\n")
		if s := (Kind{}).Screen(rows, nil, ""); s.Box == kinds.OurText || s.Dialog != kinds.NoDialog && s.Box != kinds.NoBox {
			t.Fatalf("got %+v", s)
		}
		// Whatever an answer says, the idle box under it is read as one.
		answer := "● " + strings.ReplaceAll(kinds.Inert(text), "\n", "\n  ")
		rows = strings.Split(answer+"\n\n✻ Baked for 1s\n────\n❯\u00a0\n────\n  ? for shortcuts", "\n")
		if got := readingOf(Kind{}.Screen(rows, nil, views[0].pasted(""))); got != idle {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestHintThatIsCutOffIsNoSpinner(t *testing.T) {
	rule := strings.Repeat("─", 80)
	for _, above := range []string{"✻ Brewed for 0s · done 11:06 AM", "✻ Conversation compacted"} {
		rows := []string{above, "  tmux focus-events off · add 'set -g focus-events on' to ~/.tmux.conf and re…", rule, "❯\u00a0", rule}
		if screen := (Kind{}).Screen(rows, nil, ""); screen.Working || screen.Box != kinds.EmptyBox {
			t.Errorf("below %q it reads as %+v", above, screen)
		}
	}
}
