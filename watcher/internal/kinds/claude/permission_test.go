package claude

import (
	"strings"
	"testing"

	"rouse/watcher/internal/kinds"
)

func TestOnlyTheRealPermissionPromptCanBeAnswered(t *testing.T) {
	for _, c := range captures(t) {
		prompt, want := c.read().Permission, ""
		if c.name == "permission" {
			want = "12"
		}
		if prompt.Allow+prompt.Deny != want || prompt.Subject != "" && prompt.Subject != " mkdir made" {
			t.Errorf("%s %s: got %+v\n%s", c.view, c.name, prompt, c.read().Text)
		}
	}
}

var options = map[string]string{
	" ❯ 1. Yes\n   2. Yes, and don't ask again\n   3. No":                      "13",
	"   1. Yes, always\n ❯ 2. No\n   3. Yes":                                   "32",
	" ❯ 1. Yes\n   2. No, and tell Claude what to\n      do differently (esc)": "12",
	" ❯ 1. Yes\n      for this whole session\n   2. No":                        "",
	" ❯ 1. Yes, auto-accept edits\n   2. No":                                   "",
	" ❯ 1. Yes\n   2. No, and never ask":                                       "",
	" ❯ 1. Yes\n   2. Yes\n   3. No":                                           "",
	"   1. No\n   2. Yes\n Proceed?\n ❯ 1. Yes\n   2. Yes, always\n   3. No":   "13",
	" ❯ 1. Yes\n   2. Yes, always for\n      3. No\n   3. Other\n   4. No":     "14",
}

func TestOnlyAPlainYesOrNoIsPicked(t *testing.T) {
	for text, want := range options {
		if prompt := readPermission(kinds.ReadRows(strings.Split(" Proceed?\n"+text+"\n\n esc to cancel", "\n"))); prompt.Allow+prompt.Deny != want {
			t.Errorf("got %+v, want the keys %q for\n%s", prompt, want, text)
		}
	}
}

func FuzzAllowIsTheKeyOfARowThatSaysOnlyYes(f *testing.F) {
	for text := range options {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows := kinds.ReadRows(strings.Split(text, "\n"))
		allow := readPermission(rows).Allow
		if allow != "" && kinds.LastRow(rows, func(r kinds.Row) bool {
			return strings.HasSuffix(strings.Join(strings.Fields(r.Text), " "), allow+". Yes")
		}) < 0 {
			t.Fatalf("picked %s in %q", allow, text)
		}
	})
}
