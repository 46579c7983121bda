package claude

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
)

// Running is a live Claude Code, as its status file describes it.
type Running struct {
	statusFile
	PID int    `json:"pid"`
	Dir string `json:"cwd"`
	// Start is the process's, since a killed one leaves its file behind.
	Start   string  `json:"procStart"`
	Process proc.ID `json:"-"`
}

// RunningAt reads a status file, and reports whether its process is alive.
func RunningAt(path string) (r Running, alive bool) {
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &r) != nil || r.Session == "" {
		return r, false
	}
	r.Process, err = proc.Identify(r.PID)
	return r, err == nil && r.Start == strconv.FormatUint(r.Process.Start, 10) && !r.Process.Gone()
}

// Writers implements kinds.Unlocked.
func (k Kind) Writers(env kinds.Env, dir string, session kinds.Session) (writers []proc.ID) {
	folder := filepath.Dir(k.Locate(env, dir, "", 0).Status)
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		if r, alive := RunningAt(filepath.Join(folder, file.Name())); alive && r.Session == session {
			writers = append(writers, r.Process)
		}
	}
	return writers
}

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

// Lasting returns those of a running agent's arguments that each later start is
// to have: not its first prompt, nor how it came by its session and directory.
func Lasting(args []string) (kept []string, err error) {
	for len(args) > 0 && args[0] != "--" {
		flag, _, joined := strings.Cut(args[0], "=")
		values := slices.IndexFunc(append(slices.Clone(args[1:]), "-"), func(word string) bool { return strings.HasPrefix(word, "-") })
		switch isFlag := strings.HasPrefix(flag, "-"); {
		case !isFlag:
			args = args[1:]
			continue
		case joined || slices.Contains(switches, flag):
			values = 0
		case slices.Contains(singles, flag):
			values = min(values, 1)
		case !slices.Contains(lists, flag) && values > 0:
			return nil, fmt.Errorf("cannot tell whether %.40q is the value of its flag %s, or a prompt", args[1], flag)
		}
		if refusedFlags[flag] != pickSession && !slices.Contains([]string{"-w", "--worktree", "--tmux"}, flag) {
			kept = append(kept, args[:1+values]...)
		}
		args = args[1+values:]
	}
	return kept, nil
}
