package api

import (
	"context"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"time"

	"rouse/daemon/proc"
)

// Limits on workflows.
const (
	MaxSteps         = 1000
	MaxWorkflowBytes = 4 << 20
	// MaxScriptBytes is within what Linux passes as one argument or variable.
	MaxScriptBytes = 120 << 10
)

// WorkflowID has the form of a MessageID.
type WorkflowID string

// StepName names a step within its workflow.
type StepName string

// RunState is where a workflow, one of its steps, or a scheduled run stands.
type RunState string

// Only a step can be pending or skipped.
const (
	RunPending     RunState = "pending"
	RunRunning     RunState = "running"
	RunSucceeded   RunState = "succeeded"
	RunFailed      RunState = "failed"
	RunInterrupted RunState = "interrupted"
	RunCancelled   RunState = "cancelled"
	RunSkipped     RunState = "skipped"
)

// Open reports whether the work has yet to end.
func (s RunState) Open() bool { return s == RunPending || s == RunRunning }

// Starter is in whose name unattended work runs.
type Starter struct {
	// Agent is the parent of any child that the work starts.
	Agent AgentName `json:"agent,omitempty"`
	// Dir is that agent's directory, which a child's worktree is made from.
	Dir string `json:"dir,omitempty"`
	// Notify makes the outcome a result that is owed to Agent.
	Notify bool `json:"notify,omitempty"`
}

// WorkflowFile is a workflow as its author saved it.
type WorkflowFile struct {
	// Path only names the file. The daemon never opens it.
	Path    string `json:"path"`
	Content []byte `json:"content"`
}

// RunWorkflow asks the daemon to start a workflow.
type RunWorkflow struct {
	File    WorkflowFile `json:"file"`
	Starter Starter      `json:"starter,omitzero"`
	// Dir is where the steps run.
	Dir string `json:"dir"`
	// Env is for the shell steps. Only its PATH and HOME are stored.
	Env proc.Env `json:"env,omitempty"`
	// Key makes a retry safe: one key is one workflow.
	Key string `json:"key,omitempty"`
}

// Validate checks all but the file's content.
func (r RunWorkflow) Validate() error {
	if len(r.File.Content) > MaxWorkflowBytes {
		return Errorf(TooLarge, "%s is over the limit of %d MiB", r.File.Path, MaxWorkflowBytes>>20)
	}
	return validatePlace(r.Dir, r.Key)
}

func validatePlace(dir, key string) error {
	if !filepath.IsAbs(dir) || unsendable(dir) {
		return Errorf(Invalid, "the directory %q must be an absolute path in valid UTF-8", dir)
	}
	return validateKey(key)
}

// RetryWorkflow asks for the steps that did not succeed to run again.
type RetryWorkflow struct {
	Env proc.Env `json:"env,omitempty"`
	// Key makes the request safe to repeat.
	Key string `json:"key,omitempty"`
}

// Workflow is one run of a workflow file.
type Workflow struct {
	ID      WorkflowID `json:"id"`
	Name    string     `json:"name"`
	State   RunState   `json:"state"`
	Reason  string     `json:"reason,omitempty"`
	Dir     string     `json:"dir"`
	Starter Starter    `json:"starter,omitzero"`
	// Total counts its steps, and Succeeded those that have.
	Total     int `json:"total"`
	Succeeded int `json:"succeeded"`
	// Version rises with each change to a step.
	Version int64 `json:"version"`
	// Result is what went wrong, and the outputs of the steps that no other
	// needs. It is there once the workflow has ended, but not in a listing.
	Result string `json:"result,omitempty"`
	// Steps are in the order of the file. A listing leaves them out.
	Steps     []Step    `json:"steps,omitempty"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// Step is one step of a Workflow.
type Step struct {
	Name   StepName `json:"name"`
	State  RunState `json:"state"`
	Reason string   `json:"reason,omitempty"`
	// Task is that of the last attempt, and Attempts counts them.
	Task     TaskID `json:"task,omitempty"`
	Attempts int    `json:"attempts"`
	// Version is the workflow's as of this step's last change.
	Version int64 `json:"version"`
	// Log is the last lines that a failed command printed.
	Log string `json:"log,omitempty"`
	// Output is standard output, or the agent's answer, after Dropped bytes. It
	// is only there when one step is read.
	Output    []byte    `json:"output,omitempty"`
	Dropped   int64     `json:"dropped,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

func workflowPath(id WorkflowID, tail string) string {
	return "/workflows/" + url.PathEscape(string(id)) + tail
}

// RunWorkflow starts a workflow, and returns once it is on disk.
func (c Client) RunWorkflow(ctx context.Context, run RunWorkflow) (Workflow, error) {
	if err := run.Validate(); err != nil {
		return Workflow{}, err
	}
	return Call[Workflow](ctx, c.Socket, http.MethodPost, "/workflows", run)
}

// Workflows lists the latest limit workflows, newest first.
func (c Client) Workflows(ctx context.Context, limit int) ([]Workflow, error) {
	return Call[[]Workflow](ctx, c.Socket, http.MethodGet, "/workflows?limit="+strconv.Itoa(limit), None{})
}

// Workflow reads a workflow as it stands.
func (c Client) Workflow(ctx context.Context, id WorkflowID) (Workflow, error) {
	return Call[Workflow](ctx, c.Socket, http.MethodGet, workflowPath(id, ""), None{})
}

// WorkflowChanges waits until a workflow is past a version or has ended. The
// reply has only the steps that changed since.
func (c Client) WorkflowChanges(ctx context.Context, id WorkflowID, after int64) (Workflow, error) {
	return Call[Workflow](ctx, c.Socket, http.MethodGet, workflowPath(id, "/changes?after="+strconv.FormatInt(after, 10)), None{})
}

// WaitWorkflow reads a workflow once it has ended.
func (c Client) WaitWorkflow(ctx context.Context, id WorkflowID) (Workflow, error) {
	return Call[Workflow](ctx, c.Socket, http.MethodGet, workflowPath(id, "/result"), None{})
}

// Step reads one step, with its output.
func (c Client) Step(ctx context.Context, id WorkflowID, name StepName) (Step, error) {
	return Call[Step](ctx, c.Socket, http.MethodGet, workflowPath(id, "/steps/"+url.PathEscape(string(name))), None{})
}

// CancelWorkflow stops a workflow, and returns it once its steps have ended.
func (c Client) CancelWorkflow(ctx context.Context, id WorkflowID) (Workflow, error) {
	return Call[Workflow](ctx, c.Socket, http.MethodPost, workflowPath(id, "/cancel"), None{})
}

// RetryWorkflow starts a workflow that ended short of success again.
func (c Client) RetryWorkflow(ctx context.Context, id WorkflowID, retry RetryWorkflow) (Workflow, error) {
	return Call[Workflow](ctx, c.Socket, http.MethodPost, workflowPath(id, "/retry"), retry)
}
