package api

import (
	"strconv"
	"time"
)

// TurnID names an agent's work on one prompt. The turn of a message has the
// message's id. Any other turn has an id from the watcher, starting with "t-".
type TurnID string

// Delivery is one paste that is owed to a turn.
type Delivery struct {
	Turn TurnID `json:"turn"`
	// Attempt starts at 1 and rises with each break of the turn.
	Attempt int `json:"attempt"`
	// Continuation is set when the conversation already holds the prompt, so
	// that the paste only asks the agent to go on.
	Continuation bool `json:"continuation,omitempty"`
}

// FrameID is the id that a paste carries in its first and last line.
type FrameID string

// Frame returns the id that the paste carries. Every attempt at the message
// itself has the same one; a continuation adds the number of the break.
func (d Delivery) Frame() FrameID {
	if !d.Continuation {
		return FrameID(d.Turn)
	}
	return FrameID(string(d.Turn) + "." + strconv.Itoa(d.Attempt-1))
}

// Order is what the daemon wants of one agent now. It is a state, not an event,
// so reading it twice or missing one does no harm.
type Order struct {
	// Delivery is the paste that is next, or the one whose turn is running.
	Delivery *Delivery `json:"delivery,omitempty"`
	// Backlog is set when Delivery has begun, and a message waits behind it.
	Backlog bool `json:"backlog,omitempty"`
	// Interrupt is a running turn that the user wants stopped.
	Interrupt TurnID `json:"interrupt,omitempty"`
	// Withheld is set while a parked turn waits that is not the Delivery.
	Withheld bool `json:"withheld,omitempty"`
	// Child is set for a child agent whose task is open. Without it, a child is
	// stopped and forgotten.
	Child *Child `json:"child,omitempty"`
}

// Claim is the daemon's leave to paste a Delivery.
type Claim struct {
	Text string `json:"text"`
	// Repeat is set when this attempt had been claimed before.
	Repeat bool `json:"repeat,omitempty"`
	// Command is set when Text is a slash command, to be typed with no frame.
	Command bool `json:"command,omitempty"`
	// Once is set for a scheduled run. If its turn breaks, nobody continues it.
	Once bool `json:"once,omitempty"`
	// Guarded is set for a platform's message. Only the daemon can tell whether
	// its sender still has the right to it, so only the daemon continues it.
	Guarded bool `json:"guarded,omitempty"`
}

// FactKind says what the watcher saw.
type FactKind string

// The kinds of fact.
const (
	// TurnStarted is a prompt that rouse did not paste.
	TurnStarted FactKind = "turn-started"
	// TurnReceived means that the transcript holds the paste of this attempt.
	TurnReceived FactKind = "received"
	ToolStarted  FactKind = "tool-started"
	ToolEnded    FactKind = "tool-ended"
	// TurnAnswered carries the final answer as Text.
	TurnAnswered FactKind = "answered"
	// TurnInterrupted means that the user stopped the turn. Text says how.
	TurnInterrupted FactKind = "interrupted"
	// TurnFailed means that going on would not help. Text says why.
	TurnFailed FactKind = "failed"
	// TurnBroken means that the attempt ended unfinished and should go on.
	TurnBroken FactKind = "broken"
	// BackgroundLost means that the process died which would have reported on
	// the background work that this answered turn left running.
	BackgroundLost FactKind = "background-lost"
	// BackgroundSuspended is that loss when a suspension caused it.
	BackgroundSuspended FactKind = "background-suspended"
	// StartsFailed means that the watcher has given up starting a child. It names
	// no turn, and Text says why.
	StartsFailed FactKind = "starts-failed"
)

// Fact is one thing that the watcher saw. Storing it again changes nothing.
type Fact struct {
	Kind    FactKind  `json:"kind"`
	At      time.Time `json:"at"`
	Turn    TurnID    `json:"turn"`
	Attempt int       `json:"attempt"`
	Text    string    `json:"text,omitempty"`
	// Internal marks a started turn that the agent gave itself, not a person.
	Internal bool `json:"internal,omitempty"`
	// Background marks an answer given while background work was still running.
	Background bool      `json:"background,omitempty"`
	Call       *ToolCall `json:"call,omitempty"`
	Break      *Break    `json:"break,omitempty"`
}

// Break describes an attempt that ended unfinished.
type Break struct {
	// Reason completes the sentence "Your last turn was cut short: ".
	Reason string `json:"reason"`
	// Landed is set when the agent's conversation holds the turn's prompt.
	Landed bool `json:"landed"`
	// Free is set when the break is no fault of the turn, as in an outage or
	// after `rouse down`, and so spends none of its attempts.
	Free bool `json:"free,omitempty"`
	// Suspended is set when a suspension ended it. Then any turn goes on.
	Suspended bool `json:"suspended,omitempty"`
	// Untyped is set when nothing of the attempt reached the agent. Then any turn goes on, a command too.
	Untyped bool `json:"untyped,omitempty"`
	// Calls are all the tool calls whose end the model may not know.
	Calls []ToolCall `json:"calls,omitempty"`
	// Recovered and Results are the daemon's to add: the delegations that take
	// the place of such calls, and whether a result waits in the conversation.
	Recovered []Recovered `json:"recovered,omitempty"`
	Results   bool        `json:"results,omitempty"`
}

// CallState is where a tool call stands.
type CallState string

// The states of a tool call. The outcome of an interrupted one is unknown.
const (
	CallRunning     CallState = "running"
	CallDone        CallState = "done"
	CallInterrupted CallState = "interrupted"
)

// ToolCall is a side effect that the agent began.
type ToolCall struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Input names the call to the model: its command, path or arguments.
	Input     string    `json:"input"`
	State     CallState `json:"state"`
	StartedAt time.Time `json:"startedAt"`
}

// Sync hands the daemon facts, oldest first. With none it only reads the Order.
type Sync struct {
	Facts []Fact `json:"facts"`
}

// Change is one line of the stream that tells the watcher whose Order to read.
type Change struct {
	Agent AgentName `json:"agent"`
}

// Interruption is the reply to a request to interrupt.
type Interruption struct {
	// Turn is empty when nothing was open.
	Turn TurnID `json:"turn,omitempty"`
	// Ended is false when the turn was still running at the end of the wait.
	// The request then stands.
	Ended bool `json:"ended"`
}
