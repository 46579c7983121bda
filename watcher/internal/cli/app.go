// Package cli is rouse's command line. Each command has a file of its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"rouse/daemon/home"
)

// The exit codes.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitTimedOut = 124
	// exitIncurable tells a supervisor that a restart would not help.
	exitIncurable = 78
)

func commands() []*cli.Command {
	return []*cli.Command{
		upCommand(),
		downCommand(),
		attachCommand(),
		sendCommand(),
		queueCommand(),
		showCommand(),
		cancelCommand(),
		interruptCommand(),
		delegateCommand(),
		taskCommand(),
		sandboxCommand(),
		workflowCommand(),
		scheduleCommand(),
		statusCommand(),
		whyCommand(),
		logCommand(),
		eventsCommand(),
		metricsCommand(),
		verdictCommand(),
		pluginCommand(),
		restartCommand(),
		backupCommand(),
		pruneCommand(),
		alertCommand(),
		configCommand(),
		mcpCommand(),
		watchCommand(),
		serveCommand(),
		serviceCommand(),
		launchCommand(),
	}
}

// Run runs a command line, and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	app := &cli.App{
		Name: "rouse", Usage: "keep coding agents working unattended", Version: home.Version,
		Description: "With no NAME, a command means the only agent, or else the one whose directory holds the current one.",
		Reader:      stdin, Writer: stdout, ErrWriter: stderr,
		Commands:       commands(),
		ExitErrHandler: func(*cli.Context, error) {},
		OnUsageError:   onUsageError,
		Action:         chooseCommand,
	}
	finish(app.Commands)
	err := app.Run(hoistFlags(app.Commands, args))
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		_, _ = fmt.Fprintln(stderr, "rouse:", printable(err.Error()))
	}
	if coded, found := errors.AsType[exitError](err); found {
		return coded.code
	}
	if len(args) > 1 && app.Command("help").HasName(args[1]) {
		return exitUsage
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return exitTimedOut
	}
	return exitFailed
}

// finish gives every command the same handling of wrong use.
func finish(commands []*cli.Command) {
	for _, command := range commands {
		// Or `rouse send help` would print help.
		command.OnUsageError, command.HideHelpCommand = onUsageError, true
		if finish(command.Subcommands); command.Action == nil {
			command.Action = chooseCommand
		}
	}
}

func chooseCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return errors.Join(cli.ShowSubcommandHelp(c), exitError{code: exitUsage, error: errors.New("")})
	}
	return usage(c, "there is no command %q", c.Args().First())
}

func onUsageError(c *cli.Context, err error, _ bool) error { return usage(c, "%v", err) }

// exitError is an error with an exit code other than exitFailed.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func usage(c *cli.Context, format string, args ...any) error {
	return exitError{code: exitUsage, error: fmt.Errorf("%s (see `%s --help`)", fmt.Sprintf(format, args...), c.Command.HelpName)}
}
