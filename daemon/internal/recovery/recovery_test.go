package recovery_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/recovery"
	"rouse/daemon/internal/slow"
	"rouse/daemon/internal/testkit"
)

const never = 1000 * time.Hour

func await(ctx context.Context, d time.Duration, err error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return err
	}
}

func TestBootRunsInWavesAndWaitsForNothingThatOverruns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		log, start := zap.New(core), time.Now()
		step := func(name string, patience, takes time.Duration, err error) recovery.Step {
			return recovery.Step{Name: name, Patience: patience, Run: func(ctx context.Context) error {
				log.Info(name + " starts")
				return await(ctx, takes, err)
			}}
		}
		provider := func(name recovery.Name, dispatch time.Duration, err error, after ...recovery.Name) recovery.Provider {
			resume := step(string(name), 0, dispatch, err).Run
			outcome := func(ctx context.Context) (string, error) { return "done", await(ctx, time.Minute, nil) }
			return recovery.Provider{Name: name, After: after, Claim: func(*db.Tx) (recovery.Claimed, error) {
				return recovery.Claimed{
					Hold:   []api.AgentName{api.AgentName(name)},
					Resume: func(ctx context.Context) (recovery.Outcome, error) { return outcome, resume(ctx) },
				}, nil
			}}
		}
		c := testkit.Call(recovery.New(recovery.Plan{
			Prepare:  []recovery.Step{step("registry", 0, time.Second, nil)},
			Connect:  []recovery.Step{step("chat", 30*time.Second, never, nil), step("plugin", 20*time.Second, time.Hour, errors.New("late"))},
			Services: []recovery.Step{step("service", 0, never, nil)},
			Providers: []recovery.Provider{
				provider("tasks", time.Second, nil),
				provider("chat turns", never, nil, "tasks"),
				provider("workflows", time.Second, errors.New("declined"), "tasks"),
				provider("wakes", time.Second, nil, "tasks", "workflows"),
			},
			Hold: func(agent api.AgentName) func() { return func() { log.Info(string(agent) + " is released") } },
		}, log, slow.New(zap.NewNop()))).OK(t)

		testkit.Check(t, c.Claim(nil))
		testkit.Equal(t, "acts during the claim", logs.Len(), 0)
		ctx, pause := context.WithTimeout(t.Context(), 2*time.Hour)
		defer pause()
		time.AfterFunc(30*time.Second, func() { log.Info(fmt.Sprint("not yet ", c.PlatformsReady())) })
		time.AfterFunc(32*time.Second, func() { log.Info(fmt.Sprint("by now ", c.PlatformsReady())) })
		c.Run(ctx)

		seconds := map[string]float64{}
		for _, entry := range logs.All() {
			seconds[entry.Message] = entry.Time.Sub(start).Seconds()
		}
		testkit.Equal(t, "timeline", seconds, map[string]float64{
			"registry starts": 0, "chat starts": 1, "plugin starts": 1, "not yet false": 30, "by now true": 32,
			"service starts": 31, "tasks starts": 31, "tasks is released": 32, "recovery of tasks: done": 92,
			"chat turns starts": 32, "chat turns is released": 7200,
			"workflows starts": 32, "workflows is released": 33, "recovery of workflows failed": 33,
			"wakes starts": 33, "wakes is released": 34, "recovery of wakes: done": 94,
			"plugin failed": 3601,
		})
	})
}

func TestPlanThatCannotRunIsRefused(t *testing.T) {
	for words, providers := range map[string][]recovery.Provider{
		"does not come before": {{Name: "a", After: []recovery.Name{"b"}}, {Name: "b", After: []recovery.Name{"a"}}},
		"two recovery":         {{Name: "a"}, {Name: "a"}},
	} {
		testkit.Call(recovery.New(recovery.Plan{Providers: providers}, nil, nil)).Fails(t, api.Internal, words)
	}
}

func TestStepsThatFindTheDatabaseFullOrLockedAreRunAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries []string
		flaky := func(name string, kind api.ErrorKind) error {
			if tries = append(tries, name); len(tries)%3 != 0 {
				return api.Errorf(kind, "not now")
			}
			return nil
		}
		c := testkit.Call(recovery.New(recovery.Plan{
			Prepare: []recovery.Step{{Run: func(context.Context) error { return flaky("prepare", api.Unavailable) }}},
			Providers: []recovery.Provider{{Claim: func(*db.Tx) (recovery.Claimed, error) {
				return recovery.Claimed{Resume: func(context.Context) (recovery.Outcome, error) { return nil, flaky("resume", api.DiskFull) }}, nil
			}}},
		}, zap.NewNop(), slow.New(zap.NewNop()))).OK(t)
		testkit.Check(t, c.Claim(nil))
		c.Run(t.Context())
		testkit.Equal(t, "tries", tries, []string{"prepare", "prepare", "prepare", "resume", "resume", "resume"})
	})
}

func TestBootWaitsOnlyAsLongAsItsStepsTakeAndNamesTheSlowOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		takes := func(ctx context.Context) error { return await(ctx, 2*time.Second, nil) }
		c, start := testkit.Call(recovery.New(recovery.Plan{
			Connect: []recovery.Step{{Name: "chat", Patience: time.Hour, Run: takes}},
			Providers: []recovery.Provider{{Name: "tasks", Claim: func(*db.Tx) (recovery.Claimed, error) {
				return recovery.Claimed{Resume: func(ctx context.Context) (recovery.Outcome, error) { return nil, takes(ctx) }}, takes(t.Context())
			}}},
		}, zap.NewNop(), slow.New(zap.New(core)))).OK(t), time.Now()
		testkit.Check(t, c.Claim(nil))
		c.Run(t.Context())
		testkit.Equal(t, "took", time.Since(start), 6*time.Second)
		for _, words := range []string{"sync step: claim of tasks", "slow step: chat", "sync step: recovery of tasks"} {
			testkit.Equal(t, words, logs.FilterMessageSnippet(words).Len(), 1)
		}
	})
}
