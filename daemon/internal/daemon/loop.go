package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/turns"
	"rouse/daemon/service"
)

const (
	// flushRetry paces further tries at alerts that could not be sent.
	flushRetry = time.Minute
	flushLimit = 2 * time.Minute
)

// loop dispatches what no request sets off: the daemon's alerts, and the
// deadlines of messages.
type loop struct {
	*daemon
	alerts alert.Store
	probes chan struct{}
	// staleSince is zero while the watcher is fresh. absent follows it late.
	staleSince time.Time
	absent     bool
	// owed is set while an ending may be waiting for its alert.
	owed    bool
	failing bool
}

func newLoop(d *daemon) *loop {
	return &loop{daemon: d, alerts: alert.Open(d.home).Logged(d.log), probes: make(chan struct{}), owed: true}
}

func (l *loop) run(ctx context.Context) {
	var flushing sync.WaitGroup
	defer flushing.Wait()
	flushing.Go(func() { l.flushAlerts(ctx) })
	tick := time.NewTimer(0)
	defer tick.Stop()
	for due := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-l.probes:
			continue
		case <-l.store.AlertOwed():
			l.owed = true
		case <-tick.C:
			l.monitor.CheckLag(due, time.Now())
			due = time.Now().Add(l.options.Tick)
			tick.Reset(l.options.Tick)
		}
		err := l.monitor.SlowSync("alert sweep", func() error { return errors.Join(l.checkWatcher(time.Now()), l.store.Expire(), l.tellEndings()) })
		if err != nil && !l.failing {
			l.log.Error("cannot record an alert or an expiry yet", zap.Error(err))
		}
		l.failing = err != nil
	}
}

// progress returns nil if the loop, the writer and the socket all still turn.
// A write that fails has turned too: a restart frees no disk.
func (l *loop) progress(ctx context.Context) error {
	select {
	case l.probes <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	_ = l.db.WithWriteLock(func(*db.Tx) error { return nil })
	client := api.NewClient(l.home.DaemonSocket())
	defer client.Close()
	_, err := client.Slow(ctx)
	return err
}

func (d *daemon) watcherStale(now time.Time) (bool, error) {
	if info, err := os.Stat(d.home.WatcherHeartbeat()); err == nil && now.Sub(info.ModTime()) <= home.HeartbeatStale {
		return false, nil
	}
	return d.store.HasAgents()
}

func (l *loop) checkWatcher(now time.Time) error {
	stale, err := l.watcherStale(now)
	switch {
	case err != nil:
		return err
	case !stale:
		if l.absent {
			l.log.Info("the watcher's heartbeat is fresh again")
		}
		l.staleSince, l.absent = time.Time{}, false
		return l.alerts.Resolve("", alert.WatcherStale)
	case l.staleSince.IsZero():
		l.staleSince = now
	case !l.absent && now.Sub(l.staleSince) >= l.options.StaleFor:
		const reason = "the watcher's heartbeat has stopped, so no message is delivered and no agent is supervised"
		if _, err := l.alerts.Raise(alert.Alert{Key: alert.WatcherStale, Reason: reason}); err != nil {
			return err
		}
		l.absent = true
		l.flush.Ring()
	}
	return nil
}

func (l *loop) tellEndings() error {
	if !l.owed {
		return nil
	}
	err := l.store.TellEndings(func(f store.Ending) error {
		if l.absent {
			defer l.flush.Ring()
		}
		key := alert.MessageSettled
		if f.State == turns.Failed {
			key = alert.MessageFailed
		}
		// Why it ended can quote the agent, so that stays in the local record.
		return l.alerts.Record(alert.Alert{Agent: f.Agent, Key: key, Reason: f.Summary(), Detail: f.Reason}, string(f.Turn))
	})
	l.owed = err != nil
	return err
}

// flushAlerts sends alerts out in the place of a watcher that is absent.
func (l *loop) flushAlerts(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.flush:
		case <-retry:
		}
		retry = nil
		if stale, _ := l.watcherStale(time.Now()); !stale {
			continue
		}
		err := l.monitor.SlowStep("rouse alert flush", func() error { return runFlush(ctx) })
		if err != nil && ctx.Err() == nil {
			l.log.Error("cannot send alerts while the watcher is absent", zap.Error(err))
		}
		if err != nil || l.unsent() {
			retry = time.After(flushRetry)
		}
	}
}

func (l *loop) unsent() bool {
	alerts, _ := l.alerts.Unarchived()
	for _, a := range alerts {
		for _, told := range a.Told {
			if !told.Raised.Settled() {
				return true
			}
		}
	}
	return false
}

func runFlush(ctx context.Context) error {
	if output, err := runRouse(ctx, flushLimit, "alert", "flush"); err != nil {
		return fmt.Errorf("%w: %.300s", err, output)
	}
	return nil
}

// runRouse runs the command that is installed beside the daemon.
func runRouse(ctx context.Context, limit time.Duration, args ...string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(self), "rouse"), args...)
	cmd.Env, cmd.WaitDelay = service.Scrub(os.Environ()), drainLimit
	output, err := cmd.CombinedOutput()
	return string(output), err
}
