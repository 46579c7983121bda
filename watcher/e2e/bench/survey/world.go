package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/bench/gauge"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/internal/supervise"
)

// world is a running rouse with the agents that the probes use.
type world struct {
	*rig.Rig
	daemon  api.Client
	watcher supervise.Client
	// main has half of all history and an empty queue; long has the long transcript.
	main, long *rig.Agent
	full       bool
	// daemonPID is the one that served before the latest probe.
	daemonPID  int
	lastPrompt alert.ID
}

// newWorld starts with the past in a directory, or with none.
func newWorld(t rig.T, past string) *world {
	w := &world{Rig: rig.New(t), full: past != ""}
	w.daemon, w.watcher = api.NewClient(w.Home.DaemonSocket()), supervise.NewClient(w.Home)
	ip := "127.0.0.1"
	if w.full {
		ip = "127.0.0.2"
		gauge.Inherit(w.Rig, past)
	}
	w.startNATS(ip)
	w.Configure(fmt.Sprintf("nats: {url: 'nats://%s:4222', host: near}\nmonitor.watcher.dialog_alert_seconds: 0.5", ip))

	w.main = w.standIn("main")
	w.WorkDir = w.main.Dir
	for _, args := range [][]string{{"init"}, {"-c", "user.name=rouse", "-c", "user.email=rouse@localhost", "commit", "--allow-empty", "-m", "Start"}} {
		w.Output(w.Start(w.Command("git", args...))())
	}
	w.main.Up().Ask("hello")
	gauge.StartOwed(w.Rig)
	w.long = w.onLongSession("long").Up()
	w.long.Flags = w.standIn("long").Flags
	w.long.Ask("hello")
	return w
}

func (w *world) startNATS(ip string) {
	program, err := filepath.Abs(".tools/bin/nats-server")
	w.Must(err)
	w.NewPane(program, "--jetstream", "--store_dir", w.Mkdir("nats"), "--addr", ip).AwaitText("Server is ready")
}

func (w *world) measure(p probe) cost {
	work := p.prepare(w)
	before := w.cpuTimes()
	began := time.Now()
	took := cost{cpu: work()}
	took.wall = time.Since(began)
	for pid := range before {
		if now, err := gauge.CPU(pid); err == nil {
			took.cpu += now - before[pid]
		}
	}
	// All the time of a process that has replaced one of those counts.
	for _, pid := range []int{w.daemonPIDNow(), w.watcherPID()} {
		if _, known := before[pid]; !known {
			used, _ := gauge.CPU(pid)
			took.cpu += used
		}
	}
	if p.after != nil {
		p.after(w)
	}
	w.awaitRest()
	return took
}

func (w *world) cpuTimes() map[int]time.Duration {
	w.daemonPID = w.daemonPIDNow()
	times := map[int]time.Duration{}
	for _, pid := range []int{w.daemonPID, w.watcherPID()} {
		used, err := gauge.CPU(pid)
		w.Must(err)
		times[pid] = used
	}
	return times
}

func (w *world) daemonPIDNow() (pid int) {
	w.Await(string(home.Daemon)+" serves", func() bool {
		health, err := w.daemon.Health(w.Context())
		pid = health.PID
		return err == nil
	})
	return pid
}

func (w *world) watcherPID() (pid int) {
	w.Await(string(home.Watcher)+" serves", func() bool {
		health, err := w.watcher.Health(w.Context())
		pid = health.PID
		return err == nil
	})
	return pid
}

func (w *world) awaitRestart() {
	w.Await("the daemon has restarted", func() bool { return w.daemonPIDNow() != w.daemonPID })
}

// awaitRest keeps what one probe set off out of the next one's time.
func (w *world) awaitRest() {
	w.Await("main has no work and no child", func() bool {
		agents, err := w.daemon.Agents(w.Context())
		return err == nil && !slices.ContainsFunc(agents, func(a api.Agent) bool {
			return a.Name.Task() != "" || a.Name == w.main.Name && (a.Queued > 0 || a.Open != "")
		})
	})
}
