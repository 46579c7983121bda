package generic

import (
	"strings"
	"testing"

	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
)

func python(t testing.TB) Kind {
	k, err := New(config.Program{Ready: `^>>> $`, Busy: "thinking"})
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func TestOnlyAnEmptyPromptAtTheEndOfTheScreenIsReady(t *testing.T) {
	for screen, want := range map[string]bool{
		">>> ": true, ">>> 1\n1\n>>>\n\n": true, ">>> draft": false, ">>>\noutput": false, "thinking\n>>>": false, "": false,
	} {
		if got := python(t).Screen(strings.Split(screen, "\n"), nil, "").Box == kinds.EmptyBox; got != want {
			t.Errorf("%q: ready is %v", screen, got)
		}
	}
}

func TestTheAnswerIsWhatFollowsTheLastEcho(t *testing.T) {
	for _, c := range []struct{ before, pasted, after, want string }{
		{">>>", "42", ">>> 42\n42\n>>>", "42"},
		{">>> n()\n1\n>>>", "n()", ">>> n()\n1\n>>> n()\n2\n>>>", "2"},
		{">>>", "x = 1", ">>> x = 1\n>>>", ""},
		{">>>", "a long line", ">>> a lo\nng line\nout\n>>>", "out"},
		{">>>", "if x:\n  y", ">>> if x:\n...   y\nout\n>>>", "out"},
		{"banner\n>>>", "many()", "98\n99\n>>>", "98\n99"},
	} {
		if got := python(t).Answer(c.before, c.after, c.pasted); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func FuzzWhatIsNotRefusedIsOneLineOfText(f *testing.F) {
	f.Add("a\rb\x03", ">>> a\n>>>")
	f.Add("a\x1b[A", "")
	k := python(f)
	f.Fuzz(func(t *testing.T, text, screen string) {
		pasted := k.Paste("", text, 0)
		if k.Refuse("", text) == nil && strings.ContainsFunc(pasted, func(r rune) bool { return r < ' ' || r == '\x7f' }) {
			t.Errorf("%q is typed as %q", text, pasted)
		}
		if answer := k.Answer(text, screen, pasted); !strings.Contains(screen, answer) {
			t.Errorf("the answer %q is not on the screen", answer)
		}
	})
}
