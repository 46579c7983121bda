// Package platform brings messages in from outside this host, and takes their
// replies out. An adapter only talks to its service. What may run, what is
// stored, and what happens across a restart is decided here, once for all.
package platform

import (
	"context"
	"fmt"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/db"
)

// Room is a platform's name for where a message came from, and its reply goes.
type Room string

// ID is a platform's name for one inbound message. A redelivery has the same.
type ID string

// Platform is the adapter of one service. No error of its may hold a secret.
type Platform interface {
	Name() config.Platform
	// Connect returns once inbox has what waited at the service, or once it is
	// clear that the service will not have us. It may take for ever. Until it
	// returns, the messages that are stored from this platform stay where they are.
	Connect(ctx context.Context, inbox Inbox) error
	// Listen follows Connect, also one that failed, and hands inbox what comes.
	// If it fails it is called again after a back-off.
	Listen(ctx context.Context, inbox Inbox) error
	// Render words a reply as the bodies of any number of parcels. It runs inside
	// a write, so it does no I/O.
	Render(Reply) []string
	// Send makes one attempt, once Connect has returned. Parcels go one by one,
	// in order; any failure but a RejectedError is tried again, and holds up the rest.
	// A crash just after Send repeats it.
	Send(context.Context, Parcel) error
	// Direct returns the room that reaches a sender alone, or "" if there is none.
	Direct(config.Sender) Room
}

// Inbox takes what a platform brings. It is safe for concurrent use.
type Inbox interface {
	// Take returns nil once the platform may acknowledge the message: it is on
	// disk, was taken before, is refused with a reply, or is from a stranger.
	Take(context.Context, Inbound) error
}

// Inbound is one message or command from a platform.
type Inbound struct {
	ID     ID
	Room   Room
	Sender config.Sender
	// Agent may be empty, for the one that the room talks to.
	Agent api.AgentName
	// Command is empty for a message. Otherwise Text is what follows it.
	Command Command
	Text    string
	// Quote is the earlier text that a message replies to.
	Quote string
	// Supersedes is set where a room is one conversation: a turn that waits to be
	// resumed is dropped once that has moved on.
	Supersedes bool
	// Stored and Refused, if set, add to the write that stores the message or its refusal.
	Stored  func(*db.Tx, api.MessageID) error
	Refused func(*db.Tx, error) error
}

// Reply is the end of a message, or with no State, words of rouse's own.
type Reply struct {
	Room Room
	// To is empty in a notice that nobody asked for.
	To ID
	// Message is empty if none was stored. A refusal has the State failed.
	Message api.MessageID
	Agent   api.AgentName
	State   api.State
	// Text is the answer, or else the reason.
	Text string
}

// Parcel is one thing for a platform to send.
type Parcel struct {
	// Key is set by the outbox. It is the same on every attempt, and never used again.
	Key  string
	Room Room
	// Reader, if set, must still have an account when the parcel goes.
	Reader config.Sender
	To     ID
	Body   string
}

// RejectedError is the failure of a parcel that no further attempt would mend.
type RejectedError struct {
	// Code is all that is logged of it.
	Code string
}

func (r RejectedError) Error() string { return "rejected with " + r.Code }

// ThrottledError is a service's request for no attempt at all for a time.
type ThrottledError struct{ Wait time.Duration }

func (t ThrottledError) Error() string {
	return fmt.Sprintf("the service asks for a pause of %s", t.Wait)
}
