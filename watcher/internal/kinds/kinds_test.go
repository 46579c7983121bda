package kinds

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestInertKeepsTextAndDropsControls(t *testing.T) {
	for text, want := range map[string]string{
		"a\r\nb\rc\u2028d\n\n": "a\nb\nc\nd", "\x1b[201~\x03!x\u009b": "[201~!x", "a\u200b\u202e\ufeffb": "ab",
		"e\u0301\t👩\u200d💻": "é\t👩\u200d💻", "bad\xff": "bad\ufffd",
	} {
		if got := Inert(text); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}

func FuzzInert(f *testing.F) {
	f.Add("a\r\x00\n\x1b[201~\xc2\x00\x9be\u200b\u0301\n")
	f.Fuzz(func(t *testing.T, text string) {
		got := Inert(text)
		acts := func(r rune) bool {
			return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
		}
		if !utf8.ValidString(got) || strings.ContainsFunc(got, acts) || strings.Count(got, "1") != strings.Count(text, "1") {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAnEnvironmentSurvivesStorageAndALoginHasNoSecrets(t *testing.T) {
	env := Env{"PATH=/caf\xe9", "KEY=a=b\nc", "PATHETIC=1", "EMPTY="}
	text, _ := json.Marshal(env)
	var back Env
	if err := json.Unmarshal(text, &back); err != nil || !slices.Equal(back, env) || back.Get("KEY") != "a=b\nc" {
		t.Errorf("got %q, %v", back, err)
	}
	if got := env.With(map[string]string{"PATH": "/bin"}).Login(); !slices.Equal(got, Env{"PATH=/bin"}) {
		t.Errorf("a login has %q", got)
	}
}

func FuzzStylesAreReadAndNoTextIsLost(f *testing.F) {
	f.Add("38;2;2;2;2", "a\x1b]8;;link\x1b\\b\x1b[2m c")
	f.Fuzz(func(t *testing.T, style, text string) {
		for _, r := range ReadRows([]string{text}) {
			if r.Text != strings.TrimRight(Unstyled(text), " ") || len(r.Solid) > len(r.Text) || len(r.Settled) > len(r.Solid) {
				t.Fatalf("got %+v", r)
			}
		}
		if strings.Trim(style, "0123456789;:") != "" {
			return
		}
		// A reset undoes any style, and a colour's components are no attributes.
		rows := ReadRows([]string{"\x1b[" + style + "m", "\x1b[0;38;2;2;7;2ma\x1b[2mb"})
		if got := rows[1]; got != (Row{Text: "ab", Solid: "a", Settled: "a"}) {
			t.Fatalf("got %+v", got)
		}
	})
}
