package proc

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// tick is the unit of times in /proc, on every Linux that Go runs on.
const tick = 10 * time.Millisecond

// Process is a running process, as found by Tagged.
type Process struct {
	ID
	Session int
	Command string
	// Started is the Uptime by which it had started, to within a tick.
	Started time.Duration
}

// Tagged returns the live processes, no older than since, whose environment
// holds entry, as in "NAME=value".
func Tagged(entry string, since ID) ([]Process, error) {
	all, err := procfs.AllProcs()
	if err != nil || since.Boot != BootID() {
		return nil, err
	}
	var found []Process
	for _, process := range all {
		// An error means that it has just ended, or is someone else's.
		stat, err := process.Stat()
		if err != nil || stat.Starttime < since.Start || stat.State == "Z" {
			continue
		}
		if env, err := process.Environ(); err != nil || !slices.Contains(env, entry) {
			continue
		}
		found = append(found, processOf(stat))
	}
	return found, nil
}

// Family returns a live process and its descendants, each after its parent.
func Family(pid int) ([]Process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var family []Process
	children := map[int][]Process{}
	for _, process := range all {
		// An error means that it has just ended.
		if stat, err := process.Stat(); err == nil && stat.State != "Z" {
			if children[stat.PPID] = append(children[stat.PPID], processOf(stat)); stat.PID == pid {
				family = append(family, processOf(stat))
			}
		}
	}
	for i := 0; i < len(family) && len(family) <= len(all); i++ {
		family = append(family, children[family[i].PID]...)
	}
	return family, nil
}

func processOf(stat procfs.ProcStat) Process {
	return Process{
		ID:      ID{PID: stat.PID, Start: stat.Starttime, Boot: BootID()},
		Session: stat.Session, Command: stat.Comm,
		Started: time.Duration(stat.Starttime+1) * tick,
	}
}

// OpenFiles returns what the process has open, and its descendants in the same
// session: a wrapper's program, but not what a program runs apart from itself.
func (id ID) OpenFiles() []string {
	var open []string
	family, _ := Family(id.PID)
	for _, member := range family {
		if process, err := procfs.NewProc(member.PID); err == nil && family[0].ID == id && member.Session == family[0].Session {
			files, _ := process.FileDescriptorTargets()
			open = slices.Concat(open, files)
		}
	}
	return open
}
