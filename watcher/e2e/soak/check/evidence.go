// Package check judges a soak run. It is a pure function of what the agents and
// the model saw, and of the driver's own record. It reads none of rouse's files,
// and what rouse told the driver can convict rouse but never stand in for those.
package check

import (
	"time"

	"rouse/daemon/api"
)

// Evidence is all that is known of a run.
type Evidence struct {
	// Agents are those that the driver started. All others are children.
	Agents []api.AgentName
	Jobs   []Job
	// Planned are the kinds of fault that must be among Faults.
	Planned []FaultKind
	Faults  []Fault

	Starts        []Start
	Conversations []Conversation
	// Marks are the side effects, in the order in which they were made.
	Marks []string
	// Executions are in the order in which they began, and so are Pulses.
	Executions []Execution
	Pulses     []Pulse

	// Usage covers the stretch in which nothing kills rouse, and the rest after the drain.
	Usage []Usage
	// Left are the processes that run after the drain.
	Left []Process
}

// JobKind is a way to ask rouse for work.
type JobKind string

// The kinds of job. A slot is a schedule that fires once.
const (
	Message     JobKind = "message"
	Task        JobKind = "task"
	Workflow    JobKind = "workflow"
	MessageSlot JobKind = "message slot"
	CommandSlot JobKind = "command slot"
	Recurring   JobKind = "recurring schedule"
)

// Job is one piece of work that the driver asked for.
type Job struct {
	Token string
	Kind  JobKind
	// Agent gets the message, or the result.
	Agent api.AgentName
	// Rank orders one agent's messages, and its results. Equal ranks have no order.
	Rank int
	// Prompt begins with the job's Heading, and asks for its Answer.
	Prompt  string
	Effects []Effect

	SentAt time.Time
	// The rest is what rouse said. EndedAt is zero if it never reported an end.
	ID             string
	EndedAt        time.Time
	Outcome, Reply string
	Listed         Listing
}

// Listing is what rouse said of a recurring schedule just before its removal.
type Listing struct {
	// Since is a time by which the schedule was stored, and At when the driver asked.
	Since, At time.Time
	// Runs has the oldest first.
	Runs []api.ScheduledRun
}

// Execution is one run of a recurring schedule's command, as that command logged it.
type Execution struct {
	Token, Task string
	// Until is zero if it did not get to its end.
	At, Until time.Time
}

// Pulse is a time in which the driver had the daemon run a command from start to end.
type Pulse struct{ At, Until time.Time }

// Heading is the line by which a job's prompt is known.
func (j Job) Heading() string { return "job " + j.Token }

// Answer is what the model says to a job's prompt.
func (j Job) Answer() string { return "the answer to " + j.Token + " is here" }

// Effect is a mark that a tool call, a step or a slot makes.
type Effect struct {
	Mark string
	// After is the mark of a step that this one needs.
	After      string
	Idempotent bool
}

// FaultKind is a way to break things.
type FaultKind string

// The kinds of fault. A frozen agent stays so. A stall is a freeze of the daemon,
// the watcher or tmux, which ends.
const (
	KillDaemon  FaultKind = "kill daemon"
	KillWatcher FaultKind = "kill watcher"
	KillAgent   FaultKind = "kill agent"
	KillTmux    FaultKind = "kill tmux"
	FreezeAgent FaultKind = "freeze agent"
	Stall       FaultKind = "stall"
	APIDown     FaultKind = "API down"
	APIOverload FaultKind = "API overloaded"
	FullDisk    FaultKind = "full disk"
	LockedStore FaultKind = "locked database"
	Overflow    FaultKind = "inotify overflow"
	StarvedCPU  FaultKind = "starved CPU"
)

// Fault is one thing that the driver broke.
type Fault struct {
	Kind      FaultKind
	At, Until time.Time
	// PID is the process that it struck, if it struck one.
	PID int
	// Proof is the sign that it took effect.
	Proof string
}

// Start is one process of an agent, as that process itself logged it.
type Start struct {
	Agent       api.AgentName
	At          time.Time
	PID, Parent int
	Session     string
}

// Conversation is the transcript of an agent's last session.
type Conversation struct {
	Agent   api.AgentName
	Prompts []Prompt
	// Answers are the final ones.
	Answers []string
	// Shown are the prompts that a real agent sent the model after one more resume.
	Shown []Prompt
	Real  bool
}

// Prompt is what was entered in an agent's input box.
type Prompt struct {
	At   time.Time
	Text string
}

// Role is what a process is to rouse.
type Role string

// The roles. Any other process has none.
const (
	Daemon     Role = "daemon"
	Watcher    Role = "watcher"
	Keeper     Role = "serve"
	TmuxServer Role = "tmux server"
	TmuxClient Role = "tmux client"
	MCPServer  Role = "MCP server"
)

// Usage is one reading of what the daemon or the watcher holds.
type Usage struct {
	Role        Role
	PID         int
	Descriptors int
	Resident    int
	Drained     bool
}

// Process is one that runs in the world of the run.
type Process struct {
	PID, Parent int
	Role        Role
	Command     string
}
