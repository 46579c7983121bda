package keeper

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

	"golang.org/x/sync/errgroup"

	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/supervise"
)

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

// InEachHome runs a command in each running home, as its user. Root itself opens
// nothing that a user's environment names.
func InEachHome(ctx context.Context, args []string, show func(uid int, dir, output string)) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	homes, err := runningHomes(self)
	// Longer than a pause and a boot.
	ctx, cancel := context.WithTimeout(ctx, 90*time.Second)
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
			show(int(h.owner.UID), h.dir, string(said))
			if err != nil {
				return fmt.Errorf("%s: %w", h.dir, err)
			}
			return nil
		})
	}
	return errors.Join(err, commands.Wait())
}
