package soak

import (
	"slices"
	"time"

	"rouse/watcher/e2e/soak/check"
)

// A round has every kind of fault. The kills are quick, so they come more often.
var (
	kills = []check.FaultKind{check.KillDaemon, check.KillWatcher, check.KillAgent}
	round = slices.Concat(kills, kills, []check.FaultKind{
		check.KillAgent, check.KillTmux, check.FreezeAgent, check.Stall, check.APIDown, check.APIOverload,
		check.FullDisk, check.LockedStore, check.Overflow, check.StarvedCPU,
	})
)

// Storm breaks things for the run's duration, in shuffled rounds. The last third
// spares the daemon and the watcher their lives, so that a leak in them adds up.
func (r *Run) Storm() {
	r.note(func(e *check.Evidence) { e.Planned = slices.Compact(slices.Sorted(slices.Values(round))) })
	calm := time.Now().Add(r.Duration * 2 / 3)
	r.weather(round, func() bool { return true })
	for time.Now().Before(calm) {
		r.weather(round, func() bool { return time.Now().Before(calm) })
	}

	r.Measure()
	mild := slices.DeleteFunc(slices.Clone(round), func(kind check.FaultKind) bool { return kind == check.KillDaemon || kind == check.KillWatcher })
	for end := time.Now().Add(r.Duration / 3); time.Now().Before(end); {
		r.weather(mild, func() bool { return time.Now().Before(end) })
	}
}

// Measure reads what rouse holds, from now until the drain.
func (r *Run) Measure() {
	r.awaitServing()
	r.measure(false)
	r.lanes.Go(func() {
		for rest(r.loaded, max(time.Second, r.Duration/300)) {
			r.measure(false)
		}
	})
}

// weather strikes with each of these faults in a seeded order, for as long as it is wanted.
func (r *Run) weather(kinds []check.FaultKind, wanted func() bool) {
	for _, i := range r.plan.Perm(len(kinds)) {
		if rest(r.alive, around(r.plan, r.Beat)); !wanted() {
			return
		}
		r.awaitServing()
		// One lasting fault in two has a kill in the middle of it.
		meanwhile := kills[r.plan.IntN(len(kills))]
		if r.plan.IntN(2) == 0 || !slices.Contains(kinds, meanwhile) {
			meanwhile = ""
		}
		r.strike(kinds[i], meanwhile)
	}
}

func (r *Run) strike(kind, meanwhile check.FaultKind) {
	f := check.Fault{Kind: kind, At: time.Now()}
	if begin, lasts := r.lasting()[kind]; lasts {
		trouble := begin()
		rest(r.alive, r.Beat/2+around(r.random, r.Beat/2))
		within(patience, func() bool {
			f.Proof = trouble.sign()
			return f.Proof != ""
		})
		if meanwhile != "" && !trouble.alone {
			r.strike(meanwhile, "")
			rest(r.alive, around(r.random, r.Beat/2))
		}
		trouble.end()
	} else {
		f = r.end(kind)
	}
	f.Until = time.Now()
	r.T.Logf("%s %s for %.1f s: %s", f.At.Format("15:04:05.000"), kind, f.Until.Sub(f.At).Seconds(), f.Proof)
	r.note(func(e *check.Evidence) { e.Faults = append(e.Faults, f) })
}

// awaitServing returns once the daemon and the watcher are back from the last fault.
func (r *Run) awaitServing() {
	if !within(patience, func() bool {
		status := r.Status()
		return status.Daemon != nil && status.Watcher != nil
	}) {
		r.T.Fatalf("rouse did not come back within %v", patience)
	}
}
