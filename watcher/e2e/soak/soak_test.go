package soak

import (
	"cmp"
	"flag"
	"os"
	"testing"
	"time"

	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/soak/check"
)

var (
	full     = flag.Bool("full", false, "run at full size, on rouse's default settings")
	seed     = flag.Uint64("seed", 1, "seed of the work and the faults")
	duration = flag.Duration("duration", 0, "how long the load lasts, if not the usual time")
	standIns = flag.Int("agents", 0, "how many stand-ins run, if not the usual number")
	claudes  = flag.Int("real", -1, "how many real agents run, if not the usual number")
)

var (
	long = Settings{StandIns: 100, Real: 5, Duration: 30 * time.Minute, Pause: 25 * time.Second, Beat: 6 * time.Second}
	// On a busy host the default grace would leave a frozen agent for two minutes.
	short = Settings{
		StandIns: 8, Real: 1, Duration: 45 * time.Second, Pause: 2 * time.Second, Beat: time.Second,
		Config: "monitor.watcher: {paste_response_grace_seconds: 30, retry_backoff_seconds: 2}",
	}
)

func TestMain(m *testing.M) { os.Exit(rig.Isolate(m.Run)) }

func TestSoak(t *testing.T) {
	t.Parallel()
	s := short
	if *full {
		s = long
	}
	s.Seed, s.Duration, s.StandIns = *seed, cmp.Or(*duration, s.Duration), cmp.Or(*standIns, s.StandIns)
	if *claudes >= 0 {
		s.Real = *claudes
	}
	run := Begin(t, s)
	began := time.Now()
	run.Storm()
	took := time.Since(began).Round(time.Second)
	report := check.Run(run.Drain())
	t.Logf("seed %d, %d stand-ins and %d real agents, %v of load\n%s", s.Seed, s.StandIns, s.Real, took, report.Summary())
	for _, breach := range report.Breaches {
		t.Error(breach)
	}
}
