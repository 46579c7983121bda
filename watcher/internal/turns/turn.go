// Package turns follows an agent's turns from its events, and says what the
// daemon must be told of them. It does no I/O.
package turns

import (
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
)

// Origin is who began a turn.
type Origin string

// The origins. Only the first three are continued after a break.
const (
	FromDaemon   Origin = "message"
	FromPlatform Origin = "platform"
	FromPerson   Origin = "person"
	FromAgent    Origin = "agent"
	FromEmit     Origin = "emit"
	FromSchedule Origin = "schedule"
	// FromUnrecorded is any paste to an agent that keeps no transcript.
	FromUnrecorded Origin = "unrecorded"
)

// Turn is one attempt at a turn, by one agent process.
type Turn struct {
	api.Delivery
	Origin    Origin    `json:"origin"`
	StartedAt time.Time `json:"startedAt"`
	// Paste is nil when rouse did not type this attempt's prompt.
	Paste  *Paste         `json:"paste,omitempty"`
	Prompt kinds.PromptID `json:"prompt,omitempty"`
	// Submitted is set once the agent has taken the prompt, and Received once
	// the transcript holds it.
	Submitted bool `json:"submitted,omitempty"`
	Received  bool `json:"received,omitempty"`
	// Command is set when the paste is a slash command, and Prompted once that has
	// become a prompt.
	Command  bool `json:"command,omitempty"`
	Prompted bool `json:"prompted,omitempty"`
	// First is set when its prompt begins the session.
	First bool `json:"first,omitempty"`
	// Calls are the tool calls whose results the transcript lacks.
	Calls []kinds.Call `json:"calls,omitempty"`
	// Noted are the calls of earlier attempts that this one's paste names.
	Noted []api.ToolCall `json:"noted,omitempty"`
	// Spent counts the earlier breaks that were not free.
	Spent int  `json:"spent,omitempty"`
	End   *End `json:"end,omitempty"`
	// Stops counts its stops, less those that another hook turned down. Hooks run
	// side by side, so their times do not say which stop that was.
	Stops int `json:"stops,omitempty"`
	// Remedy is set when the Escape that ends it is rouse's cure for a hang, and
	// Unwanted when it is the user's wish.
	Remedy   bool `json:"remedy,omitempty"`
	Unwanted bool `json:"unwanted,omitempty"`
	// EscapedAt is the last Escape sent on that wish.
	EscapedAt time.Time `json:"escapedAt,omitzero"`
}

// Paste is what rouse has typed for an attempt.
type Paste struct {
	// At is comparable with the times of files: unlike the turn's start, lost
	// time does not move it on.
	At     time.Time `json:"at"`
	Count  int       `json:"count"`
	Enters int       `json:"enters"`
	// Verified is set once the paste's id has shown in the pane or in a hook.
	Verified bool `json:"verified,omitempty"`
	// Anchored is set once the ladder measures from this paste.
	Anchored bool `json:"anchored,omitempty"`
	// Refused is set once the transcript says that the agent turned it away.
	Refused bool `json:"refused,omitempty"`
	// Cleared is set once rouse has taken the text out of the box again.
	Cleared bool `json:"cleared,omitempty"`
	// Before is kept where no transcript will tell what came of the paste.
	Before Before `json:"before,omitzero"`
}

// Before is an agent's screen and signals just before a paste.
type Before struct {
	Screen        string    `json:"screen"`
	Heartbeat     time.Time `json:"heartbeat,omitzero"`
	PasteReceived time.Time `json:"pasteReceived,omitzero"`
}

// End is the last word of a turn, while it may still go on.
type End struct {
	// Kind is Stopped, Answered, Closed, Failed or Interrupted.
	Kind    kinds.EventKind `json:"kind"`
	At      time.Time       `json:"at"`
	Answer  string          `json:"answer,omitempty"`
	Failure kinds.Failure   `json:"failure,omitzero"`
	// Background is set when the agent will go on by itself, in a turn of its own.
	Background bool `json:"background,omitempty"`
	// Written is set once the transcript holds the answer, and Final once it has
	// closed the turn.
	Written bool `json:"written,omitempty"`
	Final   bool `json:"final,omitempty"`
}

// Parked is a broken turn that waits for its next attempt.
type Parked struct {
	api.Delivery
	Origin Origin         `json:"origin"`
	Break  api.Break      `json:"break"`
	Spent  int            `json:"spent,omitempty"`
	Prompt kinds.PromptID `json:"prompt,omitempty"`
}

// Pending reports whether the turn is a paste that the agent has not taken.
func (t *Turn) Pending() bool { return t.Paste != nil && !t.Submitted }

func (t *Turn) answered() bool {
	return t.End != nil && t.End.Kind != kinds.Failed && t.End.Kind != kinds.Interrupted
}

// unwritten reports whether only a hook has told of the answer. The agent writes it
// down a moment later, and a kill before that would take it from its memory.
func (t *Turn) unwritten() bool {
	return t.End.Kind == kinds.Stopped && !t.End.Written && t.Origin != FromUnrecorded
}

// Running returns the calls that have begun and not returned, oldest first.
func (t *Turn) Running() []kinds.Call {
	return slices.DeleteFunc(slices.Clone(t.Calls), func(c kinds.Call) bool { return c.State != api.CallRunning })
}

// unknown returns every call whose end the model may not know.
func (t *Turn) unknown() []api.ToolCall {
	var calls []api.ToolCall
	if !t.Received {
		calls = slices.Clone(t.Noted)
	}
	for _, call := range t.Calls {
		if call.State == api.CallRunning {
			call.State = api.CallInterrupted
		}
		calls = append(calls, call.ToolCall)
	}
	return calls
}
