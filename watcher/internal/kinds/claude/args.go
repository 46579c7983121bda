package claude

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"rouse/watcher/internal/kinds"
)

// refusedFlags would make each start a different conversation, or none.
var refusedFlags = map[string]string{
	"-r": kinds.PicksSession, "--resume": kinds.PicksSession, "-c": kinds.PicksSession, "--continue": kinds.PicksSession,
	"--session-id": kinds.PicksSession, "--fork-session": kinds.PicksSession, "--from-pr": kinds.PicksSession, "--teleport": kinds.PicksSession,
	"-p": staysOpen, "--print": staysOpen, "--bg": staysOpen, "--background": staysOpen, "--tmux": staysOpen,
	"--cloud": staysOpen, "--desktop": staysOpen,
	"--no-session-persistence": "rouse resumes from the transcript, so one must be kept",
	"--":                       kinds.IsPrompt,
}

const staysOpen = "the agent must stay open in its pane"

// How many of the words after a flag are its own. One that is left over is a prompt.
var (
	switches = strings.Fields(`--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --bare --brief --chrome
		-c --continue --dangerously-skip-permissions --disable-slash-commands --exclude-dynamic-system-prompt-sections
		--fork-session --ide --no-chrome --no-session-persistence --restricted --safe-mode --strict-mcp-config --tmux --verbose -p --print`)
	singles = strings.Fields(`--agent --agents --append-system-prompt --append-system-prompt-file --autocompact -d --debug --debug-file --effort
		--fallback-model --from-pr --model -n --name --permission-mode --plugin-dir --plugin-url --prompt-suggestions --remote-control
		--remote-control-session-name-prefix -r --resume --session-id --setting-sources --settings --system-prompt --system-prompt-file
		--system-prompt-snapshot --teleport -w --worktree`)
	lists = strings.Fields(`--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config --tools`)
)

// option is a flag and the words that it was given in. A prompt has no flag.
type option struct {
	flag  string
	words []string
	// unsure is set for a flag that rouse does not know, if other words follow it.
	unsure bool
}

func parseArgs(args []string) (options []option) {
	isFlag := func(word string) bool { return strings.HasPrefix(word, "-") }
	for len(args) > 0 {
		flag, _, joined := strings.Cut(args[0], "=")
		values := slices.IndexFunc(args[1:], isFlag)
		if values < 0 {
			values = len(args) - 1
		}
		o := option{flag: flag}
		switch {
		case !isFlag(flag):
			o.flag = ""
		case flag == "--":
			values = len(args) - 1
		case joined || slices.Contains(switches, flag):
			values = 0
		case slices.Contains(singles, flag):
			values = min(values, 1)
		default:
			o.unsure = values > 0 && !slices.Contains(lists, flag)
		}
		o.words, args = args[:1+values], args[1+values:]
		options = append(options, o)
	}
	return options
}

// splitArgs takes the user's --settings out: Claude Code reads only the last.
func splitArgs(given []string) (args []string, settings string, err error) {
	for _, o := range parseArgs(given) {
		_, value, joined := strings.Cut(o.words[0], "=")
		switch why, refused := refusedFlags[o.flag]; {
		case o.flag == "":
			return nil, "", fmt.Errorf("the agent argument %q is not a flag: %s", o.words[0], kinds.IsPrompt)
		case refused:
			return nil, "", fmt.Errorf("the agent argument %s is not allowed: %s", o.flag, why)
		case o.flag != "--settings":
			args = append(args, o.words...)
		case joined:
			settings = value
		case len(o.words) == 1:
			return nil, "", errors.New("the agent argument --settings needs a value")
		default:
			settings = o.words[1]
		}
	}
	return args, settings, nil
}

// Lasting returns those of a running agent's arguments that each later start is
// to have: not its first prompt, nor how it came by its session and directory.
func Lasting(args []string) (kept []string, err error) {
	for _, o := range parseArgs(args) {
		if o.unsure {
			return nil, fmt.Errorf("cannot tell whether %.40q is the value of its flag %s, or a prompt", o.words[1], o.flag)
		}
		if refusedFlags[o.flag] != kinds.PicksSession && !slices.Contains([]string{"", "--", "-w", "--worktree", "--tmux"}, o.flag) {
			kept = append(kept, o.words...)
		}
	}
	return kept, nil
}

// inMode returns args changed to start in the mode that a parent is in now,
// which a person may have lowered since it was started.
func inMode(args []string, mode kinds.Permission) []string {
	if mode == "" {
		return args
	}
	kept := []string{"--permission-mode", string(mode)}
	for _, o := range parseArgs(args) {
		if o.flag != "--permission-mode" && (o.flag != "--dangerously-skip-permissions" || mode == "bypassPermissions") {
			kept = append(kept, o.words...)
		}
	}
	return kept
}
