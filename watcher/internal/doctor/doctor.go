// Package doctor judges an installation from facts that others have gathered.
package doctor

import (
	"fmt"
	"io/fs"
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
)

// Level is how much a finding matters.
type Level string

// The levels. A fault keeps rouse from its work now; a warning may do so later.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// Check is the subject of a finding.
type Check string

// Finding is one thing that was looked at. Unless it is OK, it has a fix.
type Finding struct {
	Check Check `json:"check"`
	Level Level `json:"level"`
	// Agents are those that it concerns, if only some.
	Agents []api.AgentName `json:"agents,omitempty"`
	Text   string          `json:"text"`
	Fix    string          `json:"fix,omitempty"`
}

// Facts are an installation as it was found. They hold no variable's value.
type Facts struct {
	// Version is that of the command that asks.
	Version string
	Tmux    Program
	// FleetingServers are the sockets of the tmux servers that have exit-unattached on,
	// and FleetingLine is the FILE:LINE that would give it to the next.
	FleetingServers []string
	FleetingLine    string
	// Programs are the agents' programs, or the usual one if there is no agent.
	Programs []Program
	// Missing are rouse's own programs that are not beside this one.
	Missing []string

	Daemon, Watcher Process
	WatcherStale    bool
	MetricsProblem  string

	Config Config
	Files  []File
	Units  Units
	Agents []Agent
	// FailingChannels are the errors of the channels that owe news of an alert.
	FailingChannels []string

	StateDir string
	// FreeBytes is nil if it could not be read.
	FreeBytes *uint64
	Database  Database
}

// Program is an executable that rouse runs.
type Program struct {
	Name, Path string
	// Said is its answer when asked for its version, and Err why there is none.
	Said string
	Err  error
	// Tested is the oldest version that rouse is tested with, if it knows one.
	Tested string
}

// Process is the daemon or the watcher. Its PID is 0 if it does not answer.
type Process struct {
	PID       int
	Version   string
	StartedAt time.Time
	Frozen    *api.Frozen
	// LastError is the last record of its log, if that is an error.
	LastError string
}

// Config is the config file, as it reads now.
type Config struct {
	Path     string
	Err      error
	Warnings []string
	Saved    time.Time
	// Pushes is set when some channel takes alerts off this machine.
	Pushes bool
	// Unseen are the keys that this shell's variables set, and the units' do not.
	Unseen []Override
}

// Override is a key that a variable sets.
type Override struct{ Key, Variable string }

// File is a file that others should be kept from.
type File struct {
	Path string
	Mode fs.FileMode
	// Foreign is set when it belongs to neither this user nor root.
	Foreign bool
	// Secret is set when reading it is harmful too, not only writing it.
	Secret bool
}

// Units are the systemd units.
type Units struct {
	// Installed is set when they serve this home.
	Installed, Enabled, Lingers bool
	Err                         error
	Account                     string
}

// Agent is an agent that the user started, and has not taken down.
type Agent struct {
	Name api.AgentName
	// Err is why its record cannot be read, and Problem why it cannot run.
	Err     error
	Problem string
	Record  record.Record
	// Hooked is set when rouse gives it hooks.
	Hooked             bool
	Files              liveness.Files
	DirErr, EnvFileErr error
	// Lost names the variables that it has, and would lack after a reboot.
	Lost []string
}

// Database is the daemon's file.
type Database struct {
	Bytes int64
	// Skipped is set when it is too large to check unasked.
	Skipped bool
	// Err is why the daemon did not check it, and Damage what the check found.
	Err    error
	Damage string
}

// Examine returns the findings, at least one for each check that applies.
func Examine(f Facts) []Finding {
	return slices.Concat(
		of("tmux", f.tmux()), of("versions", f.versions()), of("processes", f.processes()), of("agents", f.agents()),
		of("hooks", f.hooks()), of("permissions", f.permissions()), of("config", f.config()), of("alerts", f.alerts()),
		of("units", f.units()), of("lingering", f.lingering()), of("variables", f.variables()),
		of("disk", f.disk()), of("database", f.database()),
	)
}

func of(check Check, found findings) []Finding {
	for i := range found {
		found[i].Check = check
	}
	return found
}

type findings []Finding

func (f *findings) add(level Level, text, fix string, agents ...api.AgentName) {
	*f = append(*f, Finding{Level: level, Agents: agents, Text: text, Fix: fix})
}

// orOK returns the findings, or says that all is well if there are none.
func (f findings) orOK(format string, args ...any) findings {
	if len(f) > 0 {
		return f
	}
	return findings{{Level: OK, Text: fmt.Sprintf(format, args...)}}
}
