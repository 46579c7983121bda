package soak

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/e2e/soak/check"
)

var errOpen = errors.New("the job has not ended")

// follower waits for one job, on a connection of its own.
type follower struct {
	*Run
	daemon api.Client
	began  time.Time
}

// follow returns a job once it has ended, or the driver has given up.
func (r *Run) follow(job check.Job) check.Job {
	if job.Kind == check.Recurring {
		job.Listed.Since = time.Now()
		<-r.loaded.Done()
	}
	f := follower{r, api.NewClient(r.Home.DaemonSocket()), time.Now()}
	r.followers.Add(1)
	defer r.followers.Add(-1)
	defer f.daemon.Close()
	for {
		if f.await(r.alive, &job) == nil || !rest(r.alive, retryPause) {
			return job
		}
	}
}

// await notes how rouse says that a job ended, once it has.
func (f follower) await(ctx context.Context, job *check.Job) (err error) {
	var state, reason string
	switch job.Kind {
	case check.Message:
		var m api.Message
		m, err = f.daemon.Message(ctx, api.MessageID(job.ID), api.Answered)
		state, reason, job.Reply = string(m.State), m.Reason, m.Answer
	case check.Task:
		var t api.Task
		t, err = f.daemon.WaitTask(ctx, api.TaskID(job.ID))
		state, reason, job.Reply = string(t.State), t.Reason, string(t.Output)
	case check.Workflow:
		var w api.Workflow
		w, err = f.daemon.WaitWorkflow(ctx, api.WorkflowID(job.ID))
		state, reason, job.Reply = string(w.State), w.Reason, w.Result
	case check.MessageSlot, check.CommandSlot:
		var run api.ScheduledRun
		run, job.Reply, err = f.endedRun(ctx, job)
		state, reason = string(run.State), run.Reason
	case check.Recurring:
		state, err = "removed", f.remove(ctx, job)
	}
	if err == nil {
		job.EndedAt, job.Outcome = time.Now(), strings.TrimSuffix(state+": "+reason, ": ")
	}
	return err
}

func (f follower) endedRun(ctx context.Context, job *check.Job) (run api.ScheduledRun, answer string, err error) {
	runs, err := f.daemon.ScheduledRuns(ctx, api.ScheduleID(job.ID), 1)
	if err != nil || len(runs) == 0 || runs[0].State.Open() {
		return run, "", cmp.Or(err, errOpen)
	}
	if job.Kind == check.CommandSlot || runs[0].State != api.RunSucceeded {
		return runs[0], "", nil
	}
	m, err := f.daemon.Message(ctx, api.MessageID(runs[0].Work), "")
	return runs[0], m.Answer, err
}
