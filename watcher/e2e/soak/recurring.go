package soak

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/soak/check"
)

// recurring asks for a schedule whose command logs its start, lingers, and logs its end.
func (l *lane) recurring(linger time.Duration) order {
	o := l.newOrder(check.Recurring, "schedule", "add", "--cron", "@every "+check.Period.String())
	log := fmt.Sprintf(`echo "%s $ROUSE_TASK $now" >>'%s'`, o.Token, l.Path(executionsFile))
	// The shell stops at a date that fails, so no line lacks its time.
	return o.with("", "--run", fmt.Sprintf("now=$(date +%%s%%N); %s; sleep %v; now=\"$now $(date +%%s%%N)\"; %[1]s", log, linger.Seconds()))
}

// executions reads that log, in which an end repeats the line of its start.
func (r *Run) executions() (all []check.Execution) {
	for line := range strings.Lines(rig.Read(r.Path(executionsFile))) {
		var e check.Execution
		var at, until int64
		fields, _ := fmt.Sscan(line, &e.Token, &e.Task, &at, &until)
		if e.At = time.Unix(0, at); fields == 3 {
			all = append(all, e)
		} else if i := slices.Index(all, e); i >= 0 {
			all[i].Until = time.Unix(0, until)
		}
	}
	return all
}

// pulse has the daemon run a command now and then, and notes each time that it could.
func (r *Run) pulse() {
	daemon := api.NewClient(r.Home.DaemonSocket())
	defer daemon.Close()
	r.followers.Add(1)
	defer r.followers.Add(-1)
	for {
		began := time.Now()
		task, err := daemon.RunTask(r.alive, api.RunTask{Command: []string{"/bin/true"}, Dir: r.Dir})
		if err == nil {
			task, err = daemon.WaitTask(r.alive, task.ID)
		}
		if err == nil && task.State == api.TaskSucceeded {
			r.note(func(e *check.Evidence) { e.Pulses = append(e.Pulses, check.Pulse{At: began, Until: time.Now()}) })
		}
		if !rest(r.loaded, check.Period) {
			return
		}
	}
}

// remove ends a recurring schedule, once it has shown that it outlasted all faults.
// Its runs go with it, so they are listed first.
func (f follower) remove(ctx context.Context, job *check.Job) error {
	if !slices.ContainsFunc(f.executions(), func(e check.Execution) bool { return e.Token == job.Token && e.At.After(f.began) }) {
		return errOpen
	}
	asked := time.Now()
	runs, err := f.daemon.ScheduledRuns(ctx, api.ScheduleID(job.ID), math.MaxInt32)
	if err != nil {
		return err
	}
	slices.Reverse(runs)
	job.Listed.At, job.Listed.Runs = asked, runs
	_, err = f.daemon.RemoveSchedule(ctx, api.ScheduleID(job.ID))
	return err
}
