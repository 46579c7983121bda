package daemon

import (
	"os"
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

func TestDaemonSendsAlertsItselfOnlyWhileTheWatcherIsStale(t *testing.T) {
	// Not parallel: a fork elsewhere would hold these programs open for writing.
	w := newWorld(t)
	w.write("roused", string(testkit.Call(os.ReadFile(w.program)).OK(t)))
	w.write("rouse", "#!/bin/sh\necho \"$@\" >>\"$ROUSE_HOME/flushes\"\n")
	w.program = w.home.Path("roused")
	w.start(setup{Tick: time.Millisecond, StaleFor: time.Millisecond})
	alerts := alert.Open(w.home)
	await := func(all, open, flushes int) {
		t.Helper()
		testkit.Until(t, "alerts and flushes", func() bool {
			return len(testkit.Call(alerts.List()).OK(t)) == all && len(testkit.Call(alerts.Active()).OK(t)) == open &&
				w.read("flushes") == strings.Repeat("alert flush\n", flushes)
		})
	}
	fail := func() {
		failed := fact(api.TurnFailed, w.begin("private request"))
		failed.Text = "the agent said something private"
		w.sync(failed)
	}
	testkit.Equal(t, "stale with no agent", w.health().WatcherStale, false)

	w.write("watcher-heartbeat", "")
	testkit.Check(t, w.Register(w.ctx, "a"))
	fail()
	await(1, 0, 0)
	if first := testkit.Call(alerts.List()).OK(t)[0]; first.Key != alert.MessageFailed || first.Agent != "a" || strings.Contains(first.Reason, "private") {
		t.Fatalf("got %+v", first)
	}

	testkit.Check(t, os.Chtimes(w.home.WatcherHeartbeat(), time.Time{}, time.Now().Add(-31*time.Second)))
	testkit.Equal(t, "stale", w.health().WatcherStale, true)
	await(2, 1, 1)
	fail()
	await(3, 1, 2)

	w.write("watcher-heartbeat", "fresh")
	await(3, 0, 2)
	testkit.Equal(t, "stale", w.health().WatcherStale, false)
	testkit.Equal(t, "log", []int{w.logged("heartbeat has stopped"), w.logged("fresh again"), w.logged("private request")}, []int{1, 1, 0})
}
