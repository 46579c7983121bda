// Package service speaks to whatever supervises a rouse program: systemd, or
// `rouse serve`. With no supervisor, every call does nothing.
package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"rouse/daemon/home"
)

// Exit statuses that mean something to a supervisor.
const (
	// ExitRestart asks to be started again at once.
	ExitRestart = 75
	// ExitIncurable says that starting again would fail in the same way.
	ExitIncurable = 78
)

// SupervisedVariable is set to 1 by a supervisor other than systemd and `rouse serve`.
const SupervisedVariable = "ROUSE_SUPERVISED"

// Supervised reports whether something would start a program again, given its environment.
func Supervised(h home.Home, p home.Program, getenv func(string) string) bool {
	_, kept := h.Signer(p.Keeper())
	return kept || getenv(SupervisedVariable) == "1" || InUnit(getenv)
}

// InUnit reports whether the program that has this environment is a systemd unit's own.
func InUnit(getenv func(string) string) bool {
	// INVOCATION_ID alone is inherited by every shell that a unit started.
	return getenv("INVOCATION_ID") != "" && getenv("NOTIFY_SOCKET") != ""
}

// Scrub returns env without what lets a child speak for this program.
func Scrub(env []string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "NOTIFY_SOCKET" || name == SupervisedVariable || strings.HasPrefix(name, "WATCHDOG_")
	})
}

// Ready says that the program is serving.
func Ready() { notify(daemon.SdNotifyReady) }

// Stopping says that the program is on its way down.
func Stopping() { notify(daemon.SdNotifyStopping) }

// A notice that is lost shows as a timeout of the unit, and no caller could do
// better than that.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }

// Watchdog pings systemd each time that progress returns nil, three times in a
// watchdog period, until ctx ends. A check that fails or hangs sends nothing.
// With no watchdog set it returns at once.
func Watchdog(ctx context.Context, progress func(context.Context) error) {
	period, err := daemon.SdWatchdogEnabled(false)
	if err != nil || period <= 0 {
		return
	}
	tick := time.NewTicker(period / 3)
	defer tick.Stop()
	for {
		check, cancel := context.WithTimeout(ctx, period)
		if progress(check) == nil {
			notify(daemon.SdNotifyWatchdog)
		}
		cancel()
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}
