package check

import (
	"slices"
	"time"

	"rouse/daemon/api"
)

// death is the end of an agent's process through a fault.
type death struct {
	cause Fault
	// replacedAt is zero if no process followed.
	replacedAt time.Time
}

// FaultTally sums up one kind of fault.
type FaultTally struct {
	Kind  FaultKind
	Count int
	// Recovery is the longest time until all the agents that one had ended were
	// started again, or else from its end until an agent next got a prompt.
	Recovery time.Duration
	// Meanwhile are the other faults that fell in that longest recovery.
	Meanwhile []FaultKind
	Proof     string
}

// logDelay is how long a process may run before it has logged its start.
const logDelay = 10 * time.Second

// Ends reports whether a fault cost an agent that process.
func (f Fault) Ends(s Start) bool {
	switch f.Kind {
	case KillAgent, FreezeAgent:
		return f.PID == s.PID && !f.At.Before(s.At)
	case KillTmux:
		// A process whose server died just before it logged belongs to init.
		return f.PID == s.Parent && s.At.Before(f.Until.Add(logDelay)) || s.Parent == 1 && s.At.Sub(f.At).Abs() < logDelay
	default:
		return false
	}
}

// starts wants a fault behind each process of an agent but the first.
func (j *judge) starts() {
	byAgent := map[api.AgentName][]Start{}
	var agents []api.AgentName
	for _, s := range j.Starts {
		if byAgent[s.Agent] = append(byAgent[s.Agent], s); len(byAgent[s.Agent]) == 1 {
			agents = append(agents, s.Agent)
		}
	}
	j.report.Children, j.report.Respawns = len(agents)-len(j.Agents), len(j.Starts)-len(agents)
	for _, agent := range agents {
		starts := byAgent[agent]
		for i, s := range starts {
			var next time.Time
			if i+1 < len(starts) {
				next = starts[i+1].At
			}
			cause := slices.IndexFunc(j.Faults, func(f Fault) bool { return f.Ends(s) && (next.IsZero() || f.At.Before(next)) })
			if cause >= 0 {
				j.deaths[agent] = append(j.deaths[agent], death{j.Faults[cause], next})
			} else if !next.IsZero() {
				j.breach(Killed, "process %d of %s was replaced at %s, and no fault had struck it", s.PID, agent, clock(next))
			}
		}
	}
}

// faults wants each planned kind to have happened, and each fault to have bitten.
func (j *judge) faults() {
	for _, kind := range j.Planned {
		tally := FaultTally{Kind: kind}
		for _, f := range j.Faults {
			if f.Kind != kind {
				continue
			}
			recovery, recovered := j.recovery(f)
			if took := recovery.until.Sub(recovery.from); took > tally.Recovery {
				tally.Recovery, tally.Meanwhile = took, j.during(recovery, f)
			}
			if f.Proof == "" {
				j.breach(Unproven, "%s at %s left no sign", kind, clock(f.At))
			} else if !recovered {
				j.breach(Lost, "nothing went on after %s at %s", kind, clock(f.At))
			}
			tally.Count, tally.Proof = tally.Count+1, f.Proof
		}
		if tally.Count == 0 {
			j.breach(Unproven, "the run had no %s", kind)
		}
		j.report.Faults = append(j.report.Faults, tally)
	}
}

type period struct{ from, until time.Time }

// during lists the faults, but for one, that fell in a period.
func (j *judge) during(p period, but Fault) (kinds []FaultKind) {
	for _, f := range j.Faults {
		if f != but && f.At.Before(p.until) && f.Until.After(p.from) {
			kinds = append(kinds, f.Kind)
		}
	}
	return kinds
}

func (j *judge) recovery(f Fault) (took period, recovered bool) {
	for agent, deaths := range j.deaths {
		for _, d := range deaths {
			// A child may have had no more to do.
			if d.cause == f && d.replacedAt.IsZero() && slices.Contains(j.Agents, agent) {
				return period{}, false
			}
			if d.cause == f && d.replacedAt.After(took.until) {
				took, recovered = period{f.At, d.replacedAt}, true
			}
		}
	}
	if recovered {
		return took, true
	}
	for _, c := range j.Conversations {
		i, _ := slices.BinarySearchFunc(c.Prompts, f.Until, func(p Prompt, t time.Time) int { return p.At.Compare(t) })
		if i < len(c.Prompts) && (!recovered || c.Prompts[i].At.Before(took.until)) {
			took, recovered = period{f.Until, c.Prompts[i].At}, true
		}
	}
	return took, recovered
}
