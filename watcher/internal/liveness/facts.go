package liveness

import (
	"time"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/watcher/internal/kinds"
)

// Facts are what was observed for one pass.
type Facts struct {
	Process Process `json:"process"`
	Pane    Pane    `json:"pane"`
	// Order is nil when the daemon could not be asked.
	Order *api.Order `json:"order,omitempty"`
	// Held is set for a child that must not be started.
	Held bool `json:"held,omitempty"`
	// Brake is who has suspended the agent, or the one that it works for.
	Brake brake.Cause `json:"suspendedBy,omitempty"`
	// Respawn is set while the user waits for this process to be replaced.
	Respawn bool `json:"respawnWanted,omitempty"`
	// Emit is set when the emit command has output that is due.
	Emit  bool  `json:"emit,omitempty"`
	Holds Holds `json:"holds,omitzero"`
	// Endpoint is the agent's API, and Credentials the mtime of its login.
	Endpoint    string    `json:"-"`
	Credentials time.Time `json:"credentials,omitzero"`
}

// Process is the state of the agent's process.
type Process struct {
	// Gone is set only when the process is known to have ended.
	Gone    bool          `json:"gone,omitempty"`
	Stopped bool          `json:"stopped,omitempty"`
	CPU     time.Duration `json:"cpu,omitempty"`
	// Starved is set when the host is short of CPU, memory or disk.
	Starved bool `json:"starved,omitempty"`
	// NoTools is set when a search found no process of a running tool call.
	// Only Agent.SuspectsHang calls for one.
	NoTools bool `json:"noTools,omitempty"`
}

// Reading says whether a pane could be read.
type Reading string

// The readings. A failed one proves nothing.
const (
	ReadFailed Reading = ""
	ReadOK     Reading = "ok"
	ReadAbsent Reading = "absent"
)

// Pane is the agent's pane and terminal.
type Pane struct {
	Reading Reading `json:"reading"`
	kinds.Screen
	// Unread counts the bytes of input that the agent has not taken.
	Unread   int       `json:"unread,omitempty"`
	OutputAt time.Time `json:"outputAt,omitzero"`
	// Suspended is set when the agent has let go of its terminal, as after Ctrl-Z.
	Suspended bool `json:"suspended,omitempty"`
	// Viewed is set when a person's client shows the pane, and InputAt is when
	// that person last typed.
	Viewed  bool      `json:"viewed,omitempty"`
	InputAt time.Time `json:"inputAt,omitzero"`
	// Shared is set when a shell would get the input that the agent leaves unread.
	Shared bool `json:"shared,omitempty"`
}

// PaneState is a pane in one word.
type PaneState string

// The states of a pane.
const (
	PaneUnknown PaneState = "unknown"
	PaneAbsent  PaneState = "absent"
	PaneEmpty   PaneState = "empty"
	PaneBlocked PaneState = "blocked"
	PaneBusy    PaneState = "busy"
	PaneTyping  PaneState = "user-typing"
	PaneIdle    PaneState = "idle"
)

// staleStatus is how long a silent, idle-looking agent is believed when its
// status says busy. One that is at work draws every second.
const staleStatus = 3 * time.Second

// State sums the pane up. With a turn open, a busy status is always believed.
func (p Pane) State(turnOpen bool, now time.Time) PaneState {
	switch {
	case p.Reading == ReadAbsent:
		return PaneAbsent
	case p.Reading != ReadOK:
		return PaneUnknown
	case p.Dialog != kinds.NoDialog:
		return PaneBlocked
	case p.Blank:
		return PaneEmpty
	case p.Working, p.Status == kinds.StatusBusy && (turnOpen || now.Sub(p.OutputAt) < staleStatus):
		return PaneBusy
	case p.Box == kinds.NoBox:
		return PaneUnknown
	case p.Box == kinds.EmptyBox:
		return PaneIdle
	}
	return PaneTyping
}

// Signal is one of the signs that an agent has reacted, strongest first.
type Signal string

// The signals.
const (
	Heartbeat     Signal = "heartbeat"
	PasteReceived Signal = "paste-received"
	Transcript    Signal = "transcript"
	ToolResults   Signal = "tool-results"
)

// Signals are the mtimes of the signal files; zero for one that is missing.
type Signals struct {
	Heartbeat     time.Time `json:"heartbeat,omitzero"`
	PasteReceived time.Time `json:"pasteReceived,omitzero"`
	Transcript    time.Time `json:"transcript,omitzero"`
	ToolResults   time.Time `json:"toolResults,omitzero"`
}

// After returns the strongest signal that is strictly newer than t, or "".
func (s Signals) After(t time.Time) Signal {
	switch {
	case s.Heartbeat.After(t):
		return Heartbeat
	case s.PasteReceived.After(t):
		return PasteReceived
	case s.Transcript.After(t):
		return Transcript
	case s.ToolResults.After(t):
		return ToolResults
	}
	return ""
}

// Files is an agent's state files. Any program may write them, so they are read
// before each pass, and what the pass changed is written back.
type Files struct {
	// Anchor is the time of the last verified paste. If it is zero, NoAnchor
	// says why.
	Anchor   time.Time `json:"anchor,omitzero"`
	NoAnchor Reason    `json:"-"`
	Signals  Signals   `json:"signals"`

	Unresponsive time.Time `json:"unresponsiveSince,omitzero"`
	Resubmitted  time.Time `json:"resubmitAttempted,omitzero"`
	FreshSpawn   time.Time `json:"freshSpawn,omitzero"`
	Overrides    int       `json:"idleOverrides"`

	Failure Marker `json:"turnFailure,omitzero"`
}

// Marker is the last failed turn. It is zero when there is none.
type Marker struct {
	At       time.Time      `json:"at"`
	Category kinds.Category `json:"category"`
	Text     string         `json:"text,omitempty"`
	// RetryAt is the end of the back-off, or the time at which a limit resets.
	RetryAt time.Time `json:"retryAt,omitzero"`
}
