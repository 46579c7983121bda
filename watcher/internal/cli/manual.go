package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"rouse/daemon/home"
	"rouse/watcher/internal/manual"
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
