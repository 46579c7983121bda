package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
)

const moment = 10 * time.Millisecond

// timetable is the evidence of one recurring schedule, which was added just before second 1.
type timetable struct{ Evidence }

func newTimetable() *timetable {
	tt := &timetable{}
	tt.Jobs = []Job{{Kind: Recurring, Token: "clock", SentAt: at(0).Add(moment), Listed: Listing{Since: at(0).Add(2 * moment)}}}
	for second := range 60 {
		tt.Pulses = append(tt.Pulses, Pulse{at(second).Add(50 * moment), at(second).Add(51 * moment)})
	}
	return tt
}

// run adds a run for a slot, which begins in one second and ends in another.
func (tt *timetable) run(slot, from, until int) *timetable {
	job := &tt.Jobs[0]
	task := fmt.Sprint("task", len(job.Listed.Runs))
	job.Listed.Runs = append(job.Listed.Runs, api.ScheduledRun{Slot: at(slot), State: api.RunSucceeded, Work: task, StartedAt: at(from).Add(moment), EndedAt: at(until).Add(31 * moment)})
	tt.Executions = append(tt.Executions, Execution{job.Token, task, at(from).Add(2 * moment), at(until).Add(30 * moment)})
	job.Listed.At, job.EndedAt = at(until).Add(40*moment), at(until).Add(41*moment)
	return tt
}

func (tt *timetable) onTime(slots ...int) *timetable {
	for _, slot := range slots {
		tt.run(slot, slot, slot)
	}
	return tt
}

func (tt *timetable) listed(i int) *api.ScheduledRun { return &tt.Jobs[0].Listed.Runs[i] }

// cut adds a run that rouse calls interrupted in a later second, and whose command never began.
func (tt *timetable) cut(slot, settled int) *timetable {
	tt.run(slot, slot, settled).listed(len(tt.Jobs[0].Listed.Runs) - 1).State = api.RunInterrupted
	tt.Executions = tt.Executions[:len(tt.Executions)-1]
	return tt
}

func (tt *timetable) fault(kind FaultKind, from, until int) *timetable {
	tt.Faults = append(tt.Faults, Fault{Kind: kind, At: at(from).Add(20 * moment), Until: at(until).Add(21 * moment)})
	return tt
}

// slow takes away the pulses between two seconds.
func (tt *timetable) slow(from, until int) {
	tt.Pulses = slices.DeleteFunc(tt.Pulses, func(p Pulse) bool { return p.At.After(at(from)) && p.At.Before(at(until)) })
}

func (tt *timetable) stray(task string, from time.Time) {
	tt.Executions = append(tt.Executions, Execution{"clock", task, from, from})
}

func (tt *timetable) report() Report {
	j := &judge{Evidence: tt.Evidence}
	j.work()
	return j.report
}

func TestEachWrongSlotIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		kind  BreachKind
		says  string
		plant func(tt *timetable)
	}{
		"one slot left out":              {Lost, "left out", func(tt *timetable) { tt.onTime(1, 2, 4) }},
		"the first slot left out":        {Lost, "left out", func(tt *timetable) { tt.onTime(2, 3) }},
		"one too many skipped":           {Lost, "left out", func(tt *timetable) { tt.run(1, 1, 3).onTime(5) }},
		"slots dropped on a full disk":   {Lost, "left out", func(tt *timetable) { tt.onTime(1, 5).fault(FullDisk, 1, 4) }},
		"slots dropped with the daemon":  {Lost, "left out", func(tt *timetable) { tt.cut(1, 4).onTime(5).fault(KillDaemon, 1, 1).slow(1, 5) }},
		"merged with no fault":           {Lost, "ran no slot", func(tt *timetable) { tt.onTime(1).run(2, 9, 9) }},
		"merged in an API outage":        {Lost, "ran no slot", func(tt *timetable) { tt.onTime(1).run(2, 9, 9).fault(APIDown, 1, 9) }},
		"merged long after a lock":       {Lost, "ran no slot", func(tt *timetable) { tt.onTime(1).run(2, 12, 12).fault(LockedStore, 1, 4) }},
		"skipped for a run that is over": {Lost, "ran no slot", func(tt *timetable) { tt.onTime(1, 9).listed(0).EndedAt = at(8) }},
		"no more runs":                   {Lost, "ran no slot", func(tt *timetable) { tt.onTime(1).Jobs[0].Listed.At = at(9) }},
		"listed and never run":           {Lost, "did not run", func(tt *timetable) { tt.onTime(1, 2).Executions = tt.Executions[1:2] }},
		"interrupted with no kill":       {Lost, "did not run", func(tt *timetable) { tt.cut(1, 1).onTime(2, 3).fault(KillDaemon, 3, 3) }},
		"one slot in two runs":           {Doubled, "no unused slot", func(tt *timetable) { tt.onTime(1, 2).run(2, 3, 3) }},
		"a run between two slots":        {Doubled, "no unused slot", func(tt *timetable) { tt.onTime(1, 2).listed(1).Slot = at(2).Add(-moment) }},
		"one task twice":                 {Doubled, "ran again", func(tt *timetable) { tt.onTime(1).stray("task0", at(1).Add(35*moment)) }},
		"a run that is not listed":       {Doubled, "for no slot", func(tt *timetable) { tt.onTime(1).stray("other", at(1).Add(35*moment)) }},
		"runs after the removal":         {Doubled, "removal", func(tt *timetable) { tt.onTime(1).stray("a", at(2)); tt.stray("b", at(3)) }},
		"missed slots run one by one": {Doubled, "stood for", func(tt *timetable) {
			tt.onTime(1).run(2, 5, 5).run(3, 6, 6).run(4, 7, 7).fault(KillDaemon, 1, 1)
		}},
		"a run before its slot": {Disordered, "before its slot", func(tt *timetable) { tt.onTime(1, 2).Executions[1].At = at(2).Add(-moment) }},
		"two runs at once":      {Disordered, "was going", func(tt *timetable) { tt.run(1, 1, 2).onTime(2) }},
		"two slots swapped": {Disordered, "after a later one", func(tt *timetable) {
			tt.onTime(1, 2)
			tt.listed(0).Work, tt.listed(1).Work = "task1", "task0"
		}},
		"no pulse": {Unproven, "no pulse", func(tt *timetable) { tt.onTime(1).slow(0, 60) }},
	} {
		t.Run(name, func(t *testing.T) {
			tt := newTimetable()
			c.plant(tt)
			if found := tt.report().Breaches; len(found) != 1 || found[0].Kind != c.kind || !strings.Contains(found[0].What, c.says) {
				t.Errorf("the checker found %q", found)
			}
		})
	}
}

func TestSlotsMayBeSkippedAndMergedAsTheManualSays(t *testing.T) {
	for name, c := range map[string]struct {
		unrun SlotTally
		play  func(tt *timetable)
	}{
		"all on time":               {SlotTally{}, func(tt *timetable) { tt.onTime(1, 2, 3) }},
		"a long run":                {SlotTally{Skipped: 9}, func(tt *timetable) { tt.run(1, 1, 10).onTime(11) }},
		"a full disk":               {SlotTally{Merged: 10}, func(tt *timetable) { tt.onTime(1).run(2, 12, 12).onTime(13).fault(FullDisk, 1, 10) }},
		"a slow machine":            {SlotTally{Merged: 38}, func(tt *timetable) { tt.onTime(1).run(2, 40, 40).onTime(41).slow(3, 38) }},
		"a kill before the command": {SlotTally{Merged: 2}, func(tt *timetable) { tt.cut(1, 4).run(2, 4, 4).onTime(5).fault(KillDaemon, 1, 1) }},
		"a slot that came while the last waited for a lock": {SlotTally{Merged: 3}, func(tt *timetable) {
			tt.onTime(1).run(2, 5, 5).run(3, 6, 6).onTime(7).fault(LockedStore, 1, 4)
		}},
		"a run that is going when it is listed": {SlotTally{}, func(tt *timetable) {
			last := tt.onTime(1, 2).listed(1)
			last.State, last.EndedAt = api.RunRunning, time.Time{}
		}},
		"a run between the list and the removal": {SlotTally{}, func(tt *timetable) { tt.onTime(1).stray("last", at(2)) }},
	} {
		t.Run(name, func(t *testing.T) {
			tt := newTimetable()
			c.play(tt)
			if report := tt.report(); len(report.Breaches) > 0 || report.Unrun != c.unrun || report.Slots != len(tt.Executions) {
				t.Errorf("the checker found %q, %d runs and %+v", report.Breaches, report.Slots, report.Unrun)
			}
		})
	}
}
