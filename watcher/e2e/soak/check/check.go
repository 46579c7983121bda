package check

import (
	"fmt"
	"slices"
	"time"

	"rouse/daemon/api"
)

// BreachKind is a way in which a run fails.
type BreachKind string

// The kinds of breach.
const (
	Lost       BreachKind = "lost"
	Doubled    BreachKind = "doubled"
	Disordered BreachKind = "out of order"
	Killed     BreachKind = "healthy agent killed"
	Leaked     BreachKind = "leaked"
	// Unproven is the run's own failure: it did not put rouse to the test.
	Unproven BreachKind = "unproven"
)

// Breach is one broken promise.
type Breach struct {
	Kind BreachKind
	What string
}

func (b Breach) String() string { return string(b.Kind) + ": " + b.What }

// Report is the verdict on a run.
type Report struct {
	Breaches []Breach
	// These count what the agents were seen to get and do.
	Messages, Results, Calls, Steps, Slots, Continuations, Children, Respawns int
	// Excused counts the jobs that fell short in a way that the manual allows after the faults that hit them.
	Excused int
	Unrun   SlotTally
	Faults  []FaultTally
	Growth  []Growth
}

// Run judges a run.
func Run(e Evidence) Report {
	j := &judge{Evidence: e, deaths: map[api.AgentName][]death{}}
	j.starts()
	j.faults()
	j.work()
	j.leaks()
	return j.report
}

type judge struct {
	Evidence
	report Report
	deaths map[api.AgentName][]death
	seen   seen
}

func (j *judge) breach(kind BreachKind, format string, args ...any) {
	j.report.Breaches = append(j.report.Breaches, Breach{kind, fmt.Sprintf(format, args...)})
}

// during reports whether a span of time overlaps the life of a job. An until of zero never comes.
func (job Job) during(from, until time.Time) bool {
	return !from.After(job.EndedAt) && (until.IsZero() || !until.Before(job.SentAt))
}

// struck counts the faults of these kinds in the life of a job.
func (j *judge) struck(job Job, kinds ...FaultKind) int {
	return count(j.Faults, func(f Fault) bool { return slices.Contains(kinds, f.Kind) && job.during(f.At, f.Until) })
}

// died counts the processes that faults cost an agent in the life of a job.
func (j *judge) died(agent api.AgentName, job Job) int {
	return count(j.deaths[agent], func(d death) bool { return job.during(d.cause.At, d.replacedAt) })
}

func count[T any](list []T, match func(T) bool) (n int) {
	for _, item := range list {
		if match(item) {
			n++
		}
	}
	return n
}

func clock(t time.Time) string { return t.Format("15:04:05.000") }
