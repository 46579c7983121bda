// Package recovery boots the daemon in two phases. First each provider claims
// what the last process left, before anything is served. Then that work is
// resumed in the background, in the order of the providers' dependencies.
package recovery

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/retry"
	"rouse/daemon/internal/slow"
)

// Name names a provider.
type Name string

// Provider recovers one kind of work.
type Provider struct {
	Name Name
	// After names the providers that must have dispatched before this one
	// resumes. They come before it in the Plan, which rules out a cycle.
	After []Name
	// Claim takes over the rows of earlier boots. It must act on nothing
	// outside tx, since the boot can still fail.
	Claim func(tx *db.Tx) (Claimed, error)
}

// Claimed is the work that a provider took over. The zero value is none.
type Claimed struct {
	// Hold names agents whose queued input must wait until Resume has returned.
	Hold []api.AgentName
	// Resume returns once the work is dispatched, not once it is done.
	Resume func(context.Context) (Outcome, error)
}

// Outcome waits for dispatched work, and sums it up for the log.
type Outcome func(context.Context) (string, error)

// Step is start-up work that runs while the socket already serves.
type Step struct {
	Name string
	// Patience is how long the boot waits for a Connect step. One that takes
	// longer is not cancelled.
	Patience time.Duration
	Run      func(context.Context) error
}

// Plan is all that a boot does, in order. A failed Step or Resume is logged,
// and holds up nothing. A Prepare step or a Resume that finds the database full
// or locked is run again until it is not.
type Plan struct {
	Providers []Provider
	// Prepare steps run one by one, and Connect steps all at once.
	Prepare, Connect []Step
	// Services start once the platforms are ready, and may run until the pause.
	Services []Step
	// Hold keeps an agent's queued input back until release is called.
	Hold func(api.AgentName) (release func())
}

// Coordinator carries out a Plan.
type Coordinator struct {
	plan    Plan
	log     *zap.Logger
	monitor *slow.Monitor
	waves   map[Name]*wave
	ready   atomic.Bool
	running sync.WaitGroup
}

type wave struct {
	Claimed
	releases   []func()
	dispatched chan struct{}
}

// New checks the plan's dependencies.
func New(plan Plan, log *zap.Logger, monitor *slow.Monitor) (*Coordinator, error) {
	c := &Coordinator{plan: plan, log: log, monitor: monitor, waves: map[Name]*wave{}}
	for _, provider := range plan.Providers {
		if i := slices.IndexFunc(provider.After, func(name Name) bool { return c.waves[name] == nil }); i >= 0 {
			return nil, fmt.Errorf("the recovery provider %q depends on %q, which does not come before it", provider.Name, provider.After[i])
		}
		if c.waves[provider.Name] != nil {
			return nil, fmt.Errorf("two recovery providers are named %q", provider.Name)
		}
		c.waves[provider.Name] = &wave{dispatched: make(chan struct{})}
	}
	return c, nil
}

// Claim is the first phase. Nothing may be served until tx has committed.
func (c *Coordinator) Claim(tx *db.Tx) error {
	for _, provider := range c.plan.Providers {
		w := c.waves[provider.Name]
		err := c.monitor.SlowSync("claim of "+string(provider.Name), func() (err error) {
			w.Claimed, err = provider.Claim(tx)
			return err
		})
		if err != nil {
			return fmt.Errorf("cannot recover %s: %w", provider.Name, err)
		}
		for _, agent := range w.Hold {
			w.releases = append(w.releases, c.plan.Hold(agent))
		}
	}
	return nil
}

// PlatformsReady reports that the boot waits for no Connect step any more.
func (c *Coordinator) PlatformsReady() bool {
	return c.ready.Load() || len(c.plan.Prepare)+len(c.plan.Connect) == 0
}

// Run is the second phase. It returns once all that it started has ended.
func (c *Coordinator) Run(ctx context.Context) {
	defer c.running.Wait()
	for _, step := range c.plan.Prepare {
		c.report(ctx, step.Name, c.outwait(ctx, step.Name, func() error { return step.Run(ctx) }))
	}
	var connecting sync.WaitGroup
	for _, step := range c.plan.Connect {
		connecting.Go(func() { c.connect(ctx, step) })
	}
	connecting.Wait()
	if ctx.Err() != nil {
		return
	}
	c.ready.Store(true)
	for _, service := range c.plan.Services {
		c.running.Go(func() { c.report(ctx, service.Name, service.Run(ctx)) })
	}
	c.resumeAll(ctx)
}

func (c *Coordinator) connect(ctx context.Context, step Step) {
	patience, done := context.WithTimeout(ctx, step.Patience)
	c.running.Go(func() {
		defer done()
		c.report(ctx, step.Name, c.monitor.SlowStep(step.Name, func() error { return step.Run(ctx) }))
	})
	<-patience.Done()
}

func (c *Coordinator) resumeAll(ctx context.Context) {
	for _, provider := range c.plan.Providers {
		c.running.Go(func() {
			label := "recovery of " + string(provider.Name)
			outcome, err := c.dispatch(ctx, provider, label)
			if err == nil && outcome != nil {
				var summary string
				if summary, err = outcome(ctx); err == nil {
					c.log.Info(label + ": " + summary)
				}
			}
			c.report(ctx, label, err)
		})
	}
}

func (c *Coordinator) dispatch(ctx context.Context, provider Provider, label string) (outcome Outcome, err error) {
	w := c.waves[provider.Name]
	defer close(w.dispatched)
	for _, name := range provider.After {
		<-c.waves[name].dispatched
	}
	if w.Resume != nil && ctx.Err() == nil {
		err = c.outwait(ctx, label, func() (err error) {
			outcome, err = w.Resume(ctx)
			return err
		})
	}
	for _, release := range w.releases {
		release()
	}
	return outcome, err
}

func (c *Coordinator) outwait(ctx context.Context, label string, work func() error) (err error) {
	_ = retry.Until(ctx, c.log, "finish the "+label, func() error {
		if err = c.monitor.SlowSync(label, work); retry.Passing(err) {
			return err
		}
		return nil
	})
	return err
}

// report logs a failure, unless the pause caused it.
func (c *Coordinator) report(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		c.log.Error(what+" failed", zap.Error(err))
	}
}
