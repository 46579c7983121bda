package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"rouse/watcher/internal/manual"
)

func TestTheReferenceIsWhatTheHelpSays(t *testing.T) {
	if page, err := os.ReadFile("../../../docs/reference.md"); err != nil || string(page) != rootPage().Reference() {
		t.Errorf("docs/reference.md is stale: run `make manual` (%v)", err)
	}
}

func TestEachHelpFitsEightyColumns(t *testing.T) {
	var check func(manual.Page)
	check = func(page manual.Page) {
		var help strings.Builder
		code := Run(append(page.Path, "--help"), nil, &help, &help)
		if code != 0 || page.Summary == "" || !strings.HasPrefix(help.String(), "Usage: "+strings.Join(page.Path, " ")) {
			t.Errorf("%s exits %d with:\n%s", page.Path, code, help.String())
		}
		for line := range strings.Lines(help.String()) {
			if ansi.StringWidth(line) > helpWidth {
				t.Errorf("%s: %s", page.Path, line)
			}
		}
		for _, sub := range page.Commands {
			check(sub)
		}
	}
	check(rootPage())
}

func TestATableLosesNothingInANarrowTerminal(t *testing.T) {
	for width, want := range map[int]string{
		0:  "ID     TEXT\nfirst  one two three four five six seven\n",
		31: "ID     TEXT\nfirst  one two three four five\n       six seven\n",
		30: "ID\nfirst\n    one two three four five\n    six seven\n",
	} {
		var got strings.Builder
		c := call{out: &output{to: &got}, width: width}
		if err := c.table([][]string{{"ID", "TEXT"}, {"first", "one two three four five six seven"}}); err != nil || got.String() != want {
			t.Errorf("in %d columns: %v\n%s", width, err, got.String())
		}
	}
}
