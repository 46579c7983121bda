// Package plugin installs plugins and runs their programs: a reconcile at boot,
// a supervised service, and hooks on alerts and results.
package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/retry"
)

// Parts is what a Registry works with.
type Parts struct {
	DB   *db.DB
	Log  *zap.Logger
	Home home.Home
	// Generation is the boot that the registry will be built for.
	Generation  func() int64
	ApplyChange func(api.Restart) (api.RestartReply, error)
	// Backoff is the first wait before a service is started again.
	Backoff time.Duration
}

// Registry is one generation of plugins. Changes go to the disk, for the next.
type Registry struct {
	Parts
	shelf  shelf
	alerts alert.Store
	// disk is held while the shelf changes, or is read to be tidied.
	disk   sync.Mutex
	loaded atomic.Pointer[map[api.PluginName]*plugin]
	queued events.Topics[struct{}]
}

// plugin is an entry as this generation found it.
type plugin struct {
	entry
	name api.PluginName
	log  *zap.Logger
	launcher
	reconciling atomic.Bool
	servicePID  atomic.Int64
	lastFailure atomic.Pointer[string]
}

// New returns a Registry that is empty until its Rebuild.
func New(parts Parts) *Registry {
	return &Registry{Parts: parts, shelf: shelf(parts.Home.Path("plugins")), alerts: alert.Open(parts.Home)}
}

func (r *Registry) plugins() map[api.PluginName]*plugin {
	if loaded := r.loaded.Load(); loaded != nil {
		return *loaded
	}
	return nil
}

// Rebuild reads the plugins from disk. It runs nothing of them.
func (r *Registry) Rebuild(context.Context) error {
	r.disk.Lock()
	defer r.disk.Unlock()
	entries, err := r.shelf.scan()
	if err != nil {
		return err
	}
	loaded := map[api.PluginName]*plugin{}
	var broken []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		p := &plugin{entry: entries[name], name: name, log: r.Log.With(zap.String("plugin", string(name)))}
		p.launcher = newLauncher(r.Home, name, p.dir)
		p.reconciling.Store(p.active() && p.Reconcile != "")
		if loaded[name] = p; p.problem != nil && !p.disabled {
			p.log.Error("a broken plugin is skipped", zap.Error(p.problem))
			broken = append(broken, string(name))
		}
	}
	err = r.subscribe(loaded)
	r.loaded.Store(&loaded)
	if len(loaded) > 0 {
		r.Log.Info("the plugin registry was rebuilt", zap.Int64("generation", r.Generation()), zap.Int("plugins", len(loaded)))
	}
	return errors.Join(err, r.reportBroken(broken), r.shelf.tidy(entries))
}

func (r *Registry) reportBroken(names []string) error {
	reason := alert.StoredReason("broken and skipped: " + strings.Join(names, ", ") + "; see `rouse plugin list`")
	open, _ := r.alerts.Active()
	if slices.ContainsFunc(open, func(a alert.Alert) bool { return a.Key == alert.PluginBroken && a.Reason == reason }) {
		return nil
	}
	if err := r.alerts.Resolve("", alert.PluginBroken); err != nil || len(names) == 0 {
		return err
	}
	_, err := r.alerts.Raise(alert.Alert{Key: alert.PluginBroken, Reason: reason})
	return err
}

func (e entry) active() bool { return e.problem == nil && !e.disabled }

// sameAs reports whether a restart would leave the plugin as it runs.
func (e entry) sameAs(other entry) bool {
	return !e.active() && !other.active() || e.active() == other.active() && e.dir == other.dir && e.manifest == other.manifest
}

func (p *plugin) failed(what string, err error) {
	p.log.Error("the plugin's "+what+" failed", zap.Error(err))
	p.lastFailure.Store(new(fmt.Sprintf("its %s failed: %v", what, err)))
}

// Reconcile runs every plugin's reconcile at once, for as long as each takes.
func (r *Registry) Reconcile(ctx context.Context) error {
	var running sync.WaitGroup
	for _, p := range r.plugins() {
		if p.reconciling.Load() {
			running.Go(func() {
				defer p.reconciling.Store(false)
				if err := p.run(ctx, p.Reconcile, nil, nil); err != nil && ctx.Err() == nil {
					p.failed("reconcile", err)
				}
			})
		}
	}
	running.Wait()
	return nil
}

