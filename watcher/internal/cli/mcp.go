package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"rouse/watcher/internal/mcptools"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Usage: "serve rouse's MCP tools on standard input and output",
		Description: "They are delegate, send, task_status and workflow_run. Each agent that rouse starts has them already.",
		Action: action(func(ctx context.Context, c call) error {
			return mcptools.Serve(ctx, c.Client)
		}),
	}
}
