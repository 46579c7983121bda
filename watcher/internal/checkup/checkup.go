// Package checkup gathers the facts that the doctor judges. It only reads.
package checkup

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/doctor"
	"rouse/watcher/internal/envfile"
	"rouse/watcher/internal/keeper"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/notify"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/systemd"
	"rouse/watcher/internal/timeline"
	"rouse/watcher/internal/tmux"
)

// quickDatabase is the size up to which the database is checked unasked.
const quickDatabase = 256 << 20

// Facts returns the installation as it is now. Only with full is a large database checked.
func Facts(ctx context.Context, c client.Client, full bool) doctor.Facts {
	f := doctor.Facts{Version: home.Version, StateDir: c.Home.Dir, Missing: missingPrograms()}
	if free, known := c.Home.FreeBytes(); known {
		f.FreeBytes = &free
	}
	f.Tmux = askVersion(ctx, doctor.Program{Name: "tmux", Path: "tmux", Tested: doctor.OldestTmux}, os.Environ(), "-V")
	overview := processFacts(ctx, c, &f)
	f.Database = databaseFacts(ctx, c, f.Daemon.PID != 0, full)

	own, err := keeper.UnitsOf(ctx, c.Home)
	f.Units = doctor.Units{Err: err, Account: systemd.Account()}
	var afterReboot kinds.Env
	if own != nil {
		own.Close()
		afterReboot, f.Units.Installed, f.Units.Enabled, f.Units.Lingers = own.Env, true, own.Enabled, systemd.Lingers()
	}

	cfg, err := config.Load(c.Home, os.Getenv)
	f.Config = doctor.Config{Path: c.Home.ConfigFile, Err: err, Warnings: cfg.Warnings, Saved: cfg.Saved, Pushes: notify.Pushes(cfg)}
	if own != nil && err == nil {
		f.Config.Unseen = UnseenOverrides(cfg, own.Env)
	}
	f.FailingChannels = failingChannels(c.Home)
	f.Files = append(fileFacts(c.Home.Dir, true), fileFacts(c.Home.ConfigFile, configHoldsSecrets(c.Home, cfg))...)

	names, _ := c.OwnAgents()
	for _, name := range names {
		a := doctor.Agent{Name: name}
		if a.Record, a.Err = record.Of(c.Home, name).Load(); a.Record.State.Down != "" {
			continue
		}
		if i := slices.IndexFunc(overview.Agents, func(r supervise.Report) bool { return r.Name == name }); i >= 0 {
			a.Problem = overview.Agents[i].Problem
		}
		if a.Err == nil {
			agentFacts(c.Home, &a, afterReboot)
		}
		f.Agents = append(f.Agents, a)
		if file := a.Record.Spec.EnvFile; !slices.ContainsFunc(f.Files, func(known doctor.File) bool { return known.Path == file }) {
			f.Files = append(f.Files, fileFacts(file, true)...)
		}
	}
	f.Programs = programFacts(ctx, f.Agents)
	f.FleetingServers, f.FleetingLine = fleetingServers(ctx, f.Agents), tmux.ExitUnattachedLine(ctx)
	return f
}

func processFacts(ctx context.Context, c client.Client, f *doctor.Facts) supervise.Overview {
	// A socket's mtime is when it was bound, just after the config was read.
	process := func(p home.Program, socket string, pid int, version string, err error) doctor.Process {
		return doctor.Process{PID: pid, Version: version, Frozen: api.FrozenOf(err), StartedAt: signals.ModTime(socket), LastError: timeline.LastError(c.Home, p)}
	}
	health, daemonErr := client.Briefly(ctx, c.Daemon.Health)
	overview, watcherErr := client.Briefly(ctx, c.Watcher.Overview)
	f.Daemon = process(home.Daemon, c.Home.DaemonSocket(), health.PID, health.Version, daemonErr)
	f.Watcher = process(home.Watcher, c.Home.WatcherSocket(), overview.PID, overview.Version, watcherErr)
	f.WatcherStale, f.MetricsProblem = time.Since(signals.ModTime(c.Home.WatcherHeartbeat())) > home.HeartbeatStale, overview.MetricsProblem
	return overview
}

// fleetingServers asks the agents' tmux servers, and the one that the next would be in.
func fleetingServers(ctx context.Context, agents []doctor.Agent) []string {
	sockets := []string{tmux.DefaultSocket(os.Getenv)}
	for _, a := range agents {
		if socket := a.Record.Spec.Socket; a.Err == nil && !slices.Contains(sockets, socket) {
			sockets = append(sockets, socket)
		}
	}
	return slices.DeleteFunc(sockets, func(socket string) bool { return !tmux.ExitsUnattached(ctx, socket) })
}

func databaseFacts(ctx context.Context, c client.Client, served, full bool) doctor.Database {
	d := doctor.Database{Bytes: signals.Size(c.Home.Database()) + signals.Size(c.Home.Database()+"-wal")}
	if d.Skipped = !full && d.Bytes > quickDatabase; d.Skipped || !served {
		return d
	}
	if !full {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Minute)
		defer cancel()
	}
	integrity, err := c.Daemon.Check(ctx)
	d.Damage, d.Err = integrity.Damage, err
	return d
}

func agentFacts(h home.Home, a *doctor.Agent, afterReboot kinds.Env) {
	spec := a.Record.Spec
	a.Hooked = testedVersions[spec.Kind] != "" && !a.Record.Launch.Adopted()
	a.Files, _, _ = supervise.LadderFiles(h, a.Name)
	_, a.DirErr = os.Stat(spec.Dir)
	var kept map[string]string
	if spec.EnvFile != "" {
		kept, a.EnvFileErr = envfile.Read(spec.EnvFile)
	}
	// Reading the environment would make that directory.
	if _, err := os.Stat(h.MemoryDir()); err == nil {
		now, _ := record.MemoryOf(h, a.Name).Env()
		a.Lost = LostVariables(now.With(kept), afterReboot.With(spec.Kept).With(kept))
	}
}

// fileFacts returns nothing for a file that is not there.
func fileFacts(path string, secret bool) []doctor.File {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	stat, known := info.Sys().(*syscall.Stat_t)
	return []doctor.File{{Path: path, Mode: info.Mode(), Secret: secret, Foreign: known && stat.Uid != 0 && int(stat.Uid) != os.Getuid()}}
}

// configHoldsSecrets is false inside the state directory, which keeps others out.
func configHoldsSecrets(h home.Home, cfg config.Config) bool {
	return !client.Within(h.ConfigFile, h.Dir) && slices.ContainsFunc(cfg.Settings(), func(s config.Setting) bool {
		return s.Hidden() && strings.HasPrefix(string(s.Source), h.ConfigFile)
	})
}

func failingChannels(h home.Home) (failures []string) {
	alerts, _ := alert.Open(h).Unarchived()
	latest := map[alert.Channel]string{}
	for _, a := range alerts {
		for channel, told := range a.Told {
			if told.Raised.Outcome != alert.Sent && told.Raised.Error != "" && channel != alert.Bell {
				latest[channel] = told.Raised.Error
			}
		}
	}
	for _, channel := range slices.Sorted(maps.Keys(latest)) {
		failures = append(failures, string(channel)+": "+latest[channel])
	}
	return failures
}
