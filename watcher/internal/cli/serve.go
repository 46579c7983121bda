package cli

import (
	"context"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"rouse/watcher/internal/keeper"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "run the daemon and the watcher, and restart them, where systemd does not", ArgsUsage: "[daemon|watcher]",
		Description: "`rouse up` runs this in the background. Ending it ends both, and no agent.",
		Action:      action(serve),
	}
}

func serve(ctx context.Context, c call) error {
	names, err := words(c.Context, 0, len(keeper.Services))
	if err != nil {
		return err
	}
	wanted := keeper.Named(names...)
	if len(names) == 0 {
		wanted = keeper.Services
	} else if len(wanted) != len(names) {
		return usage(c.Context, "cannot serve %q: name the daemon, the watcher or both", strings.Join(names, " "))
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return keeper.Serve(ctx, c.Client, wanted)
}
