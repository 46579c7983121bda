// Package api holds the wire types of roused, and a client for its socket.
package api

import "strings"

// AgentName names an agent. It is safe in a path, a URL and a tmux target.
type AgentName string

// DefaultAgent is the name used when the user gives none.
const DefaultAgent AgentName = "orchestrator"

// MaxAgents is the number of agents that one home may hold.
const MaxAgents = 1000

const (
	lowerAlphabet = "abcdefghijklmnopqrstuvwxyz0123456789"
	mixedAlphabet = lowerAlphabet + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// isName reports whether name is 1 to 64 of an alphabet, - and _, and starts
// with neither of those two. Every command would pay to compile a pattern.
func isName(name, alphabet string) bool {
	return name != "" && len(name) <= 64 && strings.IndexByte(alphabet, name[0]) >= 0 && strings.Trim(name, alphabet+"-_") == ""
}

// Validate refuses a name that is unsafe in a path or in tmux.
func (n AgentName) Validate() error {
	if !isName(string(n), mixedAlphabet) {
		return Errorf(Invalid, "agent name %q is not allowed: use 1 to 64 letters, digits, - and _, starting with a letter or digit", n)
	}
	if n == "watcher" {
		return Errorf(Invalid, "agent name %q is reserved: its heartbeat file would be the watcher's own", n)
	}
	return nil
}

// Agent is what the daemon owes one agent.
type Agent struct {
	Name AgentName `json:"name"`
	// Queued counts the messages in state queued.
	Queued int `json:"queued"`
	// Open is the message that is sent or received, if any.
	Open MessageID `json:"open,omitempty"`
}

// Health describes a running daemon.
type Health struct {
	PID     int    `json:"pid"`
	Version string `json:"version"`
	// Boot rises with each start of the daemon on this database.
	Boot int64 `json:"boot"`
	// PlatformsReady is set once the boot no longer waits for any connection.
	PlatformsReady bool `json:"platformsReady"`
	// Pausing is set while the daemon is on its way down.
	Pausing bool `json:"pausing"`
	// Supervised is set if something would start the daemon again after a restart.
	Supervised bool `json:"supervised"`
	// WatcherStale is set when there are agents and no fresh watcher heartbeat.
	WatcherStale bool `json:"watcherStale"`
	// LastPause is missing if the daemon before this one did not pause.
	LastPause *PauseSummary `json:"lastPause,omitempty"`
}
