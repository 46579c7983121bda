package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds/claude"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/tmux"
)

func adoptCommand() *cli.Command {
	return &cli.Command{
		Name: "adopt", Usage: "supervise a Claude Code that is already running in a tmux pane", ArgsUsage: "PANE [NAME] [-- AGENT ARGS]",
		Description: "PANE is an id such as %3, or SESSION:WINDOW.PANE. Nothing is restarted.\n" +
			"If the process dies, its session is resumed in a window of rouse's own, with its arguments or else AGENT ARGS.",
		Flags:  []cli.Flag{timeoutFlag()},
		Action: action(adopt),
	}
}

func adopt(ctx context.Context, c call) error {
	given, agentArgs := split(c.Context)
	if len(given) == 0 || len(given) > 2 || !strings.HasPrefix(given[0], "%") && !strings.Contains(given[0], ":") {
		return usage(c.Context, "name a pane, as %%3 or SESSION:WINDOW.PANE, and at most one agent; `tmux list-panes -a` lists the panes")
	}
	name, err := c.agentName(append(given, string(api.DefaultAgent))[1])
	if err != nil {
		return err
	}
	request, err := adoption(ctx, given[0], agentArgs)
	if err != nil {
		return fmt.Errorf("cannot adopt pane %s: %w", given[0], err)
	}
	if err := c.Home.Create(); err != nil {
		return err
	}
	_, err = c.bringUp(ctx, name, request, false)
	return err
}

// adoption describes the Claude Code in a pane, as `rouse up` would have.
func adoption(ctx context.Context, target string, args []string) (supervise.Up, error) {
	socket := tmux.DefaultSocket(os.Getenv)
	pane, taken, err := tmux.NewServer(socket, "", "", tmux.Events{}).Describe(ctx, target)
	if err != nil {
		return supervise.Up{}, err
	}
	running, how, found := claudeUnder(pane.PID)
	switch {
	case taken:
		return supervise.Up{}, errors.New("it is supervised already: see `rouse status`")
	case !found:
		return supervise.Up{}, errors.New("no Claude Code is running in it, or one is still at its first dialogs")
	}
	program, own := whatWasRun(how)
	if args == nil {
		if args, err = claude.Lasting(own); err != nil {
			return supervise.Up{}, fmt.Errorf("%w: give the arguments for a resume after --", err)
		}
	}
	spec := record.Spec{
		Dir: cmp.Or(running.Dir, how.Dir), Kind: claude.Name, Program: program, Args: args,
		Socket: socket, Kept: keptOf(how.Env, claude.Kind{}),
	}
	return supervise.Up{Spec: spec, Env: how.Env, Session: running.Session, Adopt: &supervise.Adoption{
		Process: running.Process, Pane: pane.ID, PanePID: pane.PID, Busy: running.Status != "idle",
	}}, nil
}

// claudeUnder returns the outermost Claude Code that a pane's keys go to.
func claudeUnder(pid int) (claude.Running, proc.Invocation, bool) {
	family, _ := proc.Family(pid)
	for _, p := range family {
		how, err := p.Invocation()
		if err != nil || len(how.Argv) == 0 || p.Session != family[0].Session || !p.Foreground() {
			continue
		}
		if running, alive := claude.RunningAt(claude.Kind{}.Locate(how.Env, how.Dir, "", p.PID).Status); alive && running.Process == p.ID {
			return running, how, true
		}
	}
	return claude.Running{}, proc.Invocation{}, false
}

// whatWasRun returns what was run, and its arguments. The name that the shell
// found outlasts an update, which the executable behind it does not.
func whatWasRun(how proc.Invocation) (string, []string) {
	argv := how.Argv
	if filepath.Base(argv[0]) == "node" && len(argv) > 1 {
		argv = argv[1:]
	}
	dirs := []string{""}
	if !strings.Contains(argv[0], "/") {
		dirs = filepath.SplitList(how.Env.Get("PATH"))
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, argv[0])
		if !filepath.IsAbs(path) {
			path = filepath.Join(how.Dir, path)
		}
		if found, err := findProgram(path, "", ""); err == nil {
			return found, argv[1:]
		}
	}
	return how.Executable, argv[1:]
}
