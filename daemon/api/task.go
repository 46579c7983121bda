package api

import (
	"context"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Limits on shell tasks.
const (
	MaxRunningTasks = 256
	// MaxTaskOutput is how much of the end of a task's output is kept.
	MaxTaskOutput = 1 << 20
)

// TaskID has the form of a MessageID.
type TaskID string

// TaskState is where a task stands.
type TaskState string

// A task is queued or running until it ends in one of the other states.
const (
	// TaskQueued is an agent task whose parent has its fill of children.
	TaskQueued      TaskState = "queued"
	TaskRunning     TaskState = "running"
	TaskSucceeded   TaskState = "succeeded"
	TaskFailed      TaskState = "failed"
	TaskInterrupted TaskState = "interrupted"
	TaskCancelled   TaskState = "cancelled"
)

// Open reports whether the task has yet to end.
func (s TaskState) Open() bool { return s == TaskQueued || s == TaskRunning }

// RunTask asks the daemon to run a command.
type RunTask struct {
	// Command is a program, found on the PATH in Env, and its arguments.
	Command []string `json:"command"`
	Dir     string   `json:"dir"`
	// Env holds NAME=VALUE pairs. It is never stored.
	Env []string `json:"env,omitempty"`
	// Key makes a retry safe: one key is one task.
	Key string `json:"key,omitempty"`
}

// Validate refuses a task that cannot be run as it was written.
func (r RunTask) Validate() error {
	switch odd := slices.IndexFunc(r.Env, unsendable); {
	case len(r.Command) == 0 || r.Command[0] == "":
		return Errorf(Invalid, "the command is empty")
	case slices.ContainsFunc(r.Command, unsendable):
		return Errorf(Invalid, "the command must be valid UTF-8 with no NUL")
	case !filepath.IsAbs(r.Dir) || unsendable(r.Dir):
		return Errorf(Invalid, "the directory %q must be an absolute path in valid UTF-8", r.Dir)
	case odd >= 0:
		name, _, _ := strings.Cut(r.Env[odd], "=")
		return Errorf(Invalid, "the environment variable %q must be valid UTF-8 with no NUL: unset it", name)
	}
	return validateKey(r.Key)
}

func unsendable(s string) bool { return !utf8.ValidString(s) || strings.ContainsRune(s, 0) }

// Task is a command that the daemon runs or a prompt for a child agent, and
// what became of it.
type Task struct {
	ID      TaskID    `json:"id"`
	State   TaskState `json:"state"`
	Command []string  `json:"command,omitempty"`
	Dir     string    `json:"dir,omitempty"`
	// Agent is set for an agent task, whose Output is the child's final answer.
	Agent *AgentTask `json:"agent,omitempty"`
	// ExitStatus is 128 plus the signal for a command that was killed. It is
	// missing while the task runs, and if the daemon did not see its end.
	ExitStatus *int   `json:"exitStatus,omitempty"`
	Reason     string `json:"reason,omitempty"`
	// Output is the end of standard output and error. A listing leaves it out.
	Output []byte `json:"output,omitempty"`
	// Dropped counts the bytes that came before Output.
	Dropped   int64     `json:"dropped,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// AgentTask is what is particular to a task for a child agent.
type AgentTask struct {
	Parent AgentName `json:"parent"`
	Child  AgentName `json:"child"`
	// Prompt is cut short in a listing.
	Prompt string `json:"prompt"`
	// Background is set while the child's own background work keeps it open.
	Background bool `json:"background,omitempty"`
	// Result is empty when the parent is not to be told.
	Result  ResultState `json:"result,omitempty"`
	Sandbox *Sandbox    `json:"sandbox,omitempty"`
}

func taskPath(id TaskID, tail string) string { return "/tasks/" + url.PathEscape(string(id)) + tail }

// RunTask starts a task, and returns once it is on disk.
func (c Client) RunTask(ctx context.Context, run RunTask) (Task, error) {
	if err := run.Validate(); err != nil {
		return Task{}, err
	}
	return Call[Task](ctx, c.Socket, http.MethodPost, "/tasks", run)
}

// Tasks lists the latest limit tasks, newest first.
func (c Client) Tasks(ctx context.Context, limit int) ([]Task, error) {
	return Call[[]Task](ctx, c.Socket, http.MethodGet, "/tasks?limit="+strconv.Itoa(limit), None{})
}

// Task reads a task as it stands.
func (c Client) Task(ctx context.Context, id TaskID) (Task, error) {
	return Call[Task](ctx, c.Socket, http.MethodGet, taskPath(id, ""), None{})
}

// WaitTask reads a task once it has ended.
func (c Client) WaitTask(ctx context.Context, id TaskID) (Task, error) {
	return Call[Task](ctx, c.Socket, http.MethodGet, taskPath(id, "/result"), None{})
}

// CancelTask ends a task with its process group, and returns once it has ended.
func (c Client) CancelTask(ctx context.Context, id TaskID) (Task, error) {
	return Call[Task](ctx, c.Socket, http.MethodPost, taskPath(id, "/cancel"), None{})
}
