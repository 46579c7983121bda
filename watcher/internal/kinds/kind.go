// Package kinds says, in terms that fit any agent, what rouse needs to know of
// one. Each kind of agent implements Kind in a package of its own.
package kinds

import (
	"time"

	"rouse/daemon/api"
	"rouse/daemon/proc"
)

// Name is the value of --kind.
type Name string

// Kind is all that is particular to one make of agent.
type Kind interface {
	// Command says how to start the agent, or why these arguments will not do.
	Command(Launch) (Command, error)
	// Locate says where an agent with this environment keeps its files.
	Locate(env Env, dir string, session Session, pid int) Places
	// Hook reads the payload of one hook event.
	Hook(event string, payload []byte) (Event, error)
	// Transcript reads one line of a transcript.
	Transcript(line []byte) []Event
	// Screen reads a pane's rows and the agent's status file, which may be nil.
	// pasted is what Paste last returned for an unsettled turn, or empty.
	Screen(rows []string, status []byte, pasted string) Screen
	// Paste returns the bytes that put text, framed and inert, into the input
	// box of a pane with this many rows. They do not submit it.
	Paste(id api.FrameID, text string, rows int) string
	// Slash returns the bytes that put a slash command, one checked line, into the
	// input box, or why the agent must not be given it. They do not submit it.
	// Screen gets them as pasted.
	Slash(line string) (string, error)
	// Traits returns the agent's constants.
	Traits() Traits
}

// SelfNaming is a Kind whose agent picks its own session ids, and tells of one
// only with a prompt. It is begun with no Launch.Session.
type SelfNaming interface {
	// SessionAmong returns the session that the agent is on, given its open files.
	SessionAmong(open []string) Session
}

// Unlocked is a Kind whose agent does not keep a second process off its session.
type Unlocked interface {
	// Writers returns the live processes that have the session open.
	Writers(env Env, dir string, session Session) []proc.ID
}

// Unrecorded is a Kind whose agent keeps no transcript, so that its turns are
// followed on its screen.
type Unrecorded interface {
	TurnEnd() TurnEnd
	// Answer picks a turn's output from the screens before and after it.
	Answer(before, after, pasted string) string
}

// TurnEnd is what it takes, besides a ready screen, for such a turn to be over.
type TurnEnd struct {
	// Settle is how long the screen must stay as it is.
	Settle time.Duration
	// Signalled is set if the agent must touch its heartbeat.
	Signalled bool
}

// Limited is a Kind that cannot be given every text.
type Limited interface {
	// Refuse says why text cannot be pasted whole and as it is, or returns nil.
	Refuse(id api.FrameID, text string) error
}

// Adoptable is a Kind whose agent may run under a shell of the user's, which
// reads whatever the agent leaves unread when it dies.
type Adoptable interface {
	// Shield returns a paste in a form that the agent reads as the same, and of
	// which a shell runs nothing, wherever it starts to read.
	Shield(paste string) string
}

// Traits are the constants of a kind.
type Traits struct {
	// Program is the executable's usual name.
	Program string
	// Locators are the variables that say where its files are. They hold no
	// secret, and are recorded, or a reboot would lose the session.
	Locators []string
	// QuitsCleanly is set if exit status 0 means that a person told it to exit.
	QuitsCleanly bool
	// What to type. Clear empties a box that holds text; Probe is read and
	// ignored; Compact is a whole command, submitted.
	Submit, Interrupt, Clear, Probe, Compact string
}

// Session is an agent's own id for a conversation.
type Session string

// Permission is an agent's own name for how much it may do unasked.
type Permission string

// Launch is what one start of an agent is made from.
type Launch struct {
	Dir     string
	Args    []string
	Env     Env
	Session Session
	// Resume is set when the session has a conversation to go on with.
	Resume bool
	// Hook returns the shell command that records an event.
	Hook func(event string) string
	// SharedHook is Hook in the same words for every agent, which it takes from
	// the environment.
	SharedHook func(event string) string
	// MCP is the command that serves rouse's tools, or nil to offer none.
	MCP []string
	// Permission, if set, overrides the one that Args ask for.
	Permission Permission
	// SettingsFile is where Command.Settings will be written.
	SettingsFile string
}

// Why an agent's argument is refused.
const (
	PicksSession = "rouse keeps track of the session itself; name one with `rouse up --session ID`"
	IsPrompt     = "a prompt there would be repeated at each respawn; use `rouse send`"
)

// Command is how to start an agent.
type Command struct {
	Args     []string
	Env      Env
	Settings []byte
}

// Places are an agent's own files, which rouse only reads. Any may be missing.
type Places struct {
	Transcript  string
	ToolResults string
	// Subagents is a folder whose .jsonl files, at any depth, are read for Usage.
	Subagents   string
	Status      string
	Credentials string
	// Endpoint is the address of the model's API.
	Endpoint string
}
