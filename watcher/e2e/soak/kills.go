package soak

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/proc"
	"rouse/watcher/e2e/soak/check"
)

// end kills a process, or freezes an agent for good.
func (r *Run) end(kind check.FaultKind) check.Fault {
	roles := map[check.FaultKind]check.Role{check.KillDaemon: check.Daemon, check.KillWatcher: check.Watcher, check.KillTmux: check.TmuxServer}
	var victim proc.ID
	name := string(roles[kind])
	if name != "" {
		victim = r.living(func() int { return r.find(roles[kind]) })
	} else {
		victim = r.living(func() int {
			agent := r.aim(kind == check.KillAgent)
			if name = string(agent); r.doomed(r.newest()[agent]) {
				return 0
			}
			return r.newest()[agent].PID
		})
	}
	f := check.Fault{Kind: kind, At: time.Now(), PID: victim.PID}
	if kind == check.FreezeAgent {
		r.Freeze(victim.PID)
		f.Proof = fmt.Sprintf("the cgroup of %s, process %d, reports frozen", name, victim.PID)
		return f
	}
	r.Must(victim.Signal(syscall.SIGKILL))
	r.Must(victim.Wait(r.Context()))
	f.Proof = fmt.Sprintf("%s, process %d, is gone", name, victim.PID)
	return f
}

// living returns the process that pick names, once it names a live one.
func (r *Run) living(pick func() int) (id proc.ID) {
	if !within(patience, func() bool {
		var err error
		id, err = proc.Identify(pick())
		return err == nil && !id.Gone()
	}) {
		r.T.Fatalf("the process to strike did not run for %v", patience)
	}
	return id
}

// doomed reports whether an earlier fault is about to end this process.
func (r *Run) doomed(s check.Start) (struck bool) {
	r.note(func(e *check.Evidence) {
		struck = slices.ContainsFunc(e.Faults, func(f check.Fault) bool { return f.Ends(s) })
	})
	return struck
}

// aim picks a real agent, a child or any agent, in the middle of a turn if one soon is.
func (r *Run) aim(children bool) api.AgentName {
	pool := r.Agents
	choice := r.random.IntN(4)
	if choice == 0 && r.Real > 0 {
		pool = pool[:r.Real]
	}
	wanted := func(agent api.AgentName) bool {
		if choice == 1 && children {
			return agent.Task() != ""
		}
		i := slices.Index(r.evidence.Agents, agent)
		return i >= 0 && i < len(pool)
	}
	victim, delay := pool[r.random.IntN(len(pool))].Name, around(r.random, 300*time.Millisecond)
	_, before := r.marks()
	within(r.Beat, func() bool {
		_, makers := r.marks()
		i := slices.IndexFunc(makers[len(before):], wanted)
		if i >= 0 {
			victim = makers[len(before)+i]
		}
		return i >= 0
	})
	rest(r.alive, delay)
	return victim
}
