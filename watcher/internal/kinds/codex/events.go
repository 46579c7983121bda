package codex

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"rouse/watcher/internal/kinds"
)

// hookEvents are the hooks that rouse installs, and what each says.
var hookEvents = map[string]kinds.EventKind{
	"SessionStart":     kinds.Nothing,
	"UserPromptSubmit": kinds.Submitted,
	"PreToolUse":       kinds.CallBegan,
	"PostToolUse":      kinds.CallEnded,
	"Stop":             kinds.Stopped,
	"Interrupt":        kinds.Interrupted,
}

type hookPayload struct {
	Session    kinds.Session   `json:"session_id"`
	Turn       kinds.PromptID  `json:"turn_id"`
	Transcript string          `json:"transcript_path"`
	Subagent   string          `json:"agent_id"`
	Prompt     string          `json:"prompt"`
	Tool       string          `json:"tool_name"`
	ToolInput  json.RawMessage `json:"tool_input"`
	ToolUseID  string          `json:"tool_use_id"`
	Answer     string          `json:"last_assistant_message"`
}

// Hook implements kinds.Kind.
func (Kind) Hook(name string, payload []byte) (kinds.Event, error) {
	var p hookPayload
	if err := json.Unmarshal(payload, &p); err != nil {
		return kinds.Event{}, err
	}
	event := kinds.Event{Kind: hookEvents[name], Prompt: p.Turn, Text: cmp.Or(p.Prompt, p.Answer)}
	calling := event.Kind == kinds.CallBegan || event.Kind == kinds.CallEnded
	if calling {
		event.Call = call(p.ToolUseID, p.Tool, string(p.ToolInput))
	}
	switch {
	case p.Subagent != "" && calling:
		// It has turn ids of its own, and works for whichever turn is open.
		event.Prompt, event.Call.Nested = "", true
	case p.Subagent != "":
		event = kinds.Event{Prompt: p.Turn}
	case p.Transcript != "":
		// A side conversation has none, and cannot be resumed.
		event.Session = p.Session
	}
	return event, nil
}

// call describes a tool call, which a hook and the transcript name differently.
func call(id, tool, input string) kinds.Call {
	var shell struct {
		Command string `json:"command"`
		Cmd     string `json:"cmd"`
	}
	if tool == "exec_command" {
		tool = "Bash"
	}
	if !strings.HasPrefix(tool, "mcp__") {
		// An input of another shape is named whole.
		_ = json.Unmarshal([]byte(input), &shell)
	}
	c := kinds.NewCall(id, tool, cmp.Or(shell.Command, shell.Cmd, input), tool != "Bash")
	// A script made this one, and only the script's own result is recorded.
	c.Nested = strings.HasPrefix(id, "exec-")
	return c
}

type transcriptLine struct {
	At      time.Time `json:"timestamp"`
	Type    string    `json:"type"`
	Payload payload   `json:"payload"`
}

