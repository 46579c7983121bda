package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"rouse/daemon/config"
	"rouse/watcher/internal/checkup"
	"rouse/watcher/internal/keeper"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/systemd"
	"rouse/watcher/internal/tmux"
)

func serviceCommand() *cli.Command {
	return &cli.Command{
		Name: "service", Usage: "run rouse under systemd, so that it survives a logout and a reboot",
		Subcommands: append([]*cli.Command{{
			Name: "install", Usage: "set up and start the two user units",
			Description: "They serve the home that this shell selects. They take over from a running rouse, and no agent is restarted.",
			Flags:       restartFlags(),
			Action:      action(installService),
		}, {
			Name: "uninstall", Usage: "stop and remove the units",
			Description: "The data is kept, and the agents go on, unwatched.",
			Flags:       []cli.Flag{switchFlag("quit", "also end a `rouse serve`")},
			Action:      action(uninstallService),
		}}, packagingCommands()...),
	}
}

func installService(ctx context.Context, c call) error {
	setup, cfg, err := c.serviceSetup()
	if err != nil {
		return err
	}
	manager, err := systemd.Connect(ctx)
	if err != nil {
		return fmt.Errorf("%w\nLog in as this user, not by su or sudo; Debian also needs the package dbus-user-session. Without systemd, have `rouse serve` run at boot", err)
	}
	defer manager.Close()
	outdated, err := keeper.InstallUnits(ctx, c.Client, manager, setup)
	if err == nil && outdated {
		err = c.restartRunning(ctx)
	}
	if err != nil {
		return err
	}
	c.printf("rouse runs as %s and %s, for %s\n", systemd.Daemon, systemd.Watcher, printable(c.Home.Dir))
	if err := systemd.Linger(ctx); err != nil {
		c.Note("cannot turn on lingering (%v)", err)
		c.noteNoLinger()
	}
	return c.noteLeftBehind(ctx, manager, cfg)
}

// serviceSetup describes the units, if they could run.
func (c call) serviceSetup() (setup systemd.Setup, cfg config.Config, err error) {
	self, selfErr := os.Executable()
	setup = systemd.Setup{Bin: filepath.Dir(self), Home: c.Home, Path: os.Getenv("PATH")}
	_, daemonErr := os.Stat(filepath.Join(setup.Bin, "roused"))
	cfg, err = config.Load(c.Home, os.Getenv)
	return setup, cfg, errors.Join(err, selfErr, daemonErr, setup.Validate(), tmux.Installed(), c.Home.Create())
}

// noteLeftBehind names what this shell and the agents have, and the units lack.
func (c call) noteLeftBehind(ctx context.Context, manager *systemd.Manager, cfg config.Config) error {
	state, err := manager.State(ctx, systemd.Watcher)
	if err != nil {
		return err
	}
	for _, o := range checkup.UnseenOverrides(cfg, state.Env) {
		c.Note("the units do not see $%s: set %s in %s", o.Variable, o.Key, c.Home.ConfigFile)
	}
	names, err := record.Names(c.Home)
	for _, name := range names {
		if rec, err := record.Of(c.Home, name).Load(); err == nil && rec.State.Down == "" {
			env, _ := record.MemoryOf(c.Home, name).Env()
			c.noteLostVariables(name, rec.Spec, env, state.Env)
		}
	}
	return err
}

func uninstallService(ctx context.Context, c call) error {
	removed, err := keeper.RemoveUnits(ctx, c.Home)
	if !c.Bool("quit") && err == nil && !removed {
		c.printf("the units are not installed\n")
		return nil
	}
	if c.Bool("quit") {
		if errors.Is(err, systemd.ErrNoManager) || errors.Is(err, keeper.ErrOtherHome) {
			err = nil
		}
		err = errors.Join(err, keeper.EndServes(ctx, c.Client))
	}
	if err != nil {
		return err
	}
	c.printf("rouse is stopped; its data is kept in %s\n", printable(c.Home.Dir))
	return c.listSurvivors(ctx)
}

func (c call) listSurvivors(ctx context.Context) error {
	s, err := c.Status(ctx)
	var lines []string
	for _, a := range s.Agents {
		if a.PID != nil {
			lines = append(lines, fmt.Sprintf("  %s, pid %d, in %s\n", a.Name, *a.PID, printable(a.Dir)))
		}
	}
	if len(lines) > 0 {
		c.printf("these agents still run in tmux, unwatched:\n%s", strings.Join(lines, ""))
	}
	return err
}
