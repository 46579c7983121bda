package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"rouse/daemon/proc"
)

// MaxSchedules is how many schedules of one home may have a slot ahead.
const MaxSchedules = 1000

// ScheduleID has the form of a MessageID.
type ScheduleID string

// When gives a schedule's slots, by one of Cron, At and In.
type When struct {
	Cron string `json:"cron,omitempty"`
	At   string `json:"at,omitempty"`
	// In is a span, such as 90m, from when the schedule is stored.
	In string `json:"in,omitempty"`
	// Zone is an IANA name, such as Europe/Berlin.
	Zone string `json:"zone"`
}

// WorkKind is what a schedule starts.
type WorkKind string

// The kinds of scheduled work.
const (
	WorkMessage  WorkKind = "message"
	WorkDelegate WorkKind = "delegate"
	WorkCommand  WorkKind = "command"
	WorkWorkflow WorkKind = "workflow"
)

// Work is what each slot of a schedule starts.
type Work struct {
	Kind WorkKind `json:"kind"`
	// Text is the message, the child's prompt or the shell command.
	Text     string       `json:"text,omitempty"`
	File     WorkflowFile `json:"file,omitzero"`
	Worktree bool         `json:"worktree,omitempty"`
	// Starter.Agent is also who gets a message.
	Starter Starter `json:"starter,omitzero"`
	Dir     string  `json:"dir"`
}

// AddSchedule asks the daemon to keep a schedule.
type AddSchedule struct {
	When When `json:"when"`
	Work Work `json:"work"`
	// Env is for shell commands. Only its PATH and HOME are stored.
	Env proc.Env `json:"env,omitempty"`
	// Key makes a retry safe: one key is one schedule.
	Key string `json:"key,omitempty"`
}

// Validate checks all but the times and a workflow's content.
func (a AddSchedule) Validate() error {
	w := a.Work
	switch {
	case w.Worktree && w.Kind != WorkDelegate:
		return Errorf(Invalid, "only a delegated task can have a worktree")
	case w.Kind == WorkWorkflow:
		return RunWorkflow{File: w.File, Dir: w.Dir, Key: a.Key}.Validate()
	case w.Kind != WorkMessage && w.Kind != WorkDelegate && w.Kind != WorkCommand:
		return Errorf(Invalid, "cannot schedule %q: use message, delegate, command or workflow", w.Kind)
	case w.Kind != WorkCommand && w.Starter.Agent == "":
		return Errorf(Invalid, "name the agent that the schedule is for")
	case w.Kind == WorkCommand && (w.Text == "" || len(w.Text) > MaxScriptBytes || unsendable(w.Text)):
		return Errorf(Invalid, "the command must be 1 byte to %d KiB of valid UTF-8", MaxScriptBytes>>10)
	}
	if err := (Send{Text: w.Text}).Validate(); err != nil {
		return err
	}
	return validatePlace(w.Dir, a.Key)
}

// Schedule is a stored schedule, in brief.
type Schedule struct {
	ID      ScheduleID `json:"id"`
	When    When       `json:"when"`
	Kind    WorkKind   `json:"kind"`
	Starter Starter    `json:"starter,omitzero"`
	Preview string     `json:"preview"`
	// Next is missing once there is no further slot.
	Next time.Time `json:"next,omitzero"`
	// Skipped counts the times that a slot came while a run was still going.
	Skipped int           `json:"skipped"`
	Last    *ScheduledRun `json:"last,omitempty"`
}

// ScheduledRun is what one slot started.
type ScheduledRun struct {
	Slot   time.Time `json:"slot"`
	State  RunState  `json:"state"`
	Reason string    `json:"reason,omitempty"`
	// Work is the id of the message, task or workflow.
	Work      string    `json:"work,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

func schedulePath(id ScheduleID, tail string) string {
	return "/schedules/" + url.PathEscape(string(id)) + tail
}

// AddSchedule stores a schedule, and returns once it is on disk.
func (c Client) AddSchedule(ctx context.Context, add AddSchedule) (Schedule, error) {
	if err := add.Validate(); err != nil {
		return Schedule{}, err
	}
	return Call[Schedule](ctx, c.Socket, http.MethodPost, "/schedules", add)
}

// Schedules lists the schedules, oldest first.
func (c Client) Schedules(ctx context.Context) ([]Schedule, error) {
	return Call[[]Schedule](ctx, c.Socket, http.MethodGet, "/schedules", None{})
}

// ScheduledRuns lists the latest limit runs of a schedule, newest first.
func (c Client) ScheduledRuns(ctx context.Context, id ScheduleID, limit int) ([]ScheduledRun, error) {
	return Call[[]ScheduledRun](ctx, c.Socket, http.MethodGet, schedulePath(id, "/runs?limit="+strconv.Itoa(limit)), None{})
}

// RemoveSchedule forgets a schedule, and returns it as it was. A run that has
// begun goes on. A repeat finds no such schedule.
func (c Client) RemoveSchedule(ctx context.Context, id ScheduleID) (Schedule, error) {
	return Call[Schedule](ctx, c.Socket, http.MethodDelete, schedulePath(id, ""), None{})
}
