package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/claude"
	"rouse/watcher/internal/kinds/codex"
	"rouse/watcher/internal/kinds/generic"
	"rouse/watcher/internal/manual"
	"rouse/watcher/internal/record"
)

func init() {
	// This is the library's way to replace its help.
	cli.HelpPrinter = func(w io.Writer, _ string, subject any) {
		page := rootPage()
		if command, is := subject.(*cli.Command); is && command.HelpName != page.Path[0] {
			page = manual.Of(command, strings.Fields(command.HelpName)...)
		}
		_, _ = io.WriteString(w, page.Help(min(cmp.Or(widthOf(w), helpWidth), helpWidth)))
	}
}

const helpWidth = 80

func rootPage() manual.Page {
	return manual.Of(&cli.Command{
		Usage: "keep coding agents working unattended",
		Description: "With no NAME, a command means the only agent, or else the one whose directory holds the current one. " +
			"The exit code is 0 when done, 1 on a failure, 2 on wrong use and 124 after a --timeout.",
		Flags:       []cli.Flag{switchFlag("version", "print the version", "v")},
		Subcommands: commands(),
	}, "rouse")
}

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
		names, _ := record.Names(c.home)
		return texts(names)
	case "KIND":
		return texts([]kinds.Name{claude.Name, codex.Name, generic.Name})
	case "STATE":
		return texts([]api.State{api.Received, api.Answered})
	}
	return nil
}

func texts[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// manualCommand is for the build: it prints the reference, or fills a share/ directory.
func manualCommand() *cli.Command {
	return &cli.Command{
		Name: "manual", Hidden: true, ArgsUsage: "[DIR]",
		Action: func(c *cli.Context) error {
			args, err := words(c, 0, 1)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				_, err = io.WriteString(c.App.Writer, rootPage().Reference())
				return err
			}
			put := func(text []byte, path ...string) {
				file := filepath.Join(args[0], filepath.Join(path...))
				err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, text, 0o644))
			}
			for name, page := range rootPage().ManPages(home.Version) {
				put(page, "man", "man1", name)
			}
			for shell, path := range manual.ScriptPaths {
				put(manual.Script(shell), path)
			}
			return err
		},
	}
}
