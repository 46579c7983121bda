// Package soak keeps many agents at work under seeded faults, and gathers the
// evidence that package check judges.
package soak

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"rouse/daemon/api"
	"rouse/watcher/e2e/poll"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/soak/check"
	"rouse/watcher/e2e/standin"
)

// Settings size a run.
type Settings struct {
	Seed           uint64
	StandIns, Real int
	// Duration is that of the load. It stretches until each kind of fault has had its turn.
	Duration time.Duration
	// Pause is the mean time between two bursts of work for one agent.
	Pause time.Duration
	// Beat is the mean time between two faults, and the mean length of one.
	Beat time.Duration
	// Config is rouse's config file.
	Config string
}

// patience bounds a wait for rouse. It outlasts the longest back-off.
const patience = 6 * time.Minute

// ballast is an agent that stays down, so that writes for it reach nobody.
const ballast api.AgentName = "ballast"

// Run is one soak. Its methods belong to the test's goroutine.
type Run struct {
	*rig.Rig
	Settings
	Agents []*rig.Agent
	// plan orders the faults, and random draws for each as often as it takes.
	plan, random *rand.Rand
	// linger is how long after the drain a process may take to end.
	linger time.Duration

	// alive ends when the driver gives up on open work, and loaded when it stops adding more.
	alive, loaded  context.Context
	giveUp, unload context.CancelFunc
	lanes          sync.WaitGroup
	// followers counts the connections that the driver holds to the daemon.
	followers atomic.Int32

	mu       sync.Mutex
	evidence check.Evidence
}

// Begin starts rouse and the agents, and puts them to work.
func Begin(t rig.T, settings Settings) *Run {
	r := &Run{Rig: rig.New(t), Settings: settings, linger: rig.Patience}
	r.plan, r.random = rand.New(rand.NewPCG(r.Seed, 0)), rand.New(rand.NewPCG(r.Seed, 1))
	r.Keep, r.Quiet = cmp.Or(r.Keep, filepath.Join(os.TempDir(), "rouse-soak")), true
	// The mount goes with the rig's namespace.
	r.Must(unix.Mount("tmpfs", r.Mkdir(filepath.Base(r.Home.Dir)), "tmpfs", 0, "size=512m,mode=700"))
	r.Configure(r.Config)
	r.alive, r.giveUp = context.WithCancel(context.Background())
	r.loaded, r.unload = context.WithCancel(r.alive)
	t.Cleanup(func() {
		r.giveUp()
		r.lanes.Wait()
		r.save()
	})

	r.NewStandIn(ballast, standin.Faults{}).Up()
	r.Rouse("down", string(ballast))
	claude, standIn := r.layWitnesses()
	for i := range r.Real + r.StandIns {
		agent, program := r.NewClaude(api.AgentName(fmt.Sprint("claude", i))), claude
		if i >= r.Real {
			agent, program = r.NewStandIn(api.AgentName(fmt.Sprint("agent", i)), standin.Faults{Online: true}), standIn
		}
		agent.Flags = []string{"--program", program}
		r.Agents, r.evidence.Agents = append(r.Agents, agent.Up()), append(r.evidence.Agents, agent.Name)
	}
	r.load()
	return r
}

// Drain stops the load, waits for all that is open, and returns the evidence.
func (r *Run) Drain() check.Evidence {
	r.unload()
	deadline := time.AfterFunc(patience, r.giveUp)
	defer deadline.Stop()
	r.lanes.Wait()
	// Results go before messages, so an agent that answers this one is owed nothing.
	for _, agent := range r.Agents {
		last := r.newLane(agent, "last")
		last.rank = len(r.evidence.Jobs)
		r.lanes.Go(func() { last.carry(last.message()) })
	}
	r.lanes.Wait()
	r.gather()
	return r.evidence
}

// note changes the record, which the lanes share.
func (r *Run) note(change func(*check.Evidence)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.evidence)
}

// rest lets time pass, and reports whether ctx outlasted it.
func rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// within reports whether something came true in time.
func within(limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return poll.Until(ctx, done) == nil
}

// around returns a span between none and twice the mean.
func around(random *rand.Rand, mean time.Duration) time.Duration {
	return time.Duration(random.Int64N(2 * int64(mean)))
}
