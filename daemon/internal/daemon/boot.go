package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/event"
	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/delegation"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/fleet"
	"rouse/daemon/internal/lifecycle"
	"rouse/daemon/internal/platform"
	"rouse/daemon/internal/plugin"
	"rouse/daemon/internal/recovery"
	"rouse/daemon/internal/sandbox"
	"rouse/daemon/internal/schedule"
	"rouse/daemon/internal/server"
	"rouse/daemon/internal/slow"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/tasks"
	"rouse/daemon/internal/workflow"
	"rouse/daemon/service"
)

// drainLimit bounds the wait for clients that are slow to read their replies.
const drainLimit = time.Second

// reconcilePatience is how long the boot waits for a reconcile.
const reconcilePatience = 20 * time.Second

var errConfig = errors.New("the configuration cannot be used")

type daemon struct {
	home        home.Home
	config      config.Config
	log         *zap.Logger
	options     Options
	monitor     *slow.Monitor
	db          *db.DB
	store       *store.Store
	tasks       *tasks.Runner
	sandboxes   *sandbox.Manager
	delegator   *delegation.Delegator
	workflows   *workflow.Engine
	schedules   *schedule.Scheduler
	platforms   *platform.Hub
	fleet       *fleet.Fleet
	plugins     *plugin.Registry
	coordinator *recovery.Coordinator
	restarter   *lifecycle.Restarter
	restartDue  events.Bell
	// flush rings when there may be an alert that no watcher will send.
	flush   events.Bell
	boot    lifecycle.Boot
	pausing atomic.Bool
}

// boot opens the database, and claims what the last daemon left.
func boot(h home.Home, log *zap.Logger, options Options) (d *daemon, err error) {
	d = &daemon{home: h, log: log, options: options, monitor: slow.New(log), restartDue: events.NewBell(), flush: events.NewBell()}
	if d.config, err = config.Load(h, os.Getenv); err != nil {
		return nil, fmt.Errorf("%w: %w", errConfig, err)
	}
	if d.db, err = db.Open(h.Database(), d.monitor, options.Database); err != nil {
		return nil, err
	}
	if d.store, err = store.New(d.db, log, time.Now); err != nil {
		return nil, err
	}
	if d.tasks, err = tasks.New(d.db, log); err != nil {
		return nil, err
	}
	d.sandboxes = sandbox.New(d.db, log, h.Path("sandboxes"))
	d.delegator = delegation.New(delegation.Parts{
		DB: d.db, Log: log, Store: d.store, Sandboxes: d.sandboxes, MaxChildren: d.config.Delegation.MaxChildren, NextID: d.tasks.NextID,
	})
	d.addUnattended()
	if err := d.addPlatforms(); err != nil {
		return nil, err
	}
	d.fleet = fleet.New(d.platforms, d.config.NATS, options.FleetRecheck)
	d.addPlugins()
	if d.coordinator, err = recovery.New(d.plan(), log, d.monitor); err != nil {
		return nil, err
	}
	err = d.db.WithWriteLock(func(tx *db.Tx) (err error) {
		if d.boot, err = lifecycle.Begin(tx, time.Now()); err != nil {
			return err
		}
		return d.coordinator.Claim(tx)
	})
	d.restarter = &lifecycle.Restarter{
		Supervised: func() bool { return service.Supervised(h, home.Daemon, os.Getenv) },
		Quiet:      options.Quiet, Boot: d.boot, Log: log,
		AtRisk: d.tasks.Running, Due: d.restartDue.Ring,
		Bootable: func() error { _, err := config.Load(h, os.Getenv); return err },
	}
	return d, err
}

// plan, work and routes are where a new kind of work joins the daemon.
func (d *daemon) plan() recovery.Plan {
	return recovery.Plan{
		Hold: d.store.Hold,
		Providers: []recovery.Provider{
			{Name: "sandboxes", Claim: d.sandboxes.Recover},
			{Name: "tasks", Claim: d.tasks.Recover},
			{Name: "agent tasks", Claim: d.delegator.Recover},
			{Name: "workflows", After: []recovery.Name{"tasks", "agent tasks"}, Claim: d.workflows.Recover},
			{Name: "schedules", Claim: d.schedules.Recover},
			{Name: "results", After: []recovery.Name{"workflows"}, Claim: d.store.RecoverResults},
			{Name: "turns", After: []recovery.Name{"workflows"}, Claim: d.store.Recover},
			{Name: "platform turns", After: []recovery.Name{"results", "turns"}, Claim: d.platforms.Recover},
		},
		Prepare: []recovery.Step{
			{Name: "plugin registry", Run: d.plugins.Rebuild},
			{Name: "schedule reconcile", Run: d.schedules.Reconcile},
		},
		Connect: append([]recovery.Step{
			{Name: "sandbox reconcile", Patience: reconcilePatience, Run: d.sandboxes.Reconcile},
			{Name: "plugin reconcile", Patience: d.options.PluginPatience, Run: d.plugins.Reconcile},
		}, d.platforms.Connects()...),
		Services: []recovery.Step{
			{Name: "sandboxes", Run: d.sandboxes.Serve},
			{Name: "schedules", Run: d.schedules.Serve},
			{Name: "plugins", Run: d.plugins.Serve},
			{Name: "boot announcement", Run: d.announceBoot},
		},
	}
}

