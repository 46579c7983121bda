package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "serve delegate, send, task_status and workflow_run as MCP tools, on standard input and output",
		Description: "Each agent that rouse starts has this already.",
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
	ID   api.TaskID `json:"id" jsonschema:"the task's id"`
	Wait bool       `json:"wait,omitempty" jsonschema:"first wait until it has ended"`
}

func (c call) mcpServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "rouse", Version: home.Version}, nil)
	addTool(server, "delegate", "Give a task to a child agent, which runs beside you in the same directory with your permissions, and survives restarts. "+
		"Its final answer comes to you as a later message, once: end your turn instead of polling.", c.delegateTool)
	addTool(server, "send", "Queue a message for another agent that rouse supervises. Its answer does not come back to you.", c.sendTool)
	addTool(server, "task_status", "Say how a task stands, with its result if it has ended.", c.statusTool)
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
	if err != nil {
		return "", err
	}
	if task.State.Open() {
		return fmt.Sprintf("Task %s is %s.", task.ID, task.State), nil
	}
	c.notePrinted(ctx, task)
	return api.ChildOutput(string(task.ID), task.Title(), cmp.Or(string(task.Output), task.Reason)), nil
}
