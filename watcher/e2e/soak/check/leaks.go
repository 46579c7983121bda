package check

import (
	"slices"

	"rouse/daemon/api"
)

// What a process may gain and still not leak: pools and caches fill, and Go is
// slow to give memory back.
const (
	spareDescriptors = 16
	spareBytes       = 12 << 20
	spareShare       = 4
)

// Growth compares what a process held early in the calm stretch with what it holds after the drain.
type Growth struct{ First, Last Usage }

// Leaks reports whether Run would find a leak, so that the driver can wait for what is only slow to go.
func Leaks(e Evidence) bool {
	j := &judge{Evidence: e}
	j.leaks()
	return slices.ContainsFunc(j.report.Breaches, func(b Breach) bool { return b.Kind == Leaked })
}

func (j *judge) leaks() {
	j.usage(Daemon)
	j.usage(Watcher)
	for _, p := range strays(j.Evidence) {
		j.breach(Leaked, "process %d, a child of %d, is left: %s", p.PID, p.Parent, p.Command)
	}
}

func (j *judge) usage(role Role) {
	var loaded, drained []Usage
	for _, u := range j.Usage {
		if u.Role == role && u.Drained {
			drained = append(drained, u)
		} else if u.Role == role {
			loaded = append(loaded, u)
		}
	}
	if len(loaded) == 0 || len(drained) == 0 {
		j.breach(Unproven, "the %s was not measured both under load and after it", role)
		return
	}
	if slices.ContainsFunc(slices.Concat(loaded, drained), func(u Usage) bool { return u.PID != loaded[0].PID }) {
		j.breach(Unproven, "the %s ended with no fault to account for it, which would hide a leak", role)
	}
	first, last := typical(loaded[:(len(loaded)+3)/4]), typical(drained)
	j.report.Growth = append(j.report.Growth, Growth{first, last})
	if last.Descriptors > first.Descriptors+spareDescriptors {
		j.breach(Leaked, "the %s went from %d descriptors to %d", role, first.Descriptors, last.Descriptors)
	}
	if last.Resident > first.Resident+first.Resident/spareShare+spareBytes {
		j.breach(Leaked, "the %s went from %.1f MB to %.1f", role, megabytes(first), megabytes(last))
	}
}

// typical returns the median of each measure.
func typical(readings []Usage) Usage {
	var descriptors, resident []int
	for _, u := range readings {
		descriptors, resident = append(descriptors, u.Descriptors), append(resident, u.Resident)
	}
	slices.Sort(descriptors)
	slices.Sort(resident)
	return Usage{Role: readings[0].Role, Descriptors: descriptors[len(readings)/2], Resident: resident[len(readings)/2]}
}

func megabytes(u Usage) float64 { return float64(u.Resident) / 1e6 }

// strays returns the processes that should have ended by the drain. Those that
// may stay are each agent's newest, with its MCP server, and one of each other role.
func strays(e Evidence) []Process {
	newest := map[api.AgentName]int{}
	for _, s := range e.Starts {
		newest[s.Agent] = s.PID
	}
	// place is the right of one process to stay.
	type place struct {
		role Role
		pid  int
	}
	free := map[place]bool{{role: Daemon}: true, {role: Watcher}: true, {role: Keeper}: true, {role: TmuxServer}: true, {role: TmuxClient}: true}
	for _, agent := range e.Agents {
		free[place{pid: newest[agent]}], free[place{MCPServer, newest[agent]}] = true, true
	}
	return slices.DeleteFunc(slices.Clone(e.Left), func(p Process) bool {
		claim := place{role: p.Role}
		switch p.Role {
		case "":
			claim.pid = p.PID
		case MCPServer:
			claim.pid = p.Parent
		default:
		}
		defer delete(free, claim)
		return free[claim]
	})
}
