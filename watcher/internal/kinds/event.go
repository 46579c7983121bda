package kinds

import (
	"strings"
	"time"

	"rouse/daemon/api"
)

// EventKind is what a hook or a transcript line says happened.
type EventKind int

// The kinds of event. A hook says it at once; only the transcript says that the
// conversation will still know it after a crash.
const (
	// Nothing is an event that says no more than that the agent is alive.
	Nothing EventKind = iota
	// Quit means that a person told the agent to exit.
	Quit
	// Submitted is a prompt that was picked up, and Prompted one that is on disk.
	Submitted
	Prompted
	CallBegan
	// CallEnded is a tool call that returned, and CallRecorded one whose result
	// is on disk.
	CallEnded
	CallRecorded
	// Stopped is the end of a turn, with the whole answer. Another hook may
	// still send the agent back to work.
	Stopped
	// Answered is a part of the final answer, on disk.
	Answered
	// SentBack means that a hook has turned the answer down, so the turn goes on.
	SentBack
	// Closed means that the transcript has all of the turn.
	Closed
	// Following means that another prompt has been taken up as the turn ended.
	Following
	Failed
	Interrupted
	// Refused is a prompt that the agent turned away. Text quotes it.
	Refused
	// Commanded is a slash command that has ended with no turn, and CommandFailed
	// one that is unknown or went wrong. Text is its output. A command that does
	// begin a turn is an ordinary prompt, whose Text starts with "/".
	Commanded
	CommandFailed
)

// PromptID is an agent's own id for a turn. It may be empty.
type PromptID string

// Event is one thing that an agent did.
type Event struct {
	Kind    EventKind
	At      time.Time
	Session Session
	Prompt  PromptID
	// Text is the prompt or the answer.
	Text string
	// Permission is the one in force, if the event says.
	Permission Permission
	// Background marks a stop with background work still running.
	Background bool
	// Internal marks a prompt that the agent gave itself.
	Internal bool
	// First marks the prompt that a session begins with.
	First   bool
	Call    Call
	Failure Failure
	// Usage may be on a transcript event of any kind, Nothing included.
	Usage Usage
}

// Call is a tool call.
type Call struct {
	api.ToolCall
	// Uptime is the host's when the call began, to compare with process starts.
	Uptime time.Duration `json:"uptime"`
	// Nested marks a subagent's call, whose result is in another transcript.
	Nested bool `json:"nested,omitempty"`
	// Remote marks a call that runs in some server, with no process of its own.
	Remote bool `json:"remote,omitempty"`
}

// NewCall returns a call that is named by its input, or by the start of that.
func NewCall(id, tool, input string, remote bool) Call {
	const longest = 2000
	if len(input) > longest {
		input = strings.ToValidUTF8(input[:longest], "") + "…"
	}
	input = strings.ToValidUTF8(input, "?")
	return Call{ToolCall: api.ToolCall{ID: id, Tool: tool, Input: input}, Remote: remote}
}

// Category sorts failed turns by what mends them.
type Category string

// The categories.
const (
	Auth         Category = "auth"
	Transport    Category = "transport"
	UsageLimit   Category = "usage-limit"
	Transient    Category = "transient"
	ContextFull  Category = "context"
	Config       Category = "config"
	Conversation Category = "conversation"
)

// Failure is a turn that the model's API refused or could not serve.
type Failure struct {
	Category Category `json:"category"`
	Text     string   `json:"text,omitempty"`
}