// Serve runs the services and the hooks until ctx ends.
func (r *Registry) Serve(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	hearsAlerts := false
	for _, p := range r.plugins() {
		if p.active() && p.Service != "" {
			running.Go(func() { p.supervise(ctx, r.Backoff) })
		}
		if p.active() && len(p.hooks()) > 0 {
			running.Go(func() {
				_ = retry.Until(ctx, p.log, "run a plugin's hooks", func() error { return r.runHooks(ctx, p) })
			})
			hearsAlerts = hearsAlerts || p.OnAlert != ""
		}
	}
	if !hearsAlerts {
		return nil
	}
	return retry.Until(ctx, r.Log, "queue alerts for plugins", func() error { return r.alerts.Follow(ctx, r.queueAlerts) })
}

// Change changes the shelf, and asks for the restart that applies it.
func (r *Registry) Change(change api.ChangePlugin) (api.PluginChanged, error) {
	r.disk.Lock()
	defer r.disk.Unlock()
	name, err := r.apply(change)
	if err != nil {
		return api.PluginChanged{}, err
	}
	var running entry
	if p := r.plugins()[name]; p != nil {
		running = p.entry
	}
	// A removal always restarts, or its events and its alert would stay.
	if now := r.shelf.read(name); change.Action != api.RemovePlugin && running.dir == now.dir && running.disabled == now.disabled && running.sameAs(now) {
		return api.PluginChanged{Name: name}, nil
	}
	reply, err := r.ApplyChange(api.Restart{Mode: change.Mode, User: change.User, Reason: fmt.Sprintf("plugin %s %s", change.Action, name)})
	return api.PluginChanged{Name: name, Restart: &reply}, err
}

func (r *Registry) apply(change api.ChangePlugin) (api.PluginName, error) {
	if err := change.Mode.Validate(); err != nil {
		return "", err
	}
	if change.Action == api.InstallPlugin {
		return r.shelf.install(change.Dir)
	}
	name := api.PluginName(strings.ToLower(string(change.Name)))
	if err := name.Validate(); err != nil {
		return "", err
	}
	if !exists(r.shelf.path(string(name))) {
		return "", api.Errorf(api.NotFound, "there is no plugin named %q: see `rouse plugin list`", name)
	}
	switch change.Action {
	case api.RemovePlugin:
		return name, r.shelf.remove(name)
	case api.EnablePlugin, api.DisablePlugin:
		return name, r.shelf.setDisabled(name, change.Action == api.DisablePlugin)
	default:
		return "", api.Errorf(api.Invalid, "there is no plugin action %q: use install, remove, enable or disable", change.Action)
	}
}

// List compares the disk with what runs.
func (r *Registry) List() (api.Plugins, error) {
	list := api.Plugins{Plugins: []api.Plugin{}}
	if r.loaded.Load() != nil {
		list.Generation = r.Generation()
	}
	entries, err := r.shelf.scan()
	backlog, countErr := r.backlog()
	running := r.plugins()
	for name, e := range entries {
		list.Plugins = append(list.Plugins, describe(name, e, running[name], backlog[name]))
	}
	for name, p := range running {
		if _, kept := entries[name]; !kept && p.active() {
			list.Plugins = append(list.Plugins, describe(name, entry{disabled: true}, p, backlog[name]))
		}
	}
	slices.SortFunc(list.Plugins, func(a, b api.Plugin) int { return cmp.Compare(a.Name, b.Name) })
	return list, errors.Join(err, countErr)
}

func describe(name api.PluginName, onDisk entry, running *plugin, backlog int) api.Plugin {
	if running == nil {
		running = &plugin{entry: entry{disabled: true}}
	}
	shown := api.Plugin{Name: name, State: api.PluginActive, Description: onDisk.Description, ServicePID: int(running.servicePID.Load()), Backlog: backlog}
	if failure := running.lastFailure.Load(); failure != nil {
		shown.Problem = *failure
	}
	switch {
	case onDisk.problem != nil && !onDisk.disabled:
		shown.State, shown.Problem = api.PluginBroken, onDisk.problem.Error()
	case !running.sameAs(onDisk):
		shown.State, shown.Problem = api.PluginPending, "its change takes effect when the daemon restarts"
	case onDisk.disabled:
		shown.State = api.PluginDisabled
	case running.reconciling.Load():
		shown.State = api.PluginReconciling
	}
	return shown
}
