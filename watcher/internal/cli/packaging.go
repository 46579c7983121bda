package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"rouse/daemon/home"
	"rouse/watcher/internal/keeper"
)

// packagingCommands are run by the package's scripts and by the Makefile.
func packagingCommands() []*cli.Command {
	forEachHome := func(name string, args ...string) *cli.Command {
		return &cli.Command{Name: name, Hidden: true, Action: func(c *cli.Context) error {
			return keeper.InEachHome(c.Context, args, func(uid int, dir, output string) {
				_, _ = fmt.Fprintf(c.App.Writer, "rouse of user %d, in %s:\n%s", uid, printable(dir), printable(output))
			})
		}}
	}
	return []*cli.Command{
		forEachHome("after-upgrade", "service", "refresh", "--yes", "--reason", "an upgrade"),
		forEachHome("before-removal", "service", "uninstall", "--quit"),
		{Name: "refresh", Hidden: true, Flags: restartFlags(), Action: action(refresh)},
	}
}

// refresh moves one home on to the programs and units that are now installed.
func refresh(ctx context.Context, c call) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	own, err := keeper.UnitsOf(ctx, c.Home)
	if own != nil {
		defer own.Close()
		err = own.Refresh(ctx, filepath.Dir(self))
	}
	return errors.Join(err, c.restartRunning(ctx))
}

// restartRunning restarts whichever of the two runs, even if the other fails to.
func (c call) restartRunning(ctx context.Context) error {
	var failed error
	if keeper.Locked(c.Home, home.Daemon) {
		failed = c.restartDaemon(ctx)
	}
	if keeper.Locked(c.Home, home.Watcher) {
		failed = errors.Join(failed, c.restartWatcher(ctx))
	}
	return failed
}
