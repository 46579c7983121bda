// Package supervise is the watcher: the edge at which the rules in liveness meet
// processes, tmux, files and the daemon.
package supervise

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/event"
	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/internal/notify"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/tmux"
)

const (
	// heartbeatEvery is also the longest that an agent goes without a pass.
	heartbeatEvery = 5 * time.Second
	// stuckPass is longer than all the time limits within one pass.
	stuckPass = 2 * time.Minute
)

// Watcher supervises the agents of one home.
type Watcher struct {
	home   home.Home
	id     string
	self   string
	config config.Config
	log    *zap.Logger
	daemon api.Client
	alerts alert.Store
	counts *counts

	hub       *signals.Hub
	clock     *clock
	fleet     *fleet
	servers   *servers
	connected atomic.Bool
	// announced are children that the daemon has named and the watcher has not met.
	announced chan api.AgentName
	emit      atomic.Pointer[emit]
	probes    chan struct{}

	// admitting is held while an agent is checked against the others and added.
	admitting sync.Mutex
	mu        sync.Mutex
	agents    map[api.AgentName]*agent
	accounts  map[api.AgentName]*account
	// spawn runs a loop for as long as the watcher runs.
	spawn func(loop func(context.Context) error)
}

// New returns the watcher of a home. The caller must hold that home's lock.
func New(h home.Home, cfg config.Config, log *zap.Logger) (*Watcher, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	hub, err := signals.NewHub()
	if err != nil {
		return nil, err
	}
	w := &Watcher{
		home: h, id: h.ID(), self: self, config: cfg, log: log, daemon: api.NewClient(h.DaemonSocket()), alerts: alert.Open(h).Logged(log),
		hub: hub, clock: newClock(signals.ModTime(h.WatcherHeartbeat())), agents: map[api.AgentName]*agent{},
		announced: make(chan api.AgentName), accounts: map[api.AgentName]*account{}, counts: newCounts(),
	}
	w.fleet, w.probes = newFleet(w), make(chan struct{})
	w.servers = &servers{w: w, bySocket: map[string]*tmux.Server{}, panes: map[placement]*agent{}}
	return w, nil
}

// Run supervises until ctx ends, and calls ready once it serves. The agents go
// on as they are.
func (w *Watcher) Run(ctx context.Context, ready func()) error {
	defer w.servers.close()
	defer w.daemon.Close()
	for _, warning := range w.config.Warnings {
		w.log.Warn(warning)
	}
	if err := w.loadAll(); err != nil {
		return err
	}
	listener, err := proc.Listen(w.home.WatcherSocket())
	if err != nil {
		return err
	}
	w.log.Info("the watcher started", event.WatcherStarted.Field(), zap.String("version", home.Version), zap.Int("pid", os.Getpid()))
	w.fleet.step()
	w.heartbeat()

	loops, ctx := errgroup.WithContext(ctx)
	w.spawn = func(loop func(context.Context) error) { loops.Go(func() error { return loop(ctx) }) }
	w.each(func(a *agent) { w.spawn(a.run) })
	notifier := notify.New(w.alerts, w.config, w.log, w.ring)
	for _, loop := range []func(context.Context) error{
		w.hub.Run, w.followDaemon, w.meetChildren, w.keepTime, w.fleet.probe, w.runEmits, notifier.Run, w.serveMetrics,
		func(ctx context.Context) error { notifier.Heartbeat(ctx, w.Healthy); return nil },
		func(ctx context.Context) error { return w.serve(ctx, listener) },
	} {
		w.spawn(loop)
	}
	ready()
	defer w.log.Info("the watcher stopped; the agents go on", event.WatcherStopped.Field())
	return loops.Wait()
}

func (w *Watcher) loadAll() error {
	names, err := record.Names(w.home)
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, err := w.load(name); err != nil {
			w.log.Error("the agent is not supervised until `rouse up` is run for it again", zap.String("agent", string(name)), zap.Error(err))
		}
	}
	return nil
}

func (w *Watcher) load(name api.AgentName) (*agent, error) {
	folder := record.Of(w.home, name)
	rec, err := folder.Load()
	if err != nil {
		return nil, err
	}
	return w.add(folder, rec)
}

func (w *Watcher) add(folder *record.Folder, rec record.Record) (*agent, error) {
	a, err := w.newAgent(folder.Name, folder, rec)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.agents[folder.Name] = a
	return a, nil
}

// keepTime notices lost time, and gives every agent its pass.
func (w *Watcher) keepTime(ctx context.Context) error {
	_, lost := w.clock.now()
	for beats, n := time.Tick(beat), 1; ; n++ {
		select {
		case <-ctx.Done():
			return nil
		case <-w.probes:
			n--
			continue
		case <-beats:
		}
		if _, total := w.clock.now(); total != lost {
			w.log.Warn("the watcher stalled, the host slept or the clock stepped; no agent is charged for it", zap.Duration("lost", total-lost))
			lost = total
		}
		if holds := w.fleet.holds(); holds.Auth.Stands() || holds.OrchestratorFirst || n%int(heartbeatEvery/beat) == 0 {
			w.fleet.step()
		}
		if n%int(heartbeatEvery/beat) == 0 {
			w.wakeAll()
			w.heartbeat()
		}
	}
}

// Healthy reports whether every agent's loop is getting on.
func (w *Watcher) Healthy() bool {
	now := w.clock.running()
	return !slices.ContainsFunc(w.all(), func(a *agent) bool {
		since := time.Duration(a.passSince.Load())
		return since != 0 && now-since > stuckPass+w.config.Monitor.Watcher.TermGrace
	})
}

// Progress returns nil if the agents' loops, the clock's and the socket all still turn.
func (w *Watcher) Progress(ctx context.Context) error {
	if !w.Healthy() {
		return errors.New("an agent's pass is stuck")
	}
	select {
	case w.probes <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	client := NewClient(w.home)
	defer client.Close()
	_, err := client.Health(ctx)
	return err
}

func (w *Watcher) heartbeat() {
	if !w.Healthy() {
		return
	}
	// Empty, so that a full disk does not stop it.
	now, path := time.Now(), w.home.WatcherHeartbeat()
	if err := os.Chtimes(path, now, now); errors.Is(err, os.ErrNotExist) {
		_ = os.WriteFile(path, nil, 0o600)
	}
}

func (w *Watcher) find(name api.AgentName) *agent {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.agents[name]
}

// named is find, for a name that a user gave.
func (w *Watcher) named(name api.AgentName) (*agent, error) {
	if a := w.find(name); a != nil {
		return a, nil
	}
	return nil, api.Errorf(api.NotFound, "there is no agent %q", name)
}

// all returns the agents by name.
func (w *Watcher) all() []*agent {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.agents), func(a, b *agent) int { return cmp.Compare(a.name(), b.name()) })
}

func (w *Watcher) each(do func(*agent)) {
	for _, a := range w.all() {
		do(a)
	}
}

func (w *Watcher) wakeAll() { w.each((*agent).wake) }
