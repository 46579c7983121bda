package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/watcher/internal/doctor"
	"rouse/watcher/internal/envfile"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/notify"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/systemd"
	"rouse/watcher/internal/timeline"
)

// testedVersions are the kinds whose programs answer --version and take hooks,
// each with the version that the tests run.
var testedVersions = map[kinds.Name]string{"claude": "2.1.358", "codex": "0.177.4"}

// facts gathers what the doctor judges. It only reads.
func (c call) facts(ctx context.Context) doctor.Facts {
	f := doctor.Facts{Version: home.Version, StateDir: c.home.Dir, FreeBytes: freeBytes(c.home.Dir), Missing: missingPrograms()}
	f.Tmux = askVersion(ctx, doctor.Program{Name: "tmux", Path: "tmux", Tested: doctor.OldestTmux}, os.Environ(), "-V")
	overview := c.processFacts(ctx, &f)

	own, err := c.units(ctx)
	f.Units = doctor.Units{Err: err, Account: systemd.Account()}
	var afterReboot kinds.Env
	if own != nil {
		own.Close()
		afterReboot, f.Units.Installed, f.Units.Enabled, f.Units.Lingers = own.env, true, own.enabled, systemd.Lingers()
	}

	cfg, err := config.Load(c.home, os.Getenv)
	f.Config = doctor.Config{Path: c.home.ConfigFile, Err: err, Warnings: cfg.Warnings, Saved: cfg.Saved, Pushes: notify.Pushes(cfg)}
	if own != nil && err == nil {
		f.Config.Unseen = unseenOverrides(cfg, own.env)
	}
	f.FailingChannels = failingChannels(c.home)
	f.Files = append(fileFacts(c.home.Dir, true), fileFacts(c.home.ConfigFile, c.configHoldsSecrets(cfg))...)

	names, _ := c.ownAgents()
	for _, name := range names {
		a := doctor.Agent{Name: name}
		if a.Record, a.Err = record.Of(c.home, name).Load(); a.Record.State.Down != "" {
			continue
		}
		if i := slices.IndexFunc(overview.Agents, func(r supervise.Report) bool { return r.Name == name }); i >= 0 {
			a.Problem = overview.Agents[i].Problem
		}
		if a.Err == nil {
			c.agentFacts(&a, afterReboot)
		}
		f.Agents = append(f.Agents, a)
		if file := a.Record.Spec.EnvFile; !slices.ContainsFunc(f.Files, func(known doctor.File) bool { return known.Path == file }) {
			f.Files = append(f.Files, fileFacts(file, true)...)
		}
	}
	f.Programs = programFacts(ctx, f.Agents)
	return f
}

func (c call) processFacts(ctx context.Context, f *doctor.Facts) supervise.Overview {
	// A socket's mtime is when it was bound, just after the config was read.
	process := func(p home.Program, socket string, pid int, version string) doctor.Process {
		return doctor.Process{PID: pid, Version: version, StartedAt: signals.ModTime(socket), LastError: timeline.LastError(c.home, p)}
	}
	health, overview := patiently(ctx, c.daemon.Health), patiently(ctx, c.watcher.Overview)
	f.Daemon = process(home.Daemon, c.home.DaemonSocket(), health.PID, health.Version)
	f.Watcher = process(home.Watcher, c.home.WatcherSocket(), overview.PID, overview.Version)
	f.WatcherStale, f.MetricsProblem = time.Since(signals.ModTime(c.home.WatcherHeartbeat())) > supervise.StaleAfter, overview.MetricsProblem

	f.Database.Bytes = signals.Size(c.home.Database()) + signals.Size(c.home.Database()+"-wal")
	if health.PID != 0 {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		integrity, err := c.daemon.Check(ctx)
		f.Database.Damage, f.Database.Err = integrity.Damage, err
	}
	return overview
}

// patiently gives a process long enough that a busy host is not taken for a fault.
func patiently[T any](ctx context.Context, request func(context.Context) (T, error)) T {
	ctx, cancel := context.WithTimeout(ctx, 2*readPatience)
	defer cancel()
	reply, _ := request(ctx)
	return reply
}

func (c call) agentFacts(a *doctor.Agent, afterReboot kinds.Env) {
	spec := a.Record.Spec
	a.Hooked = testedVersions[spec.Kind] != "" && !a.Record.Launch.Adopted()
	a.Files, _, _ = supervise.LadderFiles(c.home, a.Name)
	_, a.DirErr = os.Stat(spec.Dir)
	var kept map[string]string
	if spec.EnvFile != "" {
		kept, a.EnvFileErr = envfile.Read(spec.EnvFile)
	}
	// Reading the environment would make that directory.
	if _, err := os.Stat(c.home.MemoryDir()); err == nil {
		now, _ := record.MemoryOf(c.home, a.Name).Env()
		a.Lost = lostVariables(now.With(kept), afterReboot.With(spec.Kept).With(kept))
	}
}

// programFacts asks each program once. One of an unknown make is not run, since
// it might take any argument as its cue to start.
func programFacts(ctx context.Context, agents []doctor.Agent) (programs []doctor.Program) {
	specs := map[string]record.Spec{}
	for _, a := range agents {
		if a.Err == nil {
			specs[a.Record.Spec.Program] = a.Record.Spec
		}
	}
	if usual := string(supervise.DefaultKind); len(agents) == 0 {
		specs[usual] = record.Spec{Kind: supervise.DefaultKind}
	}
	for _, path := range slices.Sorted(maps.Keys(specs)) {
		p := doctor.Program{Name: filepath.Base(path), Path: path, Tested: testedVersions[specs[path].Kind]}
		if p.Tested == "" {
			_, p.Err = exec.LookPath(path)
		} else {
			p = askVersion(ctx, p, kinds.Env(os.Environ()).Login().With(specs[path].Kept), "--version")
		}
		programs = append(programs, p)
	}
	return programs
}

func askVersion(ctx context.Context, p doctor.Program, env []string, flag string) doctor.Program {
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	if _, err := exec.LookPath(p.Path); err != nil {
		p.Err = errors.Unwrap(err)
		return p
	}
	command := exec.CommandContext(ctx, p.Path, flag)
	command.Env, command.Dir, command.WaitDelay = env, "/", time.Second
	// One that runs and will not say can still be a wrapper that works.
	said, err := command.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		p.Err = err
	}
	first, _, _ := strings.Cut(strings.TrimSpace(string(said)), "\n")
	if p.Said = fmt.Sprintf("%.60s", first); err != nil || first == "" {
		p.Said = "it does not tell its version"
	}
	return p
}

func missingPrograms() (missing []string) {
	self, _ := os.Executable()
	for _, name := range []string{"roused", "rouse-hook"} {
		path := filepath.Join(filepath.Dir(self), name)
		if _, err := exec.LookPath(path); err != nil {
			missing = append(missing, path)
		}
	}
	return missing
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
func (c call) configHoldsSecrets(cfg config.Config) bool {
	return !within(c.home.ConfigFile, c.home.Dir) && slices.ContainsFunc(cfg.Settings(), func(s config.Setting) bool {
		return s.Hidden() && strings.HasPrefix(string(s.Source), c.home.ConfigFile)
	})
}

// freeBytes reads the file system that holds dir, or will.
func freeBytes(dir string) *uint64 {
	var stat syscall.Statfs_t
	switch err := syscall.Statfs(dir, &stat); {
	case errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir):
		return freeBytes(filepath.Dir(dir))
	case err != nil:
		return nil
	}
	return new(stat.Bavail * uint64(stat.Bsize))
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