type payload struct {
	Type string         `json:"type"`
	Turn kinds.PromptID `json:"turn_id"`
	Meta struct {
		Turn  kinds.PromptID `json:"turn_id"`
		Kinds []string       `json:"content_item_kinds"`
	} `json:"internal_chat_message_metadata_passthrough"`
	Content []struct {
		Text string `json:"text"`
	} `json:"content"`

	CallID    string `json:"call_id"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Input     string `json:"input"`
	Item      struct {
		ID   string `json:"id"`
		Type string `json:"type"`
	} `json:"item"`

	Answer     string    `json:"last_agent_message"`
	FirstToken *int64    `json:"time_to_first_token_ms"`
	Error      *apiError `json:"error"`

	Profile struct {
		ID kinds.Permission `json:"id"`
	} `json:"active_permission_profile"`
	Response string `json:"response_id"`
	// Input counts the cached tokens too.
	Usage struct {
		Input      int64 `json:"input_tokens"`
		CacheRead  int64 `json:"cached_input_tokens"`
		CacheWrite int64 `json:"cache_write_input_tokens"`
		Output     int64 `json:"output_tokens"`
	} `json:"usage"`
}

// Transcript implements kinds.Kind.
func (Kind) Transcript(text []byte) []kinds.Event {
	var line transcriptLine
	if json.Unmarshal(text, &line) != nil {
		return nil
	}
	var events []kinds.Event
	switch p := line.Payload; line.Type {
	case "response_item":
		events = p.conversation()
	case "event_msg":
		events = p.progress()
	case "turn_context":
		if p.Profile.ID != "" {
			events = []kinds.Event{{Permission: p.Profile.ID}}
		}
	case "token_usage_record":
		u := p.Usage
		tokens := kinds.Tokens{Input: max(0, u.Input-u.CacheRead-u.CacheWrite), CacheWrite: u.CacheWrite, CacheRead: u.CacheRead, Output: u.Output}
		events = []kinds.Event{{Usage: kinds.Usage{Response: p.Response, Tokens: tokens}}}
	}
	for i := range events {
		events[i].At, events[i].Prompt = line.At, cmp.Or(line.Payload.Turn, line.Payload.Meta.Turn)
	}
	return events
}

// conversation reads what a resume shows the model again.
func (p payload) conversation() []kinds.Event {
	switch p.Type {
	case "message":
		// Codex adds messages of its own in the user's name.
		if !slices.Contains(p.Meta.Kinds, "user.text") {
			return nil
		}
		var text strings.Builder
		for _, block := range p.Content {
			text.WriteString(block.Text)
		}
		return []kinds.Event{{Kind: kinds.Prompted, Text: text.String()}}
	case "function_call", "custom_tool_call":
		if strings.HasPrefix(p.Namespace, "mcp__") {
			p.Name = p.Namespace + "__" + p.Name
		}
		return []kinds.Event{{Kind: kinds.CallBegan, Call: call(p.CallID, p.Name, cmp.Or(p.Arguments, p.Input))}}
	case "function_call_output", "custom_tool_call_output":
		return []kinds.Event{{Kind: kinds.CallRecorded, Call: call(p.CallID, "", "")}}
	}
	return nil
}

func (p payload) progress() []kinds.Event {
	closed := kinds.Event{Kind: kinds.Closed}
	switch done := call(p.Item.ID, "", ""); {
	case p.Type == "item_completed" && done.Nested:
		// A call that fails has no hook.
		return []kinds.Event{{Kind: kinds.CallEnded, Call: done}}
	case p.Type == "item_completed" && p.Item.Type == "ContextCompaction":
		return []kinds.Event{{Kind: kinds.Commanded}}
	// A command has no prompt, so nothing else ties these ends to it.
	case p.Type == "turn_aborted":
		return []kinds.Event{{Kind: kinds.Interrupted}, closed, {Kind: kinds.CommandFailed, Text: "it was interrupted"}}
	case p.Type != "task_complete":
	case p.Error != nil:
		return []kinds.Event{{Kind: kinds.Failed, Failure: p.Error.classify()}, closed, {Kind: kinds.CommandFailed, Text: p.Error.Message}}
	case p.Answer != "":
		return []kinds.Event{{Kind: kinds.Answered, Text: p.Answer}, closed}
	case p.FirstToken != nil:
		// Without one the model was never asked, as when a hook blocks the prompt.
		return []kinds.Event{closed}
	}
	return nil
}

type apiError struct {
	Message string `json:"message"`
	// Info is a code, or an object that holds an HTTP status under one.
	Info json.RawMessage `json:"codex_error_info"`
}

var categories = map[string]kinds.Category{
	"unauthorized": kinds.Auth, "context_window_exceeded": kinds.ContextFull,
	"usage_limit_exceeded": kinds.UsageLimit, "rate_limit_exceeded": kinds.UsageLimit, "api_key_spend_limit_exceeded": kinds.UsageLimit,
	"project_spend_limit_exceeded": kinds.UsageLimit, "organization_spend_limit_exceeded": kinds.UsageLimit,
	// No wait mends these, and a request that a policy has refused is not to be sent for ever.
	"model_not_found": kinds.Config, "session_budget_exceeded": kinds.Config,
	"bad_request": kinds.Conversation, "invalid_prompt": kinds.Conversation, "inference_hook_denied": kinds.Conversation,
	"cyber_policy": kinds.Conversation, "bio_policy": kinds.Conversation, "misalignment_policy_violation": kinds.Conversation,
}

var statuses = map[int]kinds.Category{
	http.StatusUnauthorized: kinds.Auth, http.StatusTooManyRequests: kinds.UsageLimit, http.StatusPaymentRequired: kinds.UsageLimit,
	http.StatusForbidden: kinds.Config, http.StatusNotFound: kinds.Config,
	http.StatusBadRequest: kinds.Conversation, http.StatusRequestEntityTooLarge: kinds.Conversation, http.StatusUnprocessableEntity: kinds.Conversation,
}

func (e apiError) classify() kinds.Failure {
	var code string
	var detailed map[string]struct {
		Status int `json:"http_status_code"`
	}
	// One of the two fits.
	_, _ = json.Unmarshal(e.Info, &code), json.Unmarshal(e.Info, &detailed)
	category := categories[code]
	for name, detail := range detailed {
		if category = statuses[detail.Status]; detail.Status == 0 && strings.HasSuffix(name, "connection_failed") {
			category = kinds.Transport
		}
	}
	switch {
	case category != "":
	case kinds.Mentions(e.Message, []string{"missing environment variable", "sign in again"}):
		category = kinds.Auth
	case kinds.Mentions(e.Message, []string{"invalid_request_error"}):
		category = kinds.Conversation
	}
	return kinds.Failure{Category: cmp.Or(category, kinds.Transient), Text: e.Message}
}
