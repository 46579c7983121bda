// Package event marks the log records that scripts may rely on. A record's
// wording may change; its event is a contract, in shared/event.schema.json.
package event

import "go.uber.org/zap"

// Name says what happened.
type Name string

// The names.
const (
	MessageQueued      Name = "message.queued"
	MessageSent        Name = "message.sent"
	MessageReceived    Name = "message.received"
	MessageRetrying    Name = "message.retrying"
	MessageAnswered    Name = "message.answered"
	MessageInterrupted Name = "message.interrupted"
	MessageFailed      Name = "message.failed"
	MessageCancelled   Name = "message.cancelled"
	TurnStarted        Name = "turn.started"
	TurnEnded          Name = "turn.ended"

	AgentStarted   Name = "agent.started"
	AgentReady     Name = "agent.ready"
	AgentVerdict   Name = "agent.verdict"
	AgentRespawned Name = "agent.respawned"
	AgentStopped   Name = "agent.stopped"
	HoldStarted    Name = "hold.started"
	HoldEnded      Name = "hold.ended"
	AlertRaised    Name = "alert.raised"
	AlertResolved  Name = "alert.resolved"

	TaskStarted     Name = "task.started"
	TaskEnded       Name = "task.ended"
	WorkflowStarted Name = "workflow.started"
	WorkflowEnded   Name = "workflow.ended"
	ScheduleStarted Name = "schedule.started"
	ScheduleEnded   Name = "schedule.ended"

	DaemonStarted  Name = "daemon.started"
	DaemonStopped  Name = "daemon.stopped"
	WatcherStarted Name = "watcher.started"
	WatcherStopped Name = "watcher.stopped"
)

// Key is the field of a log record that holds its Event.
const Key = "event"

// Event is a name, and the details that go with it. They are text because both
// programs' own types meet here.
type Event struct {
	Name Name `json:"event"`
	// ID is that of the message, turn, task, workflow or schedule.
	ID string `json:"id,omitempty"`
	// State is how that ended.
	State   string `json:"state,omitempty"`
	Verdict string `json:"verdict,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// Alert is an alert's key.
	Alert string `json:"alert,omitempty"`
}

// Field makes a log record this event. With no name it does nothing.
func (e Event) Field() zap.Field {
	if e.Name == "" {
		return zap.Skip()
	}
	return zap.Reflect(Key, e)
}

// Field makes a log record an event that has no details.
func (n Name) Field() zap.Field { return Event{Name: n}.Field() }

// Of makes a log record an event of the work with this id.
func (n Name) Of(id string) zap.Field { return Event{Name: n, ID: id}.Field() }

// As is Of for work that has ended in a state.
func (n Name) As(id, state string) zap.Field { return Event{Name: n, ID: id, State: state}.Field() }

// For makes a log record an event that has a reason.
func (n Name) For(reason string) zap.Field { return Event{Name: n, Reason: reason}.Field() }
