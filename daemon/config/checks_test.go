package config

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestStartUpChecksClampOrWarn(t *testing.T) {
	const emits, dead, ceiling = "monitor.emit_command: date\n", "MONITOR_ORCH_DEAD_THRESHOLD_S", "MONITOR_ORCH_STALE_PASTE_CEILING_S"
	for name, c := range map[string]struct {
		file     string
		env      environment
		value    string
		source   Source
		warnings []string
	}{
		"no emits, no clamp":            {"", nil, "300", FromDefault, nil},
		"emits clamp":                   {emits, nil, "1320", Clamped, nil},
		"a threshold equal to the gap":  {emits, environment{dead: "1260"}, "1320", Clamped, nil},
		"a threshold above the gap":     {emits, environment{dead: "1261"}, "1261", dead, nil},
		"the clamp reaches the ceiling": {emits, environment{ceiling: "1320"}, "300", FromDefault, []string{"threshold stays at 300"}},
		"no time for a resubmit":        {"", environment{dead: "270"}, "270", dead, []string{"before any resubmit"}},
		"the clamp makes that time":     {emits, environment{dead: "270"}, "1320", Clamped, nil},
		"a threshold at the ceiling":    {"", environment{dead: "30m"}, "1800", dead, []string{"never reached"}},
		"a repository with no token":    {"alerts.github.repo: a/b", nil, "300", FromDefault, []string{"alerts.github.token"}},
	} {
		cfg := mustLoad(t, c.file, c.env)
		if got := setting(cfg, deadThresholdKey); got.Value != c.value || got.Source != c.source || !slices.EqualFunc(cfg.Warnings, c.warnings, strings.Contains) {
			t.Errorf("%s: got %v, %q", name, got, cfg.Warnings)
		}
	}
}

func TestTheHeartbeatIsTheLeastMultipleThatCoversTheFloor(t *testing.T) {
	if got := Default().Monitor.FullStateHeartbeat; got != 1200*time.Second {
		t.Errorf("the default is %v", got)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		interval, floor := time.Duration(1+random.IntN(50)), time.Duration(random.IntN(200))
		got := FullStateHeartbeat(interval, floor)
		if got%interval != 0 || got < max(floor, interval) || (got > interval && got-interval >= floor) {
			t.Fatalf("interval %d, floor %d: got %d", interval, floor, got)
		}
	}
}
