// Command roused keeps what is owed to each agent: messages, turns and tasks.
package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"rouse/daemon/home"
	"rouse/daemon/internal/daemon"
)

const exitUsage = 2

func main() {
	app := &cli.App{
		Name:            "roused",
		Usage:           "keep what is owed to each agent; `rouse up` starts it for you",
		UsageText:       "[ROUSE_HOME=DIR] roused",
		Version:         home.Version,
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return cli.Exit(fmt.Sprintf("roused takes no arguments, but got %q", c.Args().First()), exitUsage)
			}
			h, err := home.Find()
			if err != nil {
				return cli.Exit("roused: "+err.Error(), 1)
			}
			os.Exit(daemon.Main(h, daemon.Options{}))
			return nil
		},
	}
	// An action's error exits by itself, so this one is about the flags.
	if app.Run(os.Args) != nil {
		os.Exit(exitUsage)
	}
}
