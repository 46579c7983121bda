package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "serve rouse's MCP tools on standard input and output",
		Description: "They are delegate, send, task_status and workflow_run. Each agent that rouse starts has them already.",
		Action: action(func(ctx context.Context, c call) error {
			if _, err := words(c.Context, 0, 0); err != nil {
				return err
			}
			return c.mcpServer().Run(ctx, &mcp.StdioTransport{})
		}),
	}
}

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

func (c call) mcpServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "rouse", Version: home.Version}, nil)
	addTool(server, "delegate", "Give a task to a child agent, which runs beside you in the same directory with your permissions, and survives restarts. "+
		"Its final answer comes to you as a later message, once: end your turn instead of polling.", c.delegateTool)
	addTool(server, "send", "Queue a message for another agent that rouse supervises. Its answer does not come back to you.", c.sendTool)
	addTool(server, "task_status", "Say how a task stands, with its result if it has ended.", c.statusTool)
	addTool(server, "workflow_run", "Run a graph of shell and agent steps that survives restarts. Its result comes to you as a later message. "+workflowExample, c.workflowTool)
	return server
}

// addTool adds a tool that answers in plain text.
func addTool[In any](server *mcp.Server, name, description string, run func(context.Context, In) (string, error)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description}, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		text, err := run(ctx, in)
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
}

func (c call) delegateTool(ctx context.Context, in delegateInput) (string, error) {
	parent, err := c.parent()
	if err != nil {
		return "", err
	}
	reply, err := c.delegate(ctx, api.Delegate{Parent: parent, Prompt: in.Prompt, Worktree: in.Worktree, Key: newKey()})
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

func (c call) sendTool(ctx context.Context, in sendInput) (string, error) {
	request := api.Send{Text: in.Text, Key: cmp.Or(in.Key, newKey())}
	if err := errors.Join(in.To.Validate(), request.Validate()); err != nil {
		return "", err
	}
	if from := c.caller(); from != "" {
		request.Text = fmt.Sprintf("This is from the agent %s, not from the user:\n%s", from, in.Text)
	}
	receipt, err := retry(ctx, c, writePatience, func() (api.Receipt, error) { return c.daemon.Send(ctx, in.To, request) })
	return fmt.Sprintf("Stored as message %s, behind %d.", receipt.ID, receipt.Ahead), err
}

func (c call) statusTool(ctx context.Context, in statusInput) (string, error) {
	read, patience := c.daemon.Task, readPatience
	if in.Wait {
		read, patience = c.daemon.WaitTask, math.MaxInt64
	}
	task, err := retry(ctx, c, patience, func() (api.Task, error) { return read(ctx, in.ID) })
	if api.KindOf(err) == api.NotFound {
		if w, err := c.daemon.Workflow(ctx, api.WorkflowID(in.ID)); err == nil {
			return c.workflowStatus(ctx, w), nil
		}
	}
	if err != nil {
		return "", err
	}
	if task.State.Open() {
		return fmt.Sprintf("Task %s is %s.", task.ID, task.State), nil
	}
	c.notePrinted(ctx, task)
	return api.ChildOutput(string(task.ID), task.Title(), cmp.Or(string(task.Output), task.Reason)), nil
}

func (c call) workflowTool(ctx context.Context, in workflowInput) (_ string, err error) {
	request := api.RunWorkflow{File: api.WorkflowFile{Path: "yaml", Content: []byte(in.YAML)}, Env: laterEnv(), Key: newKey()}
	switch {
	case (in.File == "") == (in.YAML == ""), in.File == "-":
		return "", errors.New("give either the path of a file, or yaml")
	case in.File != "":
		request.File, err = c.workflowFile(in.File)
	}
	if err == nil {
		request.Starter, err = c.starter()
	}
	if err == nil {
		request.Dir, err = os.Getwd()
	}
	if err != nil {
		return "", err
	}
	// A turn that is continued after a crash may ask again.
	if r, _, err := c.report(ctx, request.Starter.Agent); err == nil && r.Turn != nil {
		request.Key = fmt.Sprintf("%s/%x", r.Turn.ID, sha256.Sum256(request.File.Content))
	}
	w, err := retry(ctx, c, writePatience, func() (api.Workflow, error) { return c.daemon.RunWorkflow(ctx, request) })
	return fmt.Sprintf("Workflow %[1]s is %[2]s. Its result comes as a message. The same file runs once in a turn; `rouse workflow retry %[1]s` repeats what failed.", w.ID, w.State), err
}

func (c call) workflowStatus(ctx context.Context, w api.Workflow) string {
	title := fmt.Sprintf("Workflow %s: %s, with %d of %d steps done.", w.ID, w.State, w.Succeeded, w.Total)
	if w.EndedAt.IsZero() {
		return title
	}
	if w.Starter.Notify && w.Starter.Agent == c.caller() {
		c.printedToCaller(ctx, string(w.ID))
	}
	return api.ChildOutput(string(w.ID), title, w.Result)
}
