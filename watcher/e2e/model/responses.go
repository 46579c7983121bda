package model

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	// codexShell is what Codex calls the tool that scripts call Bash.
	codexShell = "exec_command"
	// codexCode takes a script, given to the directive as a JSON string, that calls other tools.
	codexCode = "exec"
	// codexYield is how long Codex waits for a command before it asks the model again.
	codexYield = 30 * time.Second
)

type responsesBody struct {
	Session string          `json:"prompt_cache_key"`
	Input   []responsesItem `json:"input"`
	Text    struct {
		Format json.RawMessage `json:"format"`
	} `json:"text"`
}

type responsesItem struct {
	Type      string  `json:"type"`
	ID        string  `json:"id,omitempty"`
	Role      Role    `json:"role,omitempty"`
	Content   Content `json:"content,omitempty"`
	CallID    string  `json:"call_id,omitempty"`
	Namespace string  `json:"namespace,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments string  `json:"arguments,omitempty"`
	Input     string  `json:"input,omitempty"`
	Output    Content `json:"output,omitempty"`
}

type shellInput struct {
	Command string `json:"cmd"`
	Yield   int64  `json:"yield_time_ms"`
}

// message returns the item as the Messages API would have it.
func (item responsesItem) message() Message {
	for _, content := range []Content{item.Content, item.Output} {
		for i := range content {
			content[i].Type = TextBlock
		}
	}
	switch item.Type {
	case "function_call":
		call := &Call{Tool: strings.TrimPrefix(item.Namespace+"__"+item.Name, "__"), Input: json.RawMessage(item.Arguments)}
		if shell := new(shellInput); item.Name == codexShell && json.Unmarshal(call.Input, shell) == nil {
			call = Bash(shell.Command)
		}
		return Message{Assistant, Content{{Type: CallBlock, ID: item.CallID, Name: call.Tool, Input: call.Input}}}
	case "custom_tool_call":
		return Message{Assistant, Content{{Type: CallBlock, ID: item.CallID, Name: item.Name, Input: encode(item.Input)}}}
	case "function_call_output", "custom_tool_call_output":
		return Message{User, Content{{Type: ResultBlock, CallID: item.CallID, Result: item.Output}}}
	}
	return Message{item.Role, item.Content}
}

func (c *Call) item() responsesItem {
	item := responsesItem{Type: "function_call", ID: "fc_" + rand.Text(), CallID: "call_" + rand.Text(), Name: c.Tool, Arguments: string(c.Input)}
	if at := strings.LastIndex(c.Tool, "__"); at > 0 {
		item.Namespace, item.Name = c.Tool[:at], c.Tool[at+2:]
	} else if c.Tool == codexCode && json.Unmarshal(c.Input, &item.Input) == nil {
		item.Type, item.Arguments = "custom_tool_call", ""
	} else if c.Tool == "Bash" {
		command := Block{Type: CallBlock, Input: c.Input}.Command()
		item.Name, item.Arguments = codexShell, string(encode(shellInput{command, codexYield.Milliseconds()}))
	}
	return item
}

func (s *Server) responses(w http.ResponseWriter, r *http.Request) {
	at := time.Now()
	var body responsesBody
	if !decode(w, r, &body) {
		return
	}
	// A request for an answer of a fixed shape is a side call, such as for a title.
	reply := Reply{Text: `{"title":"Scripted"}`}
	if body.Text.Format == nil {
		request := Request{At: at, Session: body.Session}
		for _, item := range body.Input {
			request.Messages = append(request.Messages, item.message())
		}
		request, script := s.record(request)
		reply = script(request)
	}
	switch {
	case !pass(r.Context(), reply.Hold):
	case reply.Failure != nil && reply.Failure != PromptTooLong:
		reply.Failure.write(w)
	default:
		reply.respond(r.Context(), w)
	}
}

func (r Reply) respond(ctx context.Context, w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, fields string) {
		_, _ = fmt.Fprintf(w, "event: response.%s\ndata: {\"type\":\"response.%[1]s\",%s}\n\n", name, fields)
		_ = http.NewResponseController(w).Flush()
	}
	response := `"response":{"id":"resp_` + rand.Text() + `"`
	event("created", response+"}")
	if r.Failure != nil {
		// This API says so in the stream.
		event("failed", response+`,"error":{"code":"context_length_exceeded","message":"Your input exceeds the context window of this model."}}`)
		return
	}
	if r.Text != "" {
		item := responsesItem{Type: "message", ID: "msg_" + rand.Text(), Role: Assistant}
		event("output_item.added", fmt.Sprintf(`"item":{"type":"message","id":%q,"role":"assistant","content":[]}`, item.ID))
		for word := range strings.SplitAfterSeq(r.Text, " ") {
			event("output_text.delta", `"delta":`+string(encode(word)))
			if r.Pace > 0 && !pass(ctx, time.After(r.Pace)) {
				return
			}
		}
		if !pass(ctx, r.Pause) {
			return
		}
		item.Content = Content{{Type: "output_text", Text: r.Text}}
		event("output_item.done", `"item":`+string(encode(item)))
	}
	if r.Call != nil {
		event("output_item.done", `"item":`+string(encode(r.Call.item())))
	}
	output := 1 + len(r.Text)/4
	event("completed", fmt.Sprintf(`%s,"usage":{"input_tokens":10,"output_tokens":%d,"total_tokens":%d}}`, response, output, 10+output))
}
