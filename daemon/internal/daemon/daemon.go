// Package daemon puts roused together, and runs it from boot to pause.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/proc"
	"rouse/daemon/service"
)

// Options are left zero outside tests.
type Options struct {
	Database db.Options
	// Listen binds the socket.
	Listen func(path string) (net.Listener, error)
	// Quiet is the window of a requested restart.
	Quiet time.Duration
	// CheckpointLimit and SettleLimit bound the pause.
	CheckpointLimit, SettleLimit time.Duration
	// PluginPatience is how long the boot waits for a plugin's reconcile, and
	// PluginBackoff the first wait before its service is started again.
	PluginPatience, PluginBackoff time.Duration
	// FleetRecheck is how often another host is asked about messages to it.
	FleetRecheck time.Duration
	// Tick paces the dispatch loop.
	Tick time.Duration
	// StaleFor is how long the watcher must be seen stale before the alert. It
	// gives a watcher time to start, or to wake with the host.
	StaleFor time.Duration
	// Now is the clock of the schedules, and Recheck how often they look at it.
	Now     func() time.Time
	Recheck time.Duration
	// PlatformPatience is how long the boot waits for a platform, and
	// PlatformRetry the wait after its first failure.
	PlatformPatience, PlatformRetry time.Duration
}

func (o Options) withDefaults() Options {
	o.Quiet = cmp.Or(o.Quiet, 2500*time.Millisecond)
	o.CheckpointLimit = cmp.Or(o.CheckpointLimit, 5*time.Second)
	o.SettleLimit = cmp.Or(o.SettleLimit, 20*time.Second)
	o.PluginPatience = cmp.Or(o.PluginPatience, reconcilePatience)
	o.PluginBackoff = cmp.Or(o.PluginBackoff, time.Second)
	o.FleetRecheck = cmp.Or(o.FleetRecheck, time.Minute)
	o.Tick = cmp.Or(o.Tick, time.Second)
	o.StaleFor = cmp.Or(o.StaleFor, 10*time.Second)
	o.Recheck = cmp.Or(o.Recheck, 15*time.Second)
	o.PlatformPatience = cmp.Or(o.PlatformPatience, 30*time.Second)
	o.PlatformRetry = cmp.Or(o.PlatformRetry, time.Second)
	if o.Listen == nil {
		o.Listen = proc.Listen
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}

// Main runs the daemon of h, and returns the status to exit with.
func Main(h home.Home, options Options) int {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	// The log is echoed to standard error, whose reader may leave first.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	lock, err := h.Lock(home.Daemon)
	if err != nil {
		fmt.Fprintln(os.Stderr, "roused:", err)
		return 1
	}
	// The lock must outlast a write that is stuck, so only the exit releases it.
	defer runtime.KeepAlive(lock)
	defer home.ExitWhenVoid(lock)()
	log := h.Logger(home.Daemon)

	stop, stopped := context.WithCancel(context.Background())
	defer stopped()
	status := make(chan int, 1)
	go func() { status <- run(stop, h, log, options.withDefaults()) }()
	for {
		select {
		case code := <-status:
			return code
		case <-signals:
			if stop.Err() != nil {
				log.Warn("a second signal came, so the daemon exits without finishing its pause")
				return 1
			}
			stopped()
		}
	}
}

func run(stop context.Context, h home.Home, log *zap.Logger, options Options) int {
	d, err := boot(h, log, options)
	if err == nil {
		err = d.serve(stop)
	}
	switch {
	case errors.Is(err, db.ErrDamaged), errors.Is(err, db.ErrNewerSchema), errors.Is(err, errConfig):
		log.Error(err.Error())
		return service.ExitIncurable
	case err != nil:
		log.Error(err.Error())
		return 1
	case d.restarter.Restarting():
		return service.ExitRestart
	}
	return 0
}
