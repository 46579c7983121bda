package check

import (
	"slices"
	"time"

	"rouse/daemon/api"
)

// Period is that of a recurring schedule. With no other does `@every` have fixed
// slots, the whole seconds, however late a run was.
const Period = time.Second

// latePulses is how many pulses in a row make a run overdue. They are a Period
// apart, so they outlast the wait for a slot, the daemon's pause between two
// tries, and its grace for a process that a crash left.
const latePulses = 6

// hindrances are the faults under which a slot may wait, and be merged with the next.
var hindrances = []FaultKind{KillDaemon, Stall, FullDisk, LockedStore, StarvedCPU}

// SlotTally says what became of the slots of recurring schedules that did not run.
type SlotTally struct {
	// Skipped ones came during a run, and Merged ones while an earlier slot waited.
	Skipped, Merged int
}

func slotAfter(t time.Time) time.Time { return t.Truncate(Period).Add(Period) }

// recurring follows a schedule from slot to slot. A command is not told its slot,
// so that comes from rouse's list of runs, once the list agrees with what ran.
func (j *judge) recurring(job Job) {
	ran := slices.DeleteFunc(slices.Clone(j.Executions), func(e Execution) bool { return e.Token != job.Token })
	j.report.Slots += len(ran)
	if len(j.Pulses) == 0 {
		j.breach(Unproven, "no pulse shows when %s could have run", job)
	}
	before := len(j.report.Breaches)
	if j.executions(job, ran); len(j.report.Breaches) == before {
		j.slots(job, ran)
	}
}

// executions wants the commands to have run one at a time, each for a listed run, in the order of the list.
func (j *judge) executions(job Job, ran []Execution) {
	latest := -1
	for i, e := range ran {
		place := slices.IndexFunc(job.Listed.Runs, func(run api.ScheduledRun) bool { return run.Work == e.Task })
		if place < 0 {
			place = len(job.Listed.Runs)
		}
		switch {
		case slices.ContainsFunc(ran[:i], func(other Execution) bool { return other.Task == e.Task }):
			j.breach(Doubled, "task %s of %s ran again at %s", e.Task, job, clock(e.At))
		case place == len(job.Listed.Runs) && e.At.Before(job.Listed.At):
			j.breach(Doubled, "%s ran at %s for no slot", job, clock(e.At))
		case i > 0 && ran[i-1].At.After(job.EndedAt):
			// One may have been under way at the removal.
			j.breach(Doubled, "%s ran at %s, after its removal", job, clock(e.At))
		case i > 0 && e.At.Before(ran[i-1].Until):
			j.breach(Disordered, "%s ran at %s, while its last run was going", job, clock(e.At))
		case place < latest:
			j.breach(Disordered, "%s ran for the slot %s after a later one", job, clock(job.Listed.Runs[place].Slot))
		default:
			latest = place
		}
	}
}

// slots wants each run to be for a slot of its own, and for the first that no run was in the way of.
func (j *judge) slots(job Job, ran []Execution) {
	// The last run's slot is used, its command was done, and it held up slots until it was closed.
	used, done, closed := job.SentAt, job.Listed.Since, job.Listed.Since
	// That run also stood for all slots up to spent.
	var spent, began time.Time
	for i, run := range job.Listed.Runs {
		var e Execution
		if found := slices.IndexFunc(ran, func(e Execution) bool { return e.Task == run.Work }); found >= 0 {
			e = ran[found]
		}
		killed, cut := j.cutShort(run)
		switch slot := clock(run.Slot); {
		case !run.Slot.After(used) || !run.Slot.Equal(run.Slot.Truncate(Period)):
			j.breach(Doubled, "%s ran for %s, which is no unused slot", job, slot)
		case !run.Slot.After(spent):
			j.breach(Doubled, "%s ran for the slot %s, which the run before stood for", job, slot)
		case !e.At.IsZero() && e.At.Before(run.Slot):
			j.breach(Disordered, "%s ran at %s, before its slot %s", job, clock(e.At), slot)
		case run.Slot.After(slotAfter(closed)):
			j.breach(Lost, "%s left out the slot %s, with no run in its way", job, clock(slotAfter(closed)))
		case e.Until.IsZero() && !cut:
			j.breach(Lost, "the slot %s of %s is %s, and its command did not run to its end", slot, job, run.State)
		default:
			j.prompt(job, done, later(run.StartedAt, e.At))
		}
		if i > 0 {
			merged := max(0, min(began.Sub(used), run.Slot.Sub(used)-Period)/Period)
			j.report.Unrun.Merged += int(merged)
			j.report.Unrun.Skipped += int(run.Slot.Sub(used)/Period - 1 - merged)
		}
		// A run cannot fire before the last is done, and takes all slots up to then.
		if i > 0 {
			spent = done
		}
		used, began, done, closed = run.Slot, run.StartedAt, later(run.StartedAt, e.Until), run.EndedAt
		if cut && killed.Before(closed) {
			// A daemon that is down skips nothing.
			closed = killed
		}
	}
	j.prompt(job, done, job.Listed.At)
}

// cutShort returns when the daemon was gone, if a run is interrupted and a kill accounts for that.
func (j *judge) cutShort(run api.ScheduledRun) (gone time.Time, cut bool) {
	for _, f := range j.Faults {
		if f.Kind == KillDaemon && run.State == api.RunInterrupted && f.overlaps(run.StartedAt, run.EndedAt) {
			gone, cut = later(gone, f.Until), true
		}
	}
	return gone, cut
}

// prompt wants a fault behind a long time in which a schedule ran nothing. It is
// measured in pulses, which a slow machine delays as much as it does a slot.
func (j *judge) prompt(job Job, from, until time.Time) {
	var row []Pulse
	for _, p := range j.Pulses {
		if p.At.Before(from) || p.Until.After(until) {
			continue
		}
		if row = append(row, p); len(row) < latePulses {
			continue
		}
		first := row[len(row)-latePulses].At
		if !slices.ContainsFunc(j.Faults, func(f Fault) bool { return slices.Contains(hindrances, f.Kind) && f.overlaps(first, p.Until) }) {
			j.breach(Lost, "%s ran no slot from %s to %s, while the daemon ran other commands", job, clock(first), clock(p.Until))
			return
		}
	}
}

func (f Fault) overlaps(from, until time.Time) bool {
	return !f.At.After(until) && !f.Until.Before(from)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
