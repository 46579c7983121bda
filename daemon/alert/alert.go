// Package alert keeps the durable record of everything the operator must hear
// about. It uses files only, so any process may raise an alert at any time.
package alert

import (
	"time"

	"rouse/daemon/api"
)

// Key names a kind of trouble.
type Key string

// The keys.
const (
	AuthHold        Key = "auth-hold"
	AuthExpired     Key = "auth-expired"
	APIUnreachable  Key = "api-unreachable"
	APIFailing      Key = "api-failing"
	UsageLimit      Key = "usage-limit"
	NeedsPerson     Key = "needs-person"
	CrashLoop       Key = "crash-loop"
	SessionReplaced Key = "session-replaced"
	MessageFailed   Key = "message-failed"
	MessageSettled  Key = "message-settled"
	BudgetReached   Key = "budget-reached"
	LongToolCall    Key = "long-tool-call"
	RespawnBlocked  Key = "respawn-blocked"
	WatcherStale    Key = "watcher-stale"
	PluginBroken    Key = "plugin-broken"
	DamagedEvent    Key = "damaged-event"
	RunInterrupted  Key = "run-interrupted"
	RunFailed       Key = "run-failed"
	DiskFull        Key = "disk-full"
	Test            Key = "test"
)

// ID names one alert.
type ID string

// Channel is a way to reach the operator.
type Channel string

// The channels.
const (
	Bell    Channel = "bell"
	Ntfy    Channel = "ntfy"
	Webhook Channel = "webhook"
	Command Channel = "command"
	GitHub  Channel = "github"
	// Telegram is followed by a user's id: each owner's chat is a channel.
	Telegram Channel = "telegram"
)

// Alert is one episode of trouble, or one event.
type Alert struct {
	// ID is set by the store.
	ID ID `json:"id"`
	// Agent is empty when the alert concerns all agents.
	Agent api.AgentName `json:"agent,omitempty"`
	Key   Key           `json:"key"`
	// Reason leaves the machine, so it must hold no screen or message text.
	Reason string `json:"reason"`
	// Detail stays in the local record and the owners' private chats.
	Detail string `json:"detail,omitempty"`
	// Prompt identifies the permission prompt that `rouse answer` may answer.
	Prompt string `json:"prompt,omitempty"`
	// BellOnly keeps the alert off every channel but the bell.
	BellOnly bool `json:"bell_only,omitempty"`
	// OneOff is set by Record: the alert is an event, never open or resolved.
	OneOff bool `json:"one_off,omitempty"`
	// RaisedAt defaults to the time of storing.
	RaisedAt   time.Time `json:"raised_at"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	// Told says how the operator was told.
	Told map[Channel]Telling `json:"told,omitempty"`
}

// Open reports whether the alert's cause still stands.
func (a Alert) Open() bool { return !a.OneOff && a.ResolvedAt.IsZero() }

// EndedAt is when an alert that is not open was over.
func (a Alert) EndedAt() time.Time {
	if a.OneOff {
		return a.RaisedAt
	}
	return a.ResolvedAt
}

// Telling is what one channel has done about one alert.
type Telling struct {
	Raised   Notice `json:"raised,omitzero"`
	Resolved Notice `json:"resolved,omitzero"`
	// Ref is the service's own name for the alert, such as an issue number.
	Ref string `json:"ref,omitempty"`
}

// Outcome is how far a notice has come. It is empty before the first attempt.
type Outcome string

// The outcomes.
const (
	// Sending is stored before each attempt, so a crash leaves it behind.
	Sending  Outcome = "sending"
	Retrying Outcome = "retrying"
	Sent     Outcome = "sent"
	GaveUp   Outcome = "gave-up"
)

// Notice is the delivery of one piece of news on one channel.
type Notice struct {
	Outcome  Outcome `json:"outcome"`
	Attempts int     `json:"attempts"`
	// FirstAt and LastAt are the times of the first and the latest attempt.
	FirstAt time.Time `json:"first_at,omitzero"`
	LastAt  time.Time `json:"last_at,omitzero"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Throttled means that the service asked for no request at all before RetryAt.
	Throttled bool `json:"throttled,omitempty"`
	// Error is the latest failure, free of secrets.
	Error string `json:"error,omitempty"`
}

// Settled reports that no further attempt will be made.
func (n Notice) Settled() bool { return n.Outcome == Sent || n.Outcome == GaveUp }