func (d *daemon) work() []lifecycle.Work {
	return []lifecycle.Work{d.store, d.tasks, d.delegator, d.workflows, d.schedules}
}

func (d *daemon) routes() []server.Routes {
	system := server.System{
		Health: d.health, ApplyChange: d.restarter.ApplyChange, Slow: d.monitor.Recent, Backup: d.db.Backup, Prune: d.prune,
		Metrics: d.metrics, Check: d.db.Check,
	}
	return []server.Routes{
		server.Messages(d.store, d.fleet, d.monitor), server.Tasks(d.tasks, d.delegator), server.Delegations(d.delegator, d.store, d.sandboxes),
		server.Workflows(d.workflows), server.Schedules(d.schedules), system.Routes(),
		server.Plugins(d.plugins), server.Report(d.db), server.Hosts(d.fleet),
	}
}

// serve returns after the pause that stop or a requested restart begins.
func (d *daemon) serve(stop context.Context) error {
	var listener net.Listener
	if err := d.monitor.SlowSync("socket bind", func() (err error) {
		listener, err = d.options.Listen(d.home.DaemonSocket())
		return err
	}); err != nil {
		return err
	}
	requests, endRequests := context.WithCancelCause(context.Background())
	defer endRequests(api.ErrGoingDown)
	web := &http.Server{
		Handler: server.Handler(d.routes()...), ErrorLog: zap.NewStdLog(d.log),
		BaseContext: func(net.Listener) context.Context { return requests },
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	d.log.Info("the daemon is serving", event.DaemonStarted.Field(), zap.Int("pid", os.Getpid()), zap.String("version", home.Version), zap.Int64("boot", d.boot.ID))
	service.Ready()

	var background sync.WaitGroup
	admitting, stopAdmitting := context.WithCancel(context.Background())
	loop := newLoop(d)
	background.Go(func() { d.coordinator.Run(admitting) })
	background.Go(func() { loop.run(requests) })
	// It goes on through the pause, which can outlast a watchdog period.
	background.Go(func() { service.Watchdog(requests, loop.progress) })

	var serveErr error
	select {
	case <-stop.Done():
	case <-d.restartDue:
	case serveErr = <-failed:
	}
	stopAdmitting()
	defer context.AfterFunc(stop, d.restarter.Stop)()
	if err := d.pause(); err != nil {
		return err
	}
	endRequests(api.ErrGoingDown)
	drain, cancel := context.WithTimeout(context.Background(), drainLimit)
	defer cancel()
	// A client that has not read its reply by then loses nothing that is stored.
	_ = web.Shutdown(drain)
	background.Wait()
	d.platforms.Close()
	d.workflows.Close()
	if stop.Err() != nil {
		d.restarter.Stop()
	}
	return errors.Join(serveErr, d.db.Close())
}

func (d *daemon) pause() error {
	d.pausing.Store(true)
	service.Stopping()
	summary, err := lifecycle.Pause{
		DB: d.db, Boot: d.boot, Work: d.work(), CheckpointLimit: d.options.CheckpointLimit, SettleLimit: d.options.SettleLimit,
	}.Run()
	if err == nil {
		d.log.Info("the daemon has paused", event.DaemonStopped.Field(), zap.Int("parked", summary.Parked), zap.Int("queued", summary.Queued),
			zap.Int("finished", summary.Finished), zap.Int("interrupted", summary.Interrupted))
	}
	return err
}

func (d *daemon) health() (api.Health, error) {
	stale, err := d.watcherStale(time.Now())
	return api.Health{
		PID: os.Getpid(), Version: home.Version, Boot: d.boot.ID, LastPause: d.boot.LastPause,
		PlatformsReady: d.coordinator.PlatformsReady(), Pausing: d.pausing.Load(),
		Supervised: d.restarter.Supervised(), WatcherStale: stale,
	}, err
}

func (d *daemon) metrics() (api.Metrics, error) {
	var text strings.Builder
	err := d.store.WriteMetrics(&text)
	d.db.WriteMetrics(&text)
	return api.Metrics{Text: text.String()}, err
}

func (d *daemon) prune(ctx context.Context, before time.Time) (api.Pruned, error) {
	pruned, err := d.store.Prune(ctx, before)
	if err == nil {
		pruned.Tasks, err = d.tasks.Prune(ctx, before)
	}
	if err == nil {
		var agentTasks int
		agentTasks, err = d.delegator.Prune(ctx, before)
		pruned.Tasks += agentTasks
	}
	if err == nil {
		pruned.Workflows, err = d.workflows.Prune(ctx, before)
	}
	if err == nil {
		pruned.ScheduledRuns, err = d.schedules.Prune(ctx, before)
	}
	if err == nil {
		err = d.platforms.Prune(ctx, before)
	}
	if err == nil {
		var remote int
		remote, err = d.fleet.Prune(ctx, before)
		pruned.Messages += remote
	}
	if err != nil {
		return pruned, err
	}
	d.log.Info("history was pruned", zap.Time("before", before), zap.Int("messages", pruned.Messages), zap.Int("tasks", pruned.Tasks))
	return pruned, d.db.Shrink(ctx)
}
