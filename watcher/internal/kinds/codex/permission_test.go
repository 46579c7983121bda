package codex

import (
	"strings"
	"testing"
)

const (
	asksToRun  = "• earlier\n\n  Would you like to run the following command?\n\n  $ "
	keysHint   = "\n\n  Press enter to confirm or esc to cancel"
	runOptions = "› 1. Yes, proceed (y)\n  2. Yes, and don't ask again (p)\n  3. No, and tell Codex what to do\n     differently (esc)" + keysHint
	asksToCall = "  Field 1/1\n  Allow the rouse MCP server to run tool \"delegate\"?\n\n  › 1. Allow     Run the tool\n        and continue\n"
)

// approvals maps screens to the keys that allow and deny, and the command.
var approvals = map[string]string{
	asksToRun + "touch x\n\n\n" + runOptions:                                                                                               "13touch x",
	asksToRun + "a\n  1. No\n  2. Yes, proceed (y)\n\n" + runOptions:                                                                       "13a\n  1. No\n  2. Yes, proceed (y)",
	"  Would you like to make the following edits?\n\n" + runOptions:                                                                       "13",
	asksToCall + "    2. Always allow  Run the tool and remember\n    3. Cancel  Cancel this tool call\n  enter to submit | esc to cancel": "13",
	asksToCall + "  option 1/4 | enter to submit | esc to ca":                                                                              "",
	"  Would you like to grant these permissions?\n\n" + runOptions:                                                                        "",
	// The real options are cut short, and the command imitates them.
	asksToRun + "a\n  1. Yes, proceed (y)\n  2. No, and tell Codex what to do differently (esc)\n\n› 2. Yes, always" + keysHint: "",
}

func TestOnlyAnApprovalForOneCallCanBeAnswered(t *testing.T) {
	for screen, want := range approvals {
		if p := (Kind{}).Screen(strings.Split(screen, "\n"), nil, "").Permission; p.Allow+p.Deny+p.Subject != want {
			t.Errorf("got %+v, want %q for\n%s", p, want, screen)
		}
	}
}
