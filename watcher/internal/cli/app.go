// Package cli is rouse's command line. Each command has a file of its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/urfave/cli/v2"

	"rouse/daemon/home"
	"rouse/daemon/service"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/keeper"
)

// The exit codes.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitTimedOut = 124
)

func commands() []*cli.Command {
	return []*cli.Command{
		upCommand(),
		adoptCommand(),
		downCommand(),
		suspendCommand(),
		resumeCommand(),
		respawnCommand(),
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
		topCommand(),
		reportCommand(),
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
		answerCommand(),
		configCommand(),
		doctorCommand(),
		mcpCommand(),
		watchCommand(),
		serveCommand(),
		serviceCommand(),
		completionCommand(),
		completeCommand(),
		manualCommand(),
		launchCommand(),
	}
}

// Run runs a command line, and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	app := &cli.App{
		Name: "rouse", Version: home.Version,
		Reader: stdin, Writer: stdout, ErrWriter: stderr,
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
		say(stderr, "rouse: "+err.Error())
	}
	if coded, found := errors.AsType[exitError](err); found {
		return coded.code
	}
	if errors.Is(err, keeper.ErrIncurable) {
		return service.ExitIncurable
	}
	if errors.Is(err, client.ErrAmbiguous) || len(args) > 1 && app.Command("help").HasName(args[1]) {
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
	typed := c.Args().First()
	for _, command := range c.Command.VisibleCommands() {
		if len(typed) < 2*len(command.Name) && levenshtein.ComputeDistance(strings.ToLower(typed), command.Name) <= min(2, len(command.Name)/2) {
			return usage(c, "there is no command %q; did you mean %s?", typed, command.Name)
		}
	}
	return usage(c, "there is no command %q", typed)
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	// The parser drops one dash of a long option.
	for prefix, format := range map[string]string{"flag provided but not defined: -": "there is no option %s", "flag needs an argument: -": "%s needs a value"} {
		if name, found := strings.CutPrefix(err.Error(), prefix); found {
			return usage(c, format, strings.Repeat("-", min(len(name), 2))+name)
		}
	}
	return usage(c, "%v", err)
}

// exitError is an error with an exit code other than exitFailed.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func usage(c *cli.Context, format string, args ...any) error {
	return exitError{code: exitUsage, error: fmt.Errorf("%s (see `%s --help`)", fmt.Sprintf(format, args...), c.Command.HelpName)}
}
