// Command roused keeps what is owed to each agent.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"rouse/daemon/home"
	"rouse/daemon/internal/daemon"
)

func main() {
	app := &cli.App{Name: "roused", Usage: "keep what is owed to each agent", Version: home.Version, Action: func(c *cli.Context) error {
		h, err := home.Find()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(c.Context, syscall.SIGTERM, syscall.SIGINT)
		defer stop()
		return daemon.Run(ctx, h)
	}}
	if err := app.Run(os.Args); err != nil {
		fmt.Fprintln(os.Stderr, "roused:", err)
		os.Exit(1)
	}
}
