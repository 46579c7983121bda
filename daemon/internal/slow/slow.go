// Package slow finds what holds the daemon up.
package slow

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
)

const (
	syncInfo   = 250 * time.Millisecond
	syncWarn   = time.Second
	stepWarn   = 1500 * time.Millisecond
	stepRepeat = 30 * time.Second
	lagWarn    = time.Second
	kept       = 32
)

// Monitor logs slow work, and remembers the latest that blocked.
type Monitor struct {
	log    *zap.Logger
	mu     sync.Mutex
	recent []api.Interval
}

// New returns a Monitor that reports to log.
func New(log *zap.Logger) *Monitor { return &Monitor{log: log} }

// SlowSync runs and times work that blocks other work.
func (m *Monitor) SlowSync(label string, work func() error) error {
	start := time.Now()
	err := work()
	m.record(label, start, time.Since(start))
	return err
}

// RecordSlowSync takes an interval that is already timed.
func (m *Monitor) RecordSlowSync(label string, start time.Time, took time.Duration) {
	m.record(label, start, took)
}

func (m *Monitor) record(label string, start time.Time, took time.Duration) {
	if took < syncInfo {
		return
	}
	interval := api.Interval{Label: label, Start: start, Ms: took.Milliseconds(), Callers: callers()}
	m.mu.Lock()
	m.recent = append(m.recent[max(0, len(m.recent)-kept+1):], interval)
	m.mu.Unlock()
	level := zap.InfoLevel
	if took >= syncWarn {
		level = zap.WarnLevel
	}
	m.log.Log(level, fmt.Sprintf("slow sync step: %s took %d ms in %s", label, interval.Ms, interval.Callers))
}

// callers names the two functions above the Monitor's exported method. Those of
// package db are passed over, since they are the same for every write.
func callers() string {
	var stack [8]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(4, stack[:])])
	var names []string
	for more := true; more && len(names) < 2; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if name := path.Base(frame.Function); !strings.HasPrefix(name, "db.") {
			names = append(names, name)
		}
	}
	return strings.Join(names, " < ")
}

// Recent returns the latest slow intervals, oldest first.
func (m *Monitor) Recent() []api.Interval {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]api.Interval{}, m.recent...)
}

// SlowStep runs work that is only awaited, and warns while it is pending.
func (m *Monitor) SlowStep(label string, work func() error) error {
	start, done := time.Now(), make(chan struct{})
	defer close(done)
	defer time.AfterFunc(stepWarn, func() {
		for {
			m.log.Warn(fmt.Sprintf("slow step: %s is still pending after %d ms", label, time.Since(start).Milliseconds()))
			select {
			case <-done:
				return
			case <-time.After(stepRepeat):
			}
		}
	}).Stop()
	return work()
}

// CheckLag warns if a loop that was due then is late now, and names the
// blocking work that overlapped the delay.
func (m *Monitor) CheckLag(due, now time.Time) {
	if now.Sub(due) < lagWarn {
		return
	}
	var suspects []string
	for _, interval := range m.Recent() {
		end := interval.Start.Add(time.Duration(interval.Ms) * time.Millisecond)
		if end.After(due) && interval.Start.Before(now) {
			suspects = append(suspects, fmt.Sprintf("%s (%d ms)", interval.Label, interval.Ms))
		}
	}
	if len(suspects) == 0 {
		suspects = []string{"unattributed"}
	}
	m.log.Warn(fmt.Sprintf("the dispatch loop ran %d ms late", now.Sub(due).Milliseconds()), zap.Strings("suspects", slices.Compact(suspects)))
}
