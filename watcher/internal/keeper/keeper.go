// Package keeper starts and stops the daemon and the watcher, as systemd units or
// under `rouse serve`, and is that supervisor itself.
package keeper

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/systemd"
)

// Service is one of the two programs, under each name that it has.
type Service struct {
	// Name is what a user calls it.
	Name    string
	Program home.Program
	Unit    systemd.Unit
}

// The services.
var (
	Daemon   = Service{"daemon", home.Daemon, systemd.Daemon}
	Watcher  = Service{"watcher", home.Watcher, systemd.Watcher}
	Services = []Service{Daemon, Watcher}
)

// Named returns the services that have one of these names, in any case.
func Named(names ...string) []Service {
	return where(func(s Service) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, s.Name) })
	})
}

func where(is func(Service) bool) []Service {
	return slices.DeleteFunc(slices.Clone(Services), func(s Service) bool { return !is(s) })
}

func namesOf(services []Service) (names []string) {
	for _, s := range services {
		names = append(names, s.Name)
	}
	return names
}

// pid is 0 unless the service answers, or is frozen and so has no use for a second.
func (s Service) pid(ctx context.Context, c client.Client) int {
	pid, err := client.Briefly(ctx, func(ctx context.Context) (int, error) {
		if s == Watcher {
			health, err := c.Watcher.Health(ctx)
			return health.PID, err
		}
		health, err := c.Daemon.Health(ctx)
		return health.PID, err
	})
	if frozen := api.FrozenOf(err); frozen != nil {
		return frozen.PID
	}
	return pid
}

// Locked reports whether some process holds p's lock.
func Locked(h home.Home, p home.Program) bool {
	lock, err := h.Lock(p)
	if err == nil {
		_ = lock.Unlock()
	}
	return errors.Is(err, home.ErrRunning)
}

// Ensure starts the daemon and the watcher, unless they are running.
func Ensure(ctx context.Context, c client.Client) (started bool, err error) {
	if err := AdoptOrphans(ctx, c); err != nil {
		return false, err
	}
	missing := silent(ctx, c)
	if len(missing) == 0 {
		return false, nil
	}
	if _, err := config.Load(c.Home, os.Getenv); err != nil {
		return false, err
	}
	if used, err := withUnits(ctx, c.Home, (*systemd.Manager).Start); used || err != nil {
		return true, err
	}
	return true, startServe(ctx, c, missing)
}

// Quit stops the daemon and the watcher, whatever keeps them running.
func Quit(ctx context.Context, c client.Client) error {
	_, err := withUnits(ctx, c.Home, (*systemd.Manager).Stop)
	return errors.Join(err, EndServes(ctx, c))
}

func silent(ctx context.Context, c client.Client) []Service {
	return where(func(s Service) bool { return s.pid(ctx, c) == 0 })
}
