package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/bench/gauge"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

const (
	idleAgents = 100
	// idleWindow holds every periodic job of both processes at least once.
	idleWindow = time.Minute
	idleSettle = 10 * time.Second
	// pollEvery is the baseline's period, and the longest between two passes of rouse.
	pollEvery = 5 * time.Second

	targetCorePercent = 0.5
	targetMegabytes   = 60
)

// The agents are stand-ins, since a hundred real ones take 16 GB. Like those,
// they draw and write nothing while idle.
var idleRow = row{
	name: "idle",
	work: fmt.Sprintf("%d agents that have each had one turn, for %v", idleAgents, idleWindow),
	report: func(r *rig.Rig) {
		daemon, watcher := r.Run(home.Daemon), r.Run(home.Watcher)
		for i := range idleAgents {
			r.NewStandIn(api.AgentName(fmt.Sprint("agent", i)), standin.Faults{}).Up().Ask("hello")
		}
		server, err := strconv.Atoi(r.Tmux("display-message", "-p", "#{pid}"))
		r.Must(err)
		<-time.After(idleSettle)

		forks := countForks(r)
		daemonCPU, watcherCPU, serverCPU := countCPU(r, daemon), countCPU(r, watcher), countCPU(r, server)
		<-time.After(idleWindow)
		forked, ofDaemon, ofWatcher, ofServer := forks(), daemonCPU(), watcherCPU(), serverCPU()
		cpu, memory := ofDaemon+ofWatcher, megabytes(r, daemon)+megabytes(r, watcher)
		met := forked == 0 && cpu <= targetCorePercent && memory <= targetMegabytes

		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\tforks\t% of a core\tresident MB\t")
		fmt.Fprintf(table, "  rouse\t%d\t%.2f\t%.1f\ttarget 0, %.1f, %d: %s\n", forked, cpu, memory, targetCorePercent, targetMegabytes, outcome(met))
		fmt.Fprintf(table, "    of that, the daemon\t\t%.2f\t%.1f\t\n", ofDaemon, megabytes(r, daemon))
		fmt.Fprintf(table, "    of that, the watcher\t\t%.2f\t%.1f\t\n", ofWatcher, megabytes(r, watcher))
		fmt.Fprintf(table, "  the tmux server meanwhile\t\t%.2f\t\t\n", ofServer)
		forked, cpu = pollOnce(r)
		fmt.Fprintf(table, "  baseline: one capture-pane for each, every %v\t%d\t%.2f\t\t\n", pollEvery, forked*int(idleWindow/pollEvery), cpu)
		_ = table.Flush()

		for _, agent := range r.Status().Agents {
			if agent.State != "idle" || agent.Respawns > 0 {
				r.T.Fatalf("an agent did not stay idle: %+v", agent)
			}
		}
	},
}

// pollOnce reads each pane as a script would, and returns the forks and the share
// of a core that doing so each period takes.
func pollOnce(r *rig.Rig) (forked int, percent float64) {
	panes := strings.Fields(r.Tmux("list-panes", "-a", "-F", "#{pane_id}"))
	forks := countForks(r)
	var used time.Duration
	for _, pane := range panes {
		command := r.Command("tmux", "capture-pane", "-p", "-t", pane)
		r.Must(command.Run())
		used += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	return forks(), 100 * used.Seconds() / pollEvery.Seconds()
}

// countForks counts the processes started from now on, by anyone in the run's own
// pid namespace. A thread takes a pid too, and is not counted while it lives.
func countForks(r *rig.Rig) func() int {
	lastPID := func() int {
		fields := strings.Fields(rig.Read("/proc/loadavg"))
		pid, err := strconv.Atoi(fields[len(fields)-1])
		r.Must(err)
		return pid
	}
	first := lastPID() + 1
	return func() (forks int) {
		for pid, last := first, lastPID(); pid <= last; pid++ {
			if task, err := procfs.NewProc(pid); err != nil || leads(task) {
				forks++
			}
		}
		return forks
	}
}

func leads(task procfs.Proc) bool {
	status, err := task.NewStatus()
	return err != nil || status.TGID == task.PID
}

// countCPU gives the percentage of a core that a process uses from now on.
func countCPU(r *rig.Rig, pid int) func() float64 {
	used := func() time.Duration {
		total, err := gauge.CPU(pid)
		r.Must(err)
		return total
	}
	before, began := used(), time.Now()
	return func() float64 { return 100 * (used() - before).Seconds() / time.Since(began).Seconds() }
}

func megabytes(r *rig.Rig, pid int) float64 {
	process, err := procfs.NewProc(pid)
	r.Must(err)
	status, err := process.NewStatus()
	r.Must(err)
	return float64(status.VmRSS) / 1e6
}
