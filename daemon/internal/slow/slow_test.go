package slow_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"rouse/daemon/internal/slow"
	"rouse/daemon/internal/testkit"
)

// monitored runs a test on a fake clock. said returns the new log lines.
func monitored(t *testing.T, test func(t *testing.T, m *slow.Monitor, said func() []string)) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		test(t, slow.New(zap.New(core)), func() (lines []string) {
			for _, entry := range logs.TakeAll() {
				lines = append(lines, fmt.Sprint(entry.Level, " ", entry.Message, " ", entry.ContextMap()))
			}
			return lines
		})
	})
}

func takes(d time.Duration) func() error { return func() error { <-time.After(d); return nil } }

func outer(m *slow.Monitor, d time.Duration) { inner(m, d) }
func inner(m *slow.Monitor, d time.Duration) { _ = m.SlowSync("sweep", takes(d)) }

func TestSlowSyncNamesItsCallersFromItsThresholds(t *testing.T) {
	monitored(t, func(t *testing.T, m *slow.Monitor, said func() []string) {
		for _, ms := range []int{249, 250, 1000} {
			outer(m, time.Duration(ms)*time.Millisecond)
		}
		testkit.Equal(t, "log", said(), []string{
			"info slow sync step: sweep took 250 ms in slow_test.inner < slow_test.outer map[]",
			"warn slow sync step: sweep took 1000 ms in slow_test.inner < slow_test.outer map[]",
		})
		for i := range 40 {
			m.RecordSlowSync(fmt.Sprint(i), time.Now(), time.Second)
		}
		recent := m.Recent()
		testkit.Equal(t, "kept", fmt.Sprint(len(recent), " from ", recent[0].Label), "32 from 8")
	})
}

func TestFastSyncAllocatesNothing(t *testing.T) {
	m, count := slow.New(zap.NewNop()), 0
	testkit.Equal(t, "allocations", testing.AllocsPerRun(100, func() { _ = m.SlowSync("x", func() error { count++; return nil }) }), 0)
}

func TestSlowStepWarnsOnlyWhilePending(t *testing.T) {
	monitored(t, func(t *testing.T, m *slow.Monitor, said func() []string) {
		_ = m.SlowStep("quick", takes(time.Second))
		_ = m.SlowStep("connect", takes(40*time.Second))
		<-time.After(time.Hour)
		testkit.Equal(t, "log", said(), []string{
			"warn slow step: connect is still pending after 1500 ms map[]",
			"warn slow step: connect is still pending after 31500 ms map[]",
		})
	})
}

func TestLagBlamesOnlyBlockingWorkOfThatTime(t *testing.T) {
	monitored(t, func(t *testing.T, m *slow.Monitor, said func() []string) {
		_ = m.SlowSync("earlier", takes(time.Second))
		due := time.Now()
		_ = m.SlowStep("awaited", takes(2*time.Second))
		said()
		m.CheckLag(due, due.Add(time.Millisecond))
		m.CheckLag(due, time.Now())
		testkit.Equal(t, "log", said(), []string{"warn the dispatch loop ran 2000 ms late map[suspects:[unattributed]]"})
		_ = m.SlowSync("sweep", takes(time.Second))
		said()
		m.CheckLag(due, time.Now())
		testkit.Equal(t, "log", said(), []string{"warn the dispatch loop ran 3000 ms late map[suspects:[sweep (1000 ms)]]"})
	})
}
