package claude

import (
	"slices"
	"strings"

	"rouse/daemon/lazy"
	"rouse/watcher/internal/kinds"
)

var optionRow = lazy.Regexp(`^ [❯ ] (\d)\. +(.*)`)

// readPermission reads a permission prompt. It gives the zero value unless there
// is just one plain Yes and one plain No: any longer label grants more than this
// call, or is a field that a person has opened to type in.
func readPermission(rows []kinds.Row) kinds.PermissionPrompt {
	menu := kinds.ReadMenu(rows, optionRow())
	allow, deny := menu.Key("Yes"), menu.Key("No", "No, and tell Claude what to do differently (esc)")
	if allow == "" || deny == "" {
		return kinds.PermissionPrompt{}
	}
	top := kinds.LastRow(menu.Above, func(r kinds.Row) bool { return strings.HasPrefix(r.Text, "─") })
	question := menu.Above[top+1:]
	prompt := kinds.PermissionPrompt{Question: kinds.Plain(question), Allow: allow, Deny: deny}
	dashed := func(r kinds.Row) bool { return strings.HasPrefix(r.Text, "╌") }
	if from, to := slices.IndexFunc(question, dashed), kinds.LastRow(question, dashed); from < to {
		prompt.Subject = kinds.Plain(question[from+1 : to])
	}
	return prompt
}
