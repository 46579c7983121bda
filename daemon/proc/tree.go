package proc

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// tick is the unit of times in /proc, on every Linux that Go runs on.
const tick = 10 * time.Millisecond

// Process is a running process.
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
	if since.Boot != BootID() {
		return nil, nil
	}
	all, err := census()
	var found []Process
	for _, p := range all {
		if p.Start >= since.Start && slices.Contains(p.env(), entry) {
			found = append(found, p.Process)
		}
	}
	return found, err
}

// Family returns a live process and its descendants, each after its parent.
func Family(pid int) ([]Process, error) {
	all, err := census()
	if err != nil {
		return nil, err
	}
	var family []Process
	children := map[int][]Process{}
	for _, p := range all {
		if children[p.parent] = append(children[p.parent], p.Process); p.PID == pid {
			family = append(family, p.Process)
		}
	}
	for i := 0; i < len(family) && len(family) <= len(all); i++ {
		family = append(family, children[family[i].PID]...)
	}
	return family, nil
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
