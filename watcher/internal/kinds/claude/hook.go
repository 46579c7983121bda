package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"rouse/watcher/internal/kinds"
)

// hookEvents are the hooks that rouse installs, and what each says.
var hookEvents = map[string]kinds.EventKind{
	"SessionStart":       kinds.Nothing,
	"SessionEnd":         kinds.Quit,
	"UserPromptSubmit":   kinds.Submitted,
	"PreToolUse":         kinds.CallBegan,
	"PostToolUse":        kinds.CallEnded,
	"PostToolUseFailure": kinds.CallEnded,
	"Stop":               kinds.Stopped,
	"StopFailure":        kinds.Failed,
}

type hookPayload struct {
	Session    kinds.Session     `json:"session_id"`
	PromptID   kinds.PromptID    `json:"prompt_id"`
	Subagent   string            `json:"agent_id"`
	Prompt     string            `json:"prompt"`
	Tool       string            `json:"tool_name"`
	ToolInput  json.RawMessage   `json:"tool_input"`
	ToolUseID  string            `json:"tool_use_id"`
	Aborted    bool              `json:"is_interrupt"`
	Answer     string            `json:"last_assistant_message"`
	Error      string            `json:"error"`
	Mode       kinds.Permission  `json:"permission_mode"`
	Background []json.RawMessage `json:"background_tasks"`
	Reason     string            `json:"reason"`
}

// Hook implements kinds.Kind.
func (Kind) Hook(name string, payload []byte) (kinds.Event, error) {
	var p hookPayload
	if err := json.Unmarshal(payload, &p); err != nil {
		return kinds.Event{}, err
	}
	event := kinds.Event{Kind: hookEvents[name], Session: p.Session, Prompt: p.PromptID}
	ignore := p.Subagent != ""
	if !ignore {
		event.Permission = p.Mode
	}
	switch event.Kind {
	case kinds.Quit:
		// A signal gives "other", and /clear ends only the session.
		event.Session, ignore = "", p.Reason != "prompt_input_exit" && p.Reason != "logout"
	case kinds.Submitted:
		event.Text, event.Internal = p.Prompt, isInternal(p.Prompt)
	case kinds.CallBegan, kinds.CallEnded:
		event.Call = call(p.ToolUseID, p.Tool, p.ToolInput)
		event.Call.Nested, ignore = p.Subagent != "", p.Aborted || p.ToolUseID == ""
	case kinds.Stopped:
		event.Text, event.Background = p.Answer, len(p.Background) > 0
	case kinds.Failed:
		event.Failure = classify(p.Error, p.Answer)
	default:
	}
	if ignore {
		event.Kind = kinds.Nothing
	}
	return event, nil
}

func isInternal(prompt string) bool { return strings.HasPrefix(prompt, "<task-notification>") }

func call(id, tool string, input json.RawMessage) kinds.Call {
	var known struct {
		Command string `json:"command"`
		File    string `json:"file_path"`
	}
	remote := strings.HasPrefix(tool, "mcp__")
	if !remote {
		// An input of another shape is named whole.
		_ = json.Unmarshal(input, &known)
	}
	return kinds.NewCall(id, tool, cmp.Or(known.Command, known.File, string(input)), remote)
}
