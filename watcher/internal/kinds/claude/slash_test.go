package claude

import (
	"strings"
	"testing"

	"rouse/watcher/internal/kinds"
)

func TestOnlyOurCommandAloneInTheBoxIsOurs(t *testing.T) {
	const name, cursor = "\x1b[38;5;153m/compact\x1b[39m", "\x1b[7m \x1b[0m"
	pasted, err := Kind{}.Slash("/compact")
	if err != nil {
		t.Fatal(err)
	}
	for box, want := range map[string]kinds.Box{
		name + "\n  " + cursor: kinds.OurText,
		name + " " + cursor + "\x1b[38;5;248m<optional instructions>\x1b[39m": kinds.OurText,
		name + " " + cursor + "<typed by a person>":                           kinds.Draft,
		name + " \x1b[38;5;153m/clear\x1b[39m":                                kinds.Draft,
		name + "\n  é":                                                        kinds.Draft,
		"/comp":                                                               kinds.Draft,
	} {
		rule := strings.Repeat("─", 60)
		rows := strings.Split(rule+"\n❯\u00a0"+box+"\n"+rule, "\n")
		if got := (Kind{}).Screen(rows, nil, pasted).Box; got != want {
			t.Errorf("%q reads as %q", box, got)
		}
	}
}
