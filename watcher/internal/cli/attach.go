package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/urfave/cli/v2"

	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/tmux"
)

func attachCommand() *cli.Command {
	return &cli.Command{
		Name: "attach", Usage: "show an agent's pane in this terminal", ArgsUsage: "[NAME]",
		Description: "Leave it with tmux's detach key, Ctrl-b d by default. Nothing is pasted while you type.",
		Action: action(func(ctx context.Context, c call) error {
			name, err := c.agentArgument()
			if err != nil {
				return err
			}
			r, err := c.Report(ctx, name)
			if err != nil {
				return err
			}
			return c.attach(r.Report)
		}),
	}
}

// attach turns this process into a tmux client.
func (c call) attach(r supervise.Report) error {
	if r.Pane == "" {
		return fmt.Errorf("agent %[1]q is not running: see `rouse why %[1]s`", r.Name)
	}
	if err := tmux.Installed(); err != nil {
		return err
	}
	program, err := exec.LookPath("tmux")
	if err != nil {
		return err
	}
	return syscall.Exec(program, tmux.AttachArgs(r.Spec.Socket, r.Pane, os.Getenv), os.Environ())
}
