package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/supervise"
)

// packagingCommands are run by the package's scripts and by the Makefile.
func packagingCommands() []*cli.Command {
	forEachHome := func(name string, args ...string) *cli.Command {
		return &cli.Command{Name: name, Hidden: true, Action: func(c *cli.Context) error { return call{Context: c}.inEachHome(args) }}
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
	own, err := c.units(ctx)
	if own != nil {
		defer own.Close()
		err = own.Refresh(ctx, filepath.Dir(self))
	}
	return errors.Join(err, c.restartRunning(ctx))
}

// restartRunning restarts whichever of the two runs, even if the other fails to.
func (c call) restartRunning(ctx context.Context) error {
	var failed error
	if c.locked(home.Daemon) {
		failed = c.restartDaemon(ctx)
	}
	if c.locked(home.Watcher) {
		failed = errors.Join(failed, c.restartWatcher(ctx))
	}
	return failed
}

// runningHome is a home in which some user runs the programs beside this one.
type runningHome struct {
	owner proc.Owner
	dir   string
	env   kinds.Env
}

func runningHomes(self string) ([]runningHome, error) {
	processes, err := proc.Running(self, filepath.Join(filepath.Dir(self), "roused"))
	var homes []runningHome
	for _, p := range processes {
		if p.Program == self && !slices.Equal(p.Args, []string{"watch"}) {
			continue
		}
		env := supervise.Unsupervised(p.Env)
		if dir := env.Get("ROUSE_HOME"); dir != "" && !filepath.IsAbs(dir) {
			env = env.With(map[string]string{"ROUSE_HOME": filepath.Join(p.Dir, dir)})
		}
		h, err := home.FindIn(env.Get)
		if err == nil && !slices.ContainsFunc(homes, func(r runningHome) bool { return r.owner.UID == p.Owner.UID && r.dir == h.Dir }) {
			homes = append(homes, runningHome{p.Owner, h.Dir, env})
		}
	}
	return homes, err
}

// inEachHome runs a command in each running home, as its user. Root itself opens
// nothing that a user's environment names.
func (c call) inEachHome(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	homes, err := runningHomes(self)
	// Longer than a pause and a boot.
	ctx, cancel := context.WithTimeout(c.Context.Context, 90*time.Second)
	defer cancel()
	var commands errgroup.Group
	var printing sync.Mutex
	for _, h := range homes {
		commands.Go(func() error {
			cmd := exec.CommandContext(ctx, self, args...)
			cmd.Env, cmd.Dir, cmd.WaitDelay = h.env, "/", time.Second
			// With no terminal, it cannot type into root's.
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: h.owner.Credential()}
			said, err := cmd.CombinedOutput()
			printing.Lock()
			defer printing.Unlock()
			c.printf("rouse of user %d, in %s:\n%s", h.owner.UID, printable(h.dir), printable(string(said)))
			if err != nil {
				return fmt.Errorf("%s: %w", h.dir, err)
			}
			return nil
		})
	}
	return errors.Join(err, commands.Wait())
}
