package api

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Limits on messages.
const (
	MaxMessageBytes = 1 << 20
	MaxKeyBytes     = 256
	MaxQueued       = 100_000
)

// MessageID is ten or so lower-case letters and digits. Later ids sort later.
type MessageID string

// State is where a message stands.
type State string

// A message goes queued, sent, received, answered, or leaves that path for one
// of the last three states.
const (
	Queued      State = "queued"
	Sent        State = "sent"
	Received    State = "received"
	Answered    State = "answered"
	Interrupted State = "interrupted"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
)

// Settled reports whether the state is final.
func (s State) Settled() bool { return s != Queued && s != Sent && s != Received }

// Message is text owed to an agent, and what became of it.
type Message struct {
	ID MessageID `json:"id"`
	// Host is set if the agent is on another one.
	Host  HostName  `json:"host,omitempty"`
	Agent AgentName `json:"agent"`
	State State     `json:"state"`
	Text  string    `json:"text"`
	// Answer is the agent's final answer, once answered.
	Answer string `json:"answer,omitempty"`
	// Reason says why it was interrupted or failed, or why its turn last broke.
	Reason string `json:"reason,omitempty"`
	// Attempts counts its deliveries, continuations included.
	Attempts   int        `json:"attempts"`
	Calls      []ToolCall `json:"calls,omitempty"`
	CreatedAt  time.Time  `json:"createdAt"`
	ReceivedAt time.Time  `json:"receivedAt,omitzero"`
	SettledAt  time.Time  `json:"settledAt,omitzero"`
	// The rest is as in its Send.
	Command   bool      `json:"command,omitempty"`
	Notify    bool      `json:"notify,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Send asks the daemon to store a message.
type Send struct {
	Text string `json:"text"`
	// Key makes a retry safe: per agent, one key is one message.
	Key string `json:"key,omitempty"`
	// Now interrupts the open turn and goes ahead of ordinary messages.
	Now bool `json:"now,omitempty"`
	// Command makes Text a slash command, which is typed as it is, at most once.
	// Only the owner's own command line may set it.
	Command bool `json:"command,omitempty"`
	// Notify asks for an alert when the message settles.
	Notify bool `json:"notify,omitempty"`
	// ExpiresAt cancels the message if it has not begun by then.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Validate refuses a message that cannot be delivered as it was written.
func (s Send) Validate() error {
	switch {
	case len(s.Text) > MaxMessageBytes:
		return Errorf(TooLarge, "the message is over the limit of 1 MiB: put it in a file and send the path")
	case !utf8.ValidString(s.Text):
		return Errorf(Invalid, "the message is not valid UTF-8: convert it first, for example with iconv")
	case !strings.ContainsFunc(s.Text, visible):
		return Errorf(Invalid, "the message is empty")
	case !s.ExpiresAt.IsZero() && s.ExpiresAt.UnixMicro() <= 0:
		return Errorf(Invalid, "the time at which the message expires lies before 1970")
	case s.Command:
		return cmp.Or(validateCommand(s.Text), validateKey(s.Key))
	}
	return validateKey(s.Key)
}

func validateKey(key string) error {
	if len(key) > MaxKeyBytes || !utf8.ValidString(key) {
		return Errorf(Invalid, "the key must be valid UTF-8 of at most %d bytes", MaxKeyBytes)
	}
	return nil
}

func visible(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }

// Receipt says that a message is on disk.
type Receipt struct {
	ID    MessageID `json:"id"`
	State State     `json:"state"`
	// Ahead counts the unsettled messages that go before it.
	Ahead int `json:"ahead"`
	// Duplicate is set when the key was already stored.
	Duplicate bool `json:"duplicate,omitempty"`
}

// Queue is the head of an agent's unsettled messages, in delivery order.
type Queue struct {
	Total    int          `json:"total"`
	Messages []QueueEntry `json:"messages"`
}

// QueueEntry is a message in brief.
type QueueEntry struct {
	ID        MessageID `json:"id"`
	State     State     `json:"state"`
	Preview   string    `json:"preview"`
	CreatedAt time.Time `json:"createdAt"`
}
