package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"rouse/watcher/internal/kinds"
)

// toolCallVariables are set in a tool call of another Claude Code. They would make
// this one its child, and hand it the key to that one's inbox.
var toolCallVariables = []string{
	"CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_ENTRYPOINT",
	"CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_MESSAGING_SOCKET",
	"CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
}

// stayInPane turns off the agent view. One press of the left arrow would move the
// conversation to a process of Claude Code's own daemon, where nothing watches it.
var stayInPane = map[string]string{"CLAUDE_CODE_DISABLE_AGENT_VIEW": "1"}

// Command implements kinds.Kind.
func (Kind) Command(launch kinds.Launch) (kinds.Command, error) {
	if id, err := uuid.Parse(string(launch.Session)); err != nil || !strings.EqualFold(id.String(), string(launch.Session)) {
		return kinds.Command{}, fmt.Errorf("session %q is not a Claude Code session id, which is a UUID", launch.Session)
	}
	args, own, err := splitArgs(launch.Args)
	if err != nil {
		return kinds.Command{}, err
	}
	settings, err := withHooks(own, launch)
	if err != nil {
		return kinds.Command{}, fmt.Errorf("cannot read the agent's --settings: %w", err)
	}
	args = inMode(args, launch.Permission)
	if launch.MCP != nil {
		flag, err := mcpFlag(launch.MCP)
		if err != nil {
			return kinds.Command{}, err
		}
		args = append([]string{flag}, args...)
	}
	session := "--session-id"
	if launch.Resume {
		session = "--resume"
	}
	return kinds.Command{
		Args: slices.Concat([]string{session, string(launch.Session), "--settings", launch.SettingsFile}, args),
		// That would repeat side effects on resume.
		Env:      launch.Env.Without("CLAUDE_CODE_RESUME_INTERRUPTED_TURN").Without(toolCallVariables...).With(stayInPane),
		Settings: settings,
	}, nil
}

type hookGroup struct {
	Hooks []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type"`
	Command string `json:"command"`
}

// withHooks returns the user's settings, as JSON or a file, with ours added.
func withHooks(own string, launch kinds.Launch) ([]byte, error) {
	text, err := readSettings(own, launch.Dir)
	if err != nil {
		return nil, err
	}
	var known struct {
		Hooks map[string][]json.RawMessage `json:"hooks"`
	}
	var settings map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(text, &settings), json.Unmarshal(text, &known)); err != nil {
		return nil, err
	}
	if settings == nil {
		return nil, errors.New("it is not a JSON object")
	}
	if known.Hooks == nil {
		known.Hooks = map[string][]json.RawMessage{}
	}
	for event := range hookEvents {
		group, err := json.Marshal(hookGroup{[]hookCommand{{Type: "command", Command: launch.Hook(event)}}})
		if err != nil {
			return nil, err
		}
		known.Hooks[event] = append(known.Hooks[event], group)
	}
	if settings["hooks"], err = json.Marshal(known.Hooks); err != nil {
		return nil, err
	}
	if launch.MCP != nil {
		if settings["permissions"], err = allowTools(settings["permissions"]); err != nil {
			return nil, err
		}
	}
	return json.Marshal(settings)
}

func readSettings(own, dir string) ([]byte, error) {
	switch {
	case own == "":
		return []byte("{}"), nil
	case strings.HasPrefix(strings.TrimSpace(own), "{"):
		return []byte(own), nil
	case !filepath.IsAbs(own):
		own = filepath.Join(dir, own)
	}
	text, err := os.ReadFile(own)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}
