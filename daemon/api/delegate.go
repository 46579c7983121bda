package api

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
)

// Limits on delegation.
const (
	MaxDepth = 3
	// MaxOpenDelegations counts those that run and those that wait, per parent.
	MaxOpenDelegations = 1000
)

// ChildName is the name of the agent that works on a task.
func ChildName(id TaskID) AgentName { return AgentName("task-" + id) }

// Task returns the task that an agent is the child for, or "".
func (n AgentName) Task() TaskID {
	if id, ok := strings.CutPrefix(string(n), "task-"); ok && len(id) == 10 && strings.Trim(id, lowerAlphabet) == "" {
		return TaskID(id)
	}
	return ""
}

// Child is the daemon's word that an agent should exist as a child.
type Child struct {
	Parent AgentName `json:"parent"`
	// Dir is empty for the parent's own directory.
	Dir string `json:"dir,omitempty"`
	// Held is set while its sandbox is being checked. It must not be started.
	Held bool `json:"held,omitempty"`
}

// Delegate asks for a child agent to work on a prompt.
type Delegate struct {
	Parent AgentName `json:"parent"`
	Prompt string    `json:"prompt"`
	// Worktree gives the child a sandbox of the repository that holds Dir, which
	// is the parent's directory.
	Worktree bool   `json:"worktree,omitempty"`
	Dir      string `json:"dir,omitempty"`
	// Inside is set when the parent itself asks, in its open turn.
	Inside bool `json:"inside,omitempty"`
	// Key makes a retry safe: one key is one task.
	Key string `json:"key,omitempty"`
}

// Validate refuses a request that no child could be given.
func (d Delegate) Validate() error {
	if d.Worktree && !filepath.IsAbs(d.Dir) {
		return Errorf(Invalid, "a worktree needs the parent's directory, as an absolute path")
	}
	if err := d.Parent.Validate(); err != nil {
		return err
	}
	return Send{Text: d.Prompt, Key: d.Key}.Validate()
}

// Delegated is the reply to a Delegate.
type Delegated struct {
	Task Task `json:"task"`
	// Existing is set when the request had been made before.
	Existing bool `json:"existing,omitempty"`
}

// ResultState is how far a result has come on its way to the agent that is owed it.
type ResultState string

// The states of a result.
const (
	ResultExpected ResultState = "expected"
	ResultOwed     ResultState = "owed"
	// ResultLanded is in the agent's context, with no answer yet.
	ResultLanded   ResultState = "landed-unanswered"
	ResultAnswered ResultState = "answered"
	ResultDropped  ResultState = "dropped"
)

// Printed says that an agent's own tool call has shown it a result.
type Printed struct {
	// Source is the id of a task or a workflow.
	Source string `json:"source"`
}

// Recovered is a delegation that was under way when its turn broke.
type Recovered struct {
	Task    TaskID `json:"task"`
	Preview string `json:"preview"`
}

// Sandbox is a git worktree that belongs to a task.
type Sandbox struct {
	Task   TaskID `json:"task"`
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// InUse is set while its task is open.
	InUse   bool   `json:"inUse"`
	Problem string `json:"problem,omitempty"`
}

// RemoveSandbox asks for a sandbox and its branch to be deleted.
type RemoveSandbox struct {
	// Force also deletes work that is uncommitted or unmerged.
	Force bool `json:"force,omitempty"`
}

// Delegate stores a task for a child agent.
func (c Client) Delegate(ctx context.Context, d Delegate) (Delegated, error) {
	if err := d.Validate(); err != nil {
		return Delegated{}, err
	}
	return Call[Delegated](ctx, c.Socket, http.MethodPost, "/delegations", d)
}

// Printed keeps a result that an agent has just been shown from being pasted too.
func (c Client) Printed(ctx context.Context, name AgentName, source string) error {
	_, err := Call[None](ctx, c.Socket, http.MethodPost, agentPath(name, "/printed"), Printed{Source: source})
	return err
}

// Sandboxes lists the sandboxes that have not been removed, oldest first.
func (c Client) Sandboxes(ctx context.Context) ([]Sandbox, error) {
	return Call[[]Sandbox](ctx, c.Socket, http.MethodGet, "/sandboxes", None{})
}

// RemoveSandbox deletes the sandbox of a task that has ended.
func (c Client) RemoveSandbox(ctx context.Context, id TaskID, force bool) error {
	_, err := Call[None](ctx, c.Socket, http.MethodPost, taskPath(id, "/sandbox/remove"), RemoveSandbox{Force: force})
	return err
}

// DelegateTool is the name by which an agent's hooks know the MCP tool.
const DelegateTool = "mcp__rouse__delegate"
