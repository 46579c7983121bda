package codex

import (
	"slices"
	"strings"

	"rouse/daemon/lazy"
	"rouse/watcher/internal/kinds"
)

var (
	// The options for an MCP tool are indented, and have a description beside them.
	optionRow = lazy.Regexp(`^(?:  )?[› ] (\d)\. +(.*)`)
	// A narrow pane wraps the rest of a title.
	titleRow = lazy.Regexp(`^  (Would you like to (run|make) the|Allow the \S+ MCP)`)
)

// readPermission reads a request to run a command, edit files or call an MCP
// tool. It gives the zero value unless one option allows just this call and one
// refuses it, and only the hint of keys is below them: a command may quote options.
func readPermission(rows []kinds.Row) kinds.PermissionPrompt {
	menu := kinds.ReadMenu(rows, optionRow())
	allow := menu.Key("Yes, proceed (y)", "Allow Run the tool and continue")
	deny := menu.Key("No, and tell Codex what to do differently (esc)", "Cancel Cancel this tool call")
	hint := strings.TrimSpace(kinds.Plain(menu.Below))
	if allow == "" || deny == "" || strings.Contains(hint, "\n") || !strings.Contains(hint, "enter to ") {
		return kinds.PermissionPrompt{}
	}
	// The first title, so that one in a command cannot hide what comes before it.
	question := menu.Above[kinds.LastRow(menu.Above, kinds.Row.Outdented)+1:]
	title := slices.IndexFunc(question, func(r kinds.Row) bool { return titleRow().MatchString(r.Text) })
	if title < 0 {
		return kinds.PermissionPrompt{}
	}
	text := strings.TrimRight(kinds.Plain(question[title:]), "\n")
	_, command, _ := strings.Cut(text, "\n  $ ")
	return kinds.PermissionPrompt{Question: text, Subject: command, Allow: allow, Deny: deny}
}
