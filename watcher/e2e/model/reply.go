package model

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Reply is what the model does about one request.
type Reply struct {
	// Hold delays the first byte until it is closed.
	Hold <-chan struct{}
	// Failure replaces the stream with an HTTP error.
	Failure *Failure
	Text    string
	// Pace is the time between two words of Text.
	Pace time.Duration
	// Pause stops the stream after Text until it is closed.
	Pause <-chan struct{}
	// Call follows Text.
	Call *Call
}

// Never is a Hold or Pause that lasts until the agent hangs up.
var Never <-chan struct{} = make(chan struct{})

// Call asks the agent to use a tool.
type Call struct {
	Tool  string
	Input json.RawMessage
}

type bashInput struct {
	Command string `json:"command"`
}

// Bash returns a call that runs command.
func Bash(command string) *Call {
	return &Call{Tool: "Bash", Input: encode(bashInput{Command: command})}
}

// Failure is an error of the API.
type Failure struct {
	Status  int
	Type    string
	Message string
	// RetryAfter is sent as a header unless it is zero.
	RetryAfter time.Duration
}

// The errors that an agent treats differently, by name.
var (
	Unauthorized  = &Failure{Status: http.StatusUnauthorized, Type: "authentication_error", Message: "invalid x-api-key"}
	RateLimited   = &Failure{Status: http.StatusTooManyRequests, Type: "rate_limit_error", Message: "This request would exceed your rate limit.", RetryAfter: time.Hour}
	Overloaded    = &Failure{Status: 529, Type: "overloaded_error", Message: "Overloaded"}
	PromptTooLong = &Failure{Status: http.StatusBadRequest, Type: "invalid_request_error", Message: "prompt is too long: 1200000 tokens > 1000000 maximum"}
)

func (f *Failure) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(f.RetryAfter.Seconds())))
	}
	w.WriteHeader(f.Status)
	_, _ = fmt.Fprintf(w, `{"type":"error","error":{"type":%s,"message":%s}}`, encode(f.Type), encode(f.Message))
}

func (r Reply) write(ctx context.Context, w http.ResponseWriter, body *requestBody) {
	switch {
	case !pass(ctx, r.Hold):
	case r.Failure != nil:
		r.Failure.write(w)
	case body.Stream:
		r.stream(ctx, w, body.Model)
	case pass(ctx, r.Pause):
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, messageJSON(body.Model, r.content(), encode(r.stopReason())))
	}
}

func (r Reply) content() Content {
	content := Content{}
	if r.Text != "" {
		content = append(content, Block{Type: TextBlock, Text: r.Text})
	}
	if r.Call != nil {
		content = append(content, Block{Type: CallBlock, ID: "toolu_" + rand.Text(), Name: r.Call.Tool, Input: r.Call.Input})
	}
	return content
}

func (r Reply) stopReason() string {
	if r.Call != nil {
		return "tool_use"
	}
	return "end_turn"
}

func messageJSON(model string, content Content, stopReason json.RawMessage) string {
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":%s,"stop_reason":%s,"stop_sequence":null,"usage":{"input_tokens":10,"output_tokens":1}}`,
		rand.Text(), encode(model), encode(content), stopReason)
}

func (r Reply) stream(ctx context.Context, w http.ResponseWriter, model string) {
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, fields string) {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fields)
		_ = http.NewResponseController(w).Flush()
	}
	event("message_start", `,"message":`+messageJSON(model, Content{}, json.RawMessage("null")))
	for i, block := range r.content() {
		index := `,"index":` + strconv.Itoa(i)
		if block.Type == CallBlock {
			input := block.Input
			block.Input = json.RawMessage("{}")
			event("content_block_start", fmt.Sprintf(`%s,"content_block":%s`, index, encode(block)))
			event("content_block_delta", fmt.Sprintf(`%s,"delta":{"type":"input_json_delta","partial_json":%s}`, index, encode(string(input))))
			event("content_block_stop", index)
			continue
		}
		event("content_block_start", index+`,"content_block":{"type":"text","text":""}`)
		for word := range strings.SplitAfterSeq(block.Text, " ") {
			event("content_block_delta", fmt.Sprintf(`%s,"delta":{"type":"text_delta","text":%s}`, index, encode(word)))
			if r.Pace > 0 && !pass(ctx, time.After(r.Pace)) {
				return
			}
		}
		if !pass(ctx, r.Pause) {
			return
		}
		event("content_block_stop", index)
	}
	event("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":%d}`, r.stopReason(), 1+len(r.Text)/4))
	event("message_stop", "")
}

// pass waits at a gate, if there is one, and reports whether the agent is still there.
func pass[T any](ctx context.Context, gate <-chan T) bool {
	if gate == nil {
		return true
	}
	select {
	case <-gate:
		return true
	case <-ctx.Done():
		return false
	}
}

func encode[T any](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
