package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/claude"
	"rouse/watcher/internal/kinds/codex"
	"rouse/watcher/internal/kinds/generic"
	"rouse/watcher/internal/manual"
	"rouse/watcher/internal/record"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print a shell's completion script", ArgsUsage: "bash|zsh|fish",
		Description: "It completes commands, options and the names of agents. `make install` and the packages put it in place. " +
			"To load it yourself:\n\n  source <(rouse completion bash)\n  source <(rouse completion zsh)\n  rouse completion fish | source",
		Action: func(c *cli.Context) error {
			args, err := words(c, 1, 1)
			if err != nil {
				return err
			}
			script := manual.Script(strings.ToLower(args[0]))
			if script == nil {
				return usage(c, "there is no script for %q: give bash, zsh or fish", args[0])
			}
			_, err = c.App.Writer.Write(script)
			return err
		},
	}
}

// completeCommand is what those scripts run.
func completeCommand() *cli.Command {
	return &cli.Command{
		Name: "complete", Hidden: true, ArgsUsage: "-- WORD...",
		Action: action(func(_ context.Context, c call) error {
			_, typed := split(c.Context)
			for _, line := range rootPage().Complete(typed, c.values) {
				c.printf("%s\n", line)
			}
			return nil
		}),
	}
}

// values asks no process, so that a Tab never waits.
func (c call) values(placeholder string) []string {
	switch placeholder {
	case "NAME", "PARENT":
		names, _ := record.Names(c.Home)
		return client.Texts(names)
	case "KIND":
		return client.Texts([]kinds.Name{claude.Name, codex.Name, generic.Name})
	case "STATE":
		return client.Texts([]api.State{api.Received, api.Answered})
	}
	return nil
}
