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
	"rouse/daemon/home"
	"rouse/watcher/internal/doctor"
	"rouse/watcher/internal/kinds"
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
	running, err := c.checkTakeover(ctx, manager)
	if err != nil {
		return err
	}
	changed, err := manager.Install(ctx, setup)
	if err != nil {
		return err
	}
	if err := c.endServes(ctx); err != nil {
		return err
	}
	if err := eachUnit(func(unit systemd.Unit) error { return manager.Start(ctx, unit) }); err != nil {
		return err
	}
	if changed && running {
		if err := c.restartRunning(ctx); err != nil {
			return err
		}
	}
	c.printf("rouse runs as %s and %s, for %s\n", systemd.Daemon, systemd.Watcher, printable(c.home.Dir))
	if err := systemd.Linger(ctx); err != nil {
		c.note("cannot turn on lingering (%v)", err)
		c.noteNoLinger()
	}
	return c.noteLeftBehind(ctx, manager, cfg)
}

// serviceSetup describes the units, if they could run.
func (c call) serviceSetup() (setup systemd.Setup, cfg config.Config, err error) {
	if _, err := words(c.Context, 0, 0); err != nil {
		return setup, cfg, err
	}
	self, selfErr := os.Executable()
	setup = systemd.Setup{Bin: filepath.Dir(self), Home: c.home, Path: os.Getenv("PATH")}
	_, daemonErr := os.Stat(filepath.Join(setup.Bin, "roused"))
	cfg, err = config.Load(c.home, os.Getenv)
	return setup, cfg, errors.Join(err, selfErr, daemonErr, setup.Validate(), tmux.Installed(), c.home.Create())
}

// checkTakeover refuses to displace what is not this home's serve, and reports
// whether a unit runs already.
func (c call) checkTakeover(ctx context.Context, manager *systemd.Manager) (running bool, err error) {
	for _, unit := range systemd.Units {
		state, err := manager.State(ctx, unit)
		if err != nil {
			return false, err
		}
		if state.InUse() && !state.Serves(c.home) {
			return false, fmt.Errorf("the units serve %s, and a user has only one pair: run `rouse service uninstall` for that home first", state.Home.Dir)
		}
		if program := programOf[unit]; state.PID == 0 && c.locked(program) && !c.locked(program.Keeper()) && !c.orphaned(ctx, program) {
			return false, fmt.Errorf("%s was started by hand, or by another supervisor: stop it first, which stops no agent", program)
		}
		running = running || state.PID != 0
	}
	return running, nil
}

func (c call) locked(p home.Program) bool {
	lock, err := c.home.Lock(p)
	if err == nil {
		_ = lock.Unlock()
	}
	return errors.Is(err, home.ErrRunning)
}

// noteLeftBehind names what this shell and the agents have, and the units lack.
func (c call) noteLeftBehind(ctx context.Context, manager *systemd.Manager, cfg config.Config) error {
	state, err := manager.State(ctx, systemd.Watcher)
	if err != nil {
		return err
	}
	for _, o := range unseenOverrides(cfg, state.Env) {
		c.note("the units do not see $%s: set %s in %s", o.Variable, o.Key, c.home.ConfigFile)
	}
	names, err := record.Names(c.home)
	for _, name := range names {
		if rec, err := record.Of(c.home, name).Load(); err == nil && rec.State.Down == "" {
			env, _ := record.MemoryOf(c.home, name).Env()
			c.noteLostVariables(name, rec.Spec, env, state.Env)
		}
	}
	return err
}

// unseenOverrides returns the keys that this shell's variables set, and env does not.
func unseenOverrides(cfg config.Config, env kinds.Env) (unseen []doctor.Override) {
	for _, setting := range cfg.Settings() {
		if variable := string(setting.Source); os.Getenv(variable) != env.Get(variable) {
			unseen = append(unseen, doctor.Override{Key: setting.Key, Variable: variable})
		}
	}
	return unseen
}

func uninstallService(ctx context.Context, c call) error {
	if _, err := words(c.Context, 0, 0); err != nil {
		return err
	}
	removed, err := c.removeUnits(ctx)
	if !c.Bool("quit") && err == nil && !removed {
		c.printf("the units are not installed\n")
		return nil
	}
	if c.Bool("quit") {
		if errors.Is(err, systemd.ErrNoManager) || errors.Is(err, errOtherHome) {
			err = nil
		}
		err = errors.Join(err, c.endServes(ctx))
	}
	if err != nil {
		return err
	}
	c.printf("rouse is stopped; its data is kept in %s\n", printable(c.home.Dir))
	return c.listSurvivors(ctx)
}

var errOtherHome = errors.New("the units serve another home")

func (c call) removeUnits(ctx context.Context) (removed bool, err error) {
	manager, err := systemd.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer manager.Close()
	for _, unit := range systemd.Units {
		state, err := manager.State(ctx, unit)
		if err != nil {
			return false, err
		}
		if state.InUse() && !state.Serves(c.home) {
			return false, fmt.Errorf("%w, %s: select it as you did to install them", errOtherHome, state.Home.Dir)
		}
		removed = removed || state.InUse() || manager.Wrote(unit)
	}
	if !removed {
		return false, nil
	}
	if err := eachUnit(func(unit systemd.Unit) error { return manager.Stop(ctx, unit) }); err != nil {
		return false, err
	}
	return true, manager.Uninstall(ctx)
}

func (c call) listSurvivors(ctx context.Context) error {
	s, err := c.status(ctx)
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
