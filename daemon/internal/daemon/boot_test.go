package daemon

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/recovery"
	"rouse/daemon/internal/testkit"
)

func TestDefaultLimitsAreThoseOfTheManual(t *testing.T) {
	o := Options{}.withDefaults()
	testkit.Equal(t, "limits", fmt.Sprint(o.CheckpointLimit, o.SettleLimit, o.Quiet, o.PlatformPatience, o.PluginPatience), "5s 20s 2.5s 30s 20s")
	unit := testkit.Call(os.ReadFile("../../../deploy/roused.service")).OK(t)
	testkit.Equal(t, "the unit outwaits a pause", strings.Contains(string(unit), "\nTimeoutStopSec=30\n"), true)
}

func TestWavesGoFromTasksThroughWorkflowsAndResultsToPlatformTurns(t *testing.T) {
	w := newWorld(t)
	testkit.Check(t, w.home.Create())
	d := testkit.Call(boot(w.home, zap.NewNop(), Options{}.withDefaults())).OK(t)
	defer d.db.Close()
	after := map[recovery.Name][]recovery.Name{}
	for _, provider := range d.plan().Providers {
		if provider.After != nil {
			after[provider.Name] = provider.After
		}
	}
	testkit.Equal(t, "waves", after, map[recovery.Name][]recovery.Name{
		"workflows": {"tasks", "agent tasks"}, "results": {"workflows"}, "turns": {"workflows"}, "platform turns": {"results", "turns"},
	})
}

func TestSlowBindOfTheSocketIsRecorded(t *testing.T) {
	t.Parallel()
	const takes = 250 * time.Millisecond
	w := newWorld(t)
	testkit.Check(t, w.home.Create())
	d := testkit.Call(boot(w.home, zap.NewNop(), Options{Listen: func(string) (net.Listener, error) {
		<-time.After(takes)
		return nil, syscall.EIO
	}}.withDefaults())).OK(t)
	defer d.db.Close()
	testkit.Equal(t, "the bind's error is passed on", errors.Is(d.serve(t.Context()), syscall.EIO), true)
	testkit.Equal(t, "the bind is among the slow intervals", slices.ContainsFunc(d.monitor.Recent(), func(i api.Interval) bool {
		return i.Label == "socket bind" && i.Ms >= takes.Milliseconds()
	}), true)
}

func TestDispatchLoopThatRanLateSaysSo(t *testing.T) {
	w := serving(t, setup{Tick: time.Millisecond, StaleFor: time.Millisecond})
	testkit.Until(t, "the loop to turn", func() bool { return w.logged("heartbeat has stopped") > 0 })
	w.signal(syscall.SIGSTOP)
	stopped := time.Now()
	testkit.Until(t, "the loop to be overdue", func() bool { return time.Since(stopped) > 2*time.Second })
	w.signal(syscall.SIGCONT)
	testkit.Until(t, "the warning", func() bool { return w.logged("the dispatch loop ran") > 0 })
}
