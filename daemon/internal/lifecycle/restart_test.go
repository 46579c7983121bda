package lifecycle_test

import (
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/lifecycle"
	"rouse/daemon/internal/testkit"
)

func TestRestartWaitsForQuietAndHappensOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, due := time.Now(), make(chan time.Duration, 10)
		r := &lifecycle.Restarter{
			Supervised: func() bool { return true }, Quiet: 2500 * time.Millisecond, Log: zap.NewNop(), Bootable: func() error { return nil },
			AtRisk: func() []api.TaskID { return []api.TaskID{"build"} },
			Due:    func() { due <- time.Since(start) },
		}
		ask := func(mode api.RestartMode) api.RestartReply {
			return testkit.Call(r.ApplyChange(api.Restart{Mode: mode})).OK(t)
		}
		testkit.Call(r.ApplyChange(api.Restart{Mode: "soon"})).Fails(t, api.Invalid, "soon")
		testkit.Equal(t, "reply", ask(api.RestartIfIdle), api.RestartReply{Refusal: "a shell task is running", Tasks: []api.TaskID{"build"}})
		<-time.After(time.Minute)
		for range 3 {
			<-time.After(2 * time.Second)
			ask(api.RestartAlways)
		}
		testkit.Equal(t, "due after", <-due, 68500*time.Millisecond)
		testkit.Equal(t, "queued during the pause", ask("").Queued, true)
		<-time.After(time.Minute)
		testkit.Equal(t, "further restarts", len(due), 0)
		r.Stop()
		testkit.Equal(t, "queued or restarting after a stop", ask("").Queued || r.Restarting(), false)
	})
}
