package proc

import (
	"sync"
	"time"
	"weak"

	"github.com/prometheus/procfs"
)

// counted is a live process in a census.
type counted struct {
	Process
	parent int
	// env is empty for a process that has since ended, or is someone else's.
	env func() Env
}

var lastCensus struct {
	sync.Mutex
	began time.Time
	// Weak, so that nobody's environment is kept.
	found weak.Pointer[[]counted]
}

// census lists the live processes. Callers that wait together share one, if it
// began after they asked: when tmux dies, every agent's loop asks at once.
func census() ([]counted, error) {
	asked := time.Now()
	lastCensus.Lock()
	defer lastCensus.Unlock()
	if found := lastCensus.found.Value(); found != nil && lastCensus.began.After(asked) {
		return *found, nil
	}
	began := time.Now()
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var found []counted
	for _, process := range all {
		// An error means that it has just ended.
		if stat, err := process.Stat(); err == nil && stat.State != "Z" {
			found = append(found, counted{processOf(stat), stat.PPID, sync.OnceValue(func() Env {
				env, _ := process.Environ()
				return env
			})})
		}
	}
	lastCensus.began, lastCensus.found = began, weak.Make(&found)
	return found, nil
}

func processOf(stat procfs.ProcStat) Process {
	return Process{
		ID:      ID{PID: stat.PID, Start: stat.Starttime, Boot: BootID()},
		Session: stat.Session, Command: stat.Comm,
		Started: time.Duration(stat.Starttime+1) * tick,
	}
}
