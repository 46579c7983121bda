package claude

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"rouse/watcher/internal/kinds"
)

type transcriptLine struct {
	Type      string          `json:"type"`
	Operation string          `json:"operation"`
	Subtype   string          `json:"subtype"`
	At        time.Time       `json:"timestamp"`
	PromptID  kinds.PromptID  `json:"promptId"`
	Parent    json.RawMessage `json:"parentUuid"`
	Sidechain bool            `json:"isSidechain"`
	Meta      bool            `json:"isMeta"`
	Summary   bool            `json:"isCompactSummary"`
	APIError  bool            `json:"isApiErrorMessage"`
	Error     string          `json:"error"`
	Message   struct {
		ID         string  `json:"id"`
		Model      string  `json:"model"`
		StopReason string  `json:"stop_reason"`
		Content    content `json:"content"`
		Usage      usage   `json:"usage"`
	} `json:"message"`
	Notice     content `json:"content"`
	HookNotice struct {
		Kind string `json:"kind"`
	} `json:"promptHookNotice"`
	Attachment struct {
		Type   string  `json:"type"`
		Prompt content `json:"prompt"`
	} `json:"attachment"`
}

// usage is the same on each line of a response, which has one for each block.
type usage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
}

// content is a list of blocks, or a string that stands for one text block.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) text() string {
	var text strings.Builder
	for _, b := range c {
		text.WriteString(b.Text)
	}
	return text.String()
}

// Transcript implements kinds.Kind. Most lines say nothing about a turn, and a
// line that a kill cut short is lost to Claude Code too.
func (Kind) Transcript(text []byte) []kinds.Event {
	var line transcriptLine
	if bytes.HasPrefix(text, []byte(`{"type":"api-request`)) || json.Unmarshal(text, &line) != nil {
		return nil
	}
	var events []kinds.Event
	switch {
	case line.Sidechain:
	case line.Type == "user":
		events = line.fromUser()
	case line.Type == "assistant":
		events = line.fromAssistant()
	case line.Subtype == "local_command":
		events = commanded(line.Notice.text())
	case line.Subtype == "informational" && strings.HasPrefix(line.Notice.text(), "Unknown command"):
		events = []kinds.Event{{Kind: kinds.CommandFailed, Text: line.Notice.text()}}
	case line.Operation == "dequeue":
		events = []kinds.Event{{Kind: kinds.Following}}
	case line.Subtype == "turn_duration":
		events = []kinds.Event{{Kind: kinds.Closed}}
	case line.HookNotice.Kind == "blocked":
		// The prompt goes back in the box, just as after an early Escape.
		events = []kinds.Event{{Kind: kinds.Refused, Text: line.Notice.text()}}
	case line.Attachment.Type == "queued_command":
		// A prompt that a running turn took in.
		prompt := line.Attachment.Prompt.text()
		events = []kinds.Event{{Kind: kinds.Prompted, Text: prompt, Internal: isInternal(prompt)}}
	}
	if tokens := kinds.Tokens(line.Message.Usage); tokens != (kinds.Tokens{}) {
		if len(events) == 0 {
			events = []kinds.Event{{Kind: kinds.Nothing}}
		}
		events[0].Usage = kinds.Usage{Response: line.Message.ID, Tokens: tokens}
	}
	for i := range events {
		events[i].At, events[i].Prompt = line.At, line.PromptID
	}
	return events
}

// localEcho starts what slash and shell commands leave, which begins no turn.
var localEcho = []string{"<command-name>", "<local-command-", "<bash-input>", "<bash-stdout>", "/compact"}

func (l transcriptLine) fromUser() []kinds.Event {
	var events []kinds.Event
	for _, b := range l.Message.Content {
		if b.Type == "tool_result" {
			events = append(events, kinds.Event{Kind: kinds.CallRecorded, Call: call(b.ToolUseID, "", nil)})
		}
	}
	text := l.Message.Content.text()
	starts := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	switch {
	case starts("[Request interrupted by user"):
		return append(events, kinds.Event{Kind: kinds.Interrupted})
	case l.Meta && starts("Stop hook feedback:"):
		return append(events, kinds.Event{Kind: kinds.SentBack})
	case len(events) > 0 || l.Meta || l.Summary:
		return events
	case slices.ContainsFunc(localEcho, starts):
		return commanded(text)
	}
	return []kinds.Event{{Kind: kinds.Prompted, Text: asTyped(text), Internal: isInternal(text), First: string(l.Parent) == "null"}}
}

func (l transcriptLine) fromAssistant() []kinds.Event {
	text := l.Message.Content.text()
	switch {
	case l.APIError:
		return []kinds.Event{{Kind: kinds.Failed, Failure: classify(l.Error, text)}}
	case l.Message.Model == "<synthetic>":
		return nil
	case l.Message.StopReason == "end_turn" && text != "":
		return []kinds.Event{{Kind: kinds.Answered, Text: text}}
	}
	var events []kinds.Event
	for _, b := range l.Message.Content {
		if b.Type == "tool_use" {
			events = append(events, kinds.Event{Kind: kinds.CallBegan, Call: call(b.ID, b.Name, b.Input)})
		}
	}
	return events
}
