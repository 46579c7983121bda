package soak

import (
	"fmt"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/soak/check"
	"rouse/watcher/e2e/standin"
)

// trouble is a fault that stands until it is ended.
type trouble struct {
	// sign returns the proof that it has bitten, or "" while there is none.
	sign func() string
	end  func()
	// alone is set if no kill may come in the middle of it.
	alone bool
}

func (r *Run) lasting() map[check.FaultKind]func() trouble {
	return map[check.FaultKind]func() trouble{
		check.Stall: r.stall, check.APIDown: r.cutAPI, check.APIOverload: r.overloadAPI,
		check.FullDisk: r.fillDisk, check.LockedStore: r.lockDatabase, check.Overflow: r.overflow, check.StarvedCPU: r.starve,
	}
}

func (r *Run) stall() trouble {
	role := []check.Role{check.Daemon, check.Watcher, check.TmuxServer}[r.random.IntN(3)]
	pid := r.living(func() int { return r.find(role) }).PID
	thaw := r.Freeze(pid)
	return trouble{alone: true, end: thaw, sign: func() string {
		return fmt.Sprintf("the cgroup of the %s, process %d, reports frozen", role, pid)
	}}
}

func (r *Run) cutAPI() trouble {
	const unnoticed = 10 * time.Second
	cut := time.Now()
	r.Model.Stop()
	resume := func() { r.Must(r.Model.Resume()) }
	return trouble{end: resume, sign: func() string {
		sign := r.logged(cut, standin.Failed, standin.Transport)
		if sign == "" && time.Since(cut) > unnoticed {
			// rouse may have held all turns before any stand-in met the outage.
			resume()
			mended := time.Now()
			within(patience, func() bool { return r.logged(mended, standin.Answered, "") != "" })
			cut = time.Now()
			r.Model.Stop()
		}
		return sign
	}}
}

func (r *Run) overloadAPI() trouble {
	since := time.Now()
	r.Model.Fail(model.Overloaded)
	return trouble{end: func() { r.Model.Fail(nil) }, sign: func() string { return r.logged(since, standin.Failed, standin.Overloaded) }}
}

// logged describes a stand-in's turn that has ended in this way since a time, if one has.
func (r *Run) logged(since time.Time, end standin.EventKind, failure standin.Failure) string {
	for _, agent := range r.Agents[r.Real:] {
		for _, event := range agent.Control.Events(end) {
			if event.At.After(since) && (failure == "" || event.Text == string(failure)) {
				return fmt.Sprintf("a turn of %s %s: %s", agent.Name, end, event.Text)
			}
		}
	}
	// The logs are too long to read without a pause.
	rest(r.alive, retryPause)
	return ""
}

// starve crowds the whole world onto one core with many busy loops, which leaves
// the machine's other cores to whoever else needs them.
func (r *Run) starve() trouble {
	const hogs = 24
	var all, one unix.CPUSet
	r.Must(unix.SchedGetaffinity(0, &all))
	for cpu := 0; one.Count() == 0; cpu++ {
		if all.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	var stops []func()
	for range hogs {
		hog := r.Command("/bin/sh", "-c", "read -r go; while :; do :; done")
		// A scheduler that shares by session would count them all as one.
		hog.SysProcAttr.Setsid = true
		gate, err := hog.StdinPipe()
		r.Must(err)
		r.Must(hog.Start())
		r.Must(unix.SchedSetaffinity(hog.Process.Pid, &one))
		r.Must(gate.Close())
		stops = append(stops, func() {
			_ = hog.Process.Signal(syscall.SIGKILL)
			_ = hog.Wait()
		})
	}
	r.pin(one)
	watcher := r.living(func() int { return r.find(check.Watcher) }).PID
	ranBefore, waitedBefore := scheduled(watcher)
	return trouble{
		sign: func() string {
			ran, waited := scheduled(watcher)
			if ran, waited = ran-ranBefore, waited-waitedBefore; waited < 2*ran || waited < time.Second {
				return ""
			}
			return fmt.Sprintf("the watcher's threads waited %.1f s for a core, and ran for %.1f", waited.Seconds(), ran.Seconds())
		},
		end: func() {
			for _, stop := range stops {
				stop()
			}
			r.pin(all)
		},
	}
}

// pin moves every thread of the world to these cores, and any that they start meanwhile.
func (r *Run) pin(cores unix.CPUSet) {
	for moved := true; moved; {
		moved = false
		for _, process := range r.Processes() {
			// The driver's own commands are born on all cores, and would never let this end.
			if stat, err := process.Stat(); err != nil || stat.PPID == unix.Getpid() {
				continue
			}
			threads, _ := procfs.AllThreads(process.PID)
			for _, thread := range threads {
				var now unix.CPUSet
				if unix.SchedGetaffinity(thread.PID, &now) == nil && now != cores {
					moved = unix.SchedSetaffinity(thread.PID, &cores) == nil || moved
				}
			}
		}
	}
}

// scheduled returns how long a process's threads have run, and have waited to.
func scheduled(pid int) (ran, waited time.Duration) {
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		stat, _ := thread.Schedstat()
		ran, waited = ran+time.Duration(stat.RunningNanoseconds), waited+time.Duration(stat.WaitingNanoseconds)
	}
	return ran, waited
}
