package codex

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rouse/watcher/internal/kinds"
)

const staysLocal = "the agent must work in its pane, and in the directory given to `rouse up --dir`"

var refusedFlags = map[string]string{
	"--last": kinds.PicksSession, "--all": kinds.PicksSession,
	"--remote": staysLocal, "--cloud": staysLocal, "--env": staysLocal, "--worktree": staysLocal, "-C": staysLocal, "--cd": staysLocal,
	"-i": kinds.IsPrompt, "--image": kinds.IsPrompt, "--": kinds.IsPrompt,
}

// switches are the flags that take no value, so that a word after one is a prompt.
var switches = []string{"--strict-config", "--oss", "--approve-for-me", "--search", "--no-alt-screen", "--no-daemon", bypassFlag, "--yolo", "--dangerously-bypass-hook-trust"}

const bypassFlag = "--dangerously-bypass-approvals-and-sandbox"

// option is a flag with its value, and the words in which it was given.
type option struct {
	flag, value string
	words       []string
}

// setting returns the key that the option overrides in config.toml, or "".
func (o option) setting() string {
	if o.flag != "-c" && o.flag != "--config" {
		return ""
	}
	key, _, _ := strings.Cut(o.value, "=")
	return strings.TrimSpace(key)
}

func parseArgs(args []string) ([]option, error) {
	var options []option
	for i := 0; i < len(args); i++ {
		o := option{words: args[i : i+1]}
		var joined bool
		if !strings.HasPrefix(args[i], "-") {
			return nil, fmt.Errorf("the agent argument %q is not a flag: %s", args[i], kinds.IsPrompt)
		}
		if o.flag, o.value, joined = strings.Cut(args[i], "="); len(o.flag) > 2 && o.flag[1] != '-' {
			o.flag, o.value, joined = args[i][:2], args[i][2:], true
		}
		if !joined && !slices.Contains(switches, o.flag) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			o.value, o.words = args[i+1], args[i:i+2]
			i++
		}
		why, refused := refusedFlags[o.flag]
		if event, found := strings.CutPrefix(o.setting(), "hooks"); found && (event == "" || slices.Contains(slices.Collect(maps.Keys(hookEvents)), event[1:])) {
			why, refused = "it would replace rouse's hooks; those in config.toml run beside them", true
		}
		if refused {
			return nil, fmt.Errorf("the agent argument %s is not allowed: %s", strings.Join(o.words, " "), why)
		}
		options = append(options, o)
	}
	return options, nil
}

// Command implements kinds.Kind.
func (Kind) Command(launch kinds.Launch) (kinds.Command, error) {
	options, err := parseArgs(launch.Args)
	if err != nil {
		return kinds.Command{}, err
	}
	var args []string
	if launch.Resume && launch.Session != "" {
		if root := codexHome(launch.Env, launch.Dir); rollout(root, launch.Session) == "" {
			return kinds.Command{}, fmt.Errorf("there is no Codex session %q in %s", launch.Session, root)
		}
		args = []string{"resume", string(launch.Session)}
	}
	// Its shared server would outlive the pane, and go on with a turn unseen.
	args = append(args, "--no-daemon")
	set := func(key, value string) { args = append(args, "-c", key+"="+value) }
	// Or an outage would look like a turn that hangs, and bring no hold or alert.
	set("features.unbounded_connection_retries", "false")
	// Codex remembers a person's trust in a hook by its very words.
	for _, event := range slices.Sorted(maps.Keys(hookEvents)) {
		set("hooks."+event, `[{hooks=[{type="command",command=`+literal(launch.SharedHook(event))+`}]}]`)
	}
	if launch.MCP != nil {
		set("mcp_servers.rouse", fmt.Sprintf(mcpServer, literal(launch.MCP[0]), literal(launch.MCP[1:])))
	}
	for _, o := range options {
		if o.flag != "--no-daemon" && !o.yieldsTo(launch.Permission) {
			args = append(args, o.words...)
		}
	}
	if launch.Permission != "" && launch.Permission != fullAccess {
		set("default_permissions", literal(launch.Permission))
	}
	// These are set in a tool call of another Codex.
	return kinds.Command{Args: args, Env: launch.Env.Without("CODEX_THREAD_ID", "CODEX_SESSION_ID")}, nil
}

// mcpServer offers rouse's tools. A server gets only the variables that are
// named, and a call may wait a long time for a child. Whether a call needs
// leave is for the user's approval policy to say.
const mcpServer = `{command=%s,args=%s,tool_timeout_sec=604800,` +
	`env_vars=["ROUSE_AGENT","ROUSE_HOME","ROUSE_LAUNCH","XDG_STATE_HOME","XDG_CONFIG_HOME","XDG_RUNTIME_DIR"]}`

const fullAccess kinds.Permission = ":danger-full-access"

// yieldsTo reports whether the option would undo the permission profile that a
// parent is in now, which a person may have lowered since it was started.
func (o option) yieldsTo(profile kinds.Permission) bool {
	return profile != "" && profile != fullAccess &&
		(slices.Contains([]string{"-s", "--sandbox", bypassFlag, "--yolo"}, o.flag) || o.setting() == "sandbox_mode" || o.setting() == "default_permissions")
}

// literal returns text as TOML, which reads JSON's strings and lists.
func literal[T ~string | []string](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}
