// Package mcptools gives an agent its tools: to delegate, to send, and to run workflows.
package mcptools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/client"
)

type delegateInput struct {
	Prompt   string `json:"prompt" jsonschema:"the whole task; the child sees nothing of your conversation"`
	Worktree bool   `json:"worktree,omitempty" jsonschema:"work in a git worktree of the last commit, on a branch of its own"`
	Wait     bool   `json:"wait,omitempty" jsonschema:"return the result itself, once there is one"`
}

type sendInput struct {
	To   api.AgentName `json:"to" jsonschema:"the agent's name"`
	Text string        `json:"text" jsonschema:"the message"`
	Key  string        `json:"key,omitempty" jsonschema:"sending again with the same key gives the same message, not a second one"`
}

type statusInput struct {
	ID   api.TaskID `json:"id" jsonschema:"the id of a task or a workflow"`
	Wait bool       `json:"wait,omitempty" jsonschema:"for a task, first wait until it has ended"`
}

type workflowInput struct {
	File string `json:"file,omitempty" jsonschema:"the path of a workflow file"`
	YAML string `json:"yaml,omitempty" jsonschema:"the workflow itself, in place of a file"`
}

// tools are made on behalf of the agent in whose pane they run.
type tools struct{ client.Client }

// Serve answers on standard input and output, until that ends.
func Serve(ctx context.Context, to client.Client) error {
	c := tools{to}
	server := mcp.NewServer(&mcp.Implementation{Name: "rouse", Version: home.Version}, nil)
	addTool(server, "delegate", "Give a task to a child agent, which runs beside you in the same directory with your permissions, and survives restarts. "+
		"Its final answer comes to you as a later message, once: end your turn instead of polling.", c.delegateTool)
	addTool(server, "send", "Queue a message for another agent that rouse supervises. Its answer does not come back to you.", c.sendTool)
	addTool(server, "task_status", "Say how a task stands, with its result if it has ended.", c.statusTool)
	addTool(server, "workflow_run", "Run a graph of shell and agent steps that survives restarts. Its result comes to you as a later message. "+client.WorkflowExample, c.workflowTool)
	return server.Run(ctx, &mcp.StdioTransport{})
}

// addTool adds a tool that answers in plain text.
func addTool[In any](server *mcp.Server, name, description string, run func(context.Context, In) (string, error)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description}, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		text, err := run(ctx, in)
		if unsure, is := errors.AsType[client.UnsureError](err); is {
			// Only send takes a key.
			advice := "if it is, its result comes as a message, so end your turn before you ask again"
			if name == "send" {
				advice = fmt.Sprintf("sending it again with the key %q cannot double it", unsure.Key)
			}
			err = fmt.Errorf("%w\nthe %s is not known to be stored; %s", unsure.Cause, unsure.Noun, advice)
		}
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
}

func (c tools) delegateTool(ctx context.Context, in delegateInput) (string, error) {
	parent, err := c.Parent("")
	if err != nil {
		return "", err
	}
	reply, err := c.Delegate(ctx, api.Delegate{Parent: parent, Prompt: in.Prompt, Worktree: in.Worktree, Key: client.NewKey()})
	switch {
	case err != nil:
		return "", err
	case in.Wait:
		return c.statusTool(ctx, statusInput{ID: reply.Task.ID, Wait: true})
	case reply.Existing:
		return fmt.Sprintf("You had delegated this already, as task %s. It was not started again. Its result comes as a message, if you have not had it.", reply.Task.ID), nil
	}
	return fmt.Sprintf("Delegated as task %s. Its result will come as a message.", reply.Task.ID), nil
}

func (c tools) sendTool(ctx context.Context, in sendInput) (string, error) {
	request := api.Send{Text: in.Text, Key: cmp.Or(in.Key, client.NewKey())}
	if err := errors.Join(in.To.Validate(), request.Validate()); err != nil {
		return "", err
	}
	if from := c.Caller(); from != "" {
		request.Text = fmt.Sprintf("This is from the agent %s, not from the user:\n%s", from, in.Text)
	}
	receipt, err := client.Submit(ctx, c.Client, "message", request.Key, func() (api.Receipt, error) { return c.Daemon.Send(ctx, in.To, request) })
	return fmt.Sprintf("Stored as message %s, behind %d.", receipt.ID, receipt.Ahead), err
}

func (c tools) statusTool(ctx context.Context, in statusInput) (string, error) {
	read, retry := c.Daemon.Task, client.Read[api.Task]
	if in.Wait {
		read, retry = c.Daemon.WaitTask, client.Await[api.Task]
	}
	task, err := retry(ctx, c.Client, func() (api.Task, error) { return read(ctx, in.ID) })
	if api.KindOf(err) == api.NotFound {
		if w, err := c.Daemon.Workflow(ctx, api.WorkflowID(in.ID)); err == nil {
			return c.workflowStatus(ctx, w), nil
		}
	}
	if err != nil {
		return "", err
	}
	if task.State.Open() {
		return fmt.Sprintf("Task %s is %s.", task.ID, task.State), nil
	}
	c.NotePrinted(ctx, task)
	return api.ChildOutput(string(task.ID), task.Title(), cmp.Or(string(task.Output), task.Reason)), nil
}

func (c tools) workflowTool(ctx context.Context, in workflowInput) (_ string, err error) {
	request := api.RunWorkflow{File: api.WorkflowFile{Path: "yaml", Content: []byte(in.YAML)}, Env: client.LaterEnv(), Key: client.NewKey()}
	switch {
	case (in.File == "") == (in.YAML == ""), in.File == "-":
		return "", errors.New("give either the path of a file, or yaml")
	case in.File != "":
		request.File, err = client.WorkflowFile(in.File, nil)
	}
	if err == nil {
		request.Starter, err = c.Starter("")
	}
	if err == nil {
		request.Dir, err = os.Getwd()
	}
	if err != nil {
		return "", err
	}
	// A turn that is continued after a crash may ask again.
	if r, err := c.Report(ctx, request.Starter.Agent); err == nil && r.Turn != nil {
		request.Key = fmt.Sprintf("%s/%x", r.Turn.ID, sha256.Sum256(request.File.Content))
	}
	w, err := client.Submit(ctx, c.Client, "workflow", request.Key, func() (api.Workflow, error) { return c.Daemon.RunWorkflow(ctx, request) })
	return fmt.Sprintf("Workflow %[1]s is %[2]s. Its result comes as a message. The same file runs once in a turn; `rouse workflow retry %[1]s` repeats what failed.", w.ID, w.State), err
}

func (c tools) workflowStatus(ctx context.Context, w api.Workflow) string {
	title := fmt.Sprintf("Workflow %s: %s, with %d of %d steps done.", w.ID, w.State, w.Succeeded, w.Total)
	if w.EndedAt.IsZero() {
		return title
	}
	c.NoteShown(ctx, w)
	return api.ChildOutput(string(w.ID), title, w.Result)
}
