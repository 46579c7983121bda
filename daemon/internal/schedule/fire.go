package schedule

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/delegation"
	"rouse/daemon/internal/retry"
	"rouse/daemon/internal/tasks"
	"rouse/daemon/internal/workflow"
	"rouse/daemon/proc"
)

const busy = "EXISTS (SELECT 1 FROM scheduled_runs WHERE schedule = id AND ended_at = 0)"

// armed are the schedules that wait for nothing but the clock. A slot that was
// missed also waits for the run that the last boot left open.
const armed = "next > 0 AND NOT (missed AND " + busy + ")"

// Serve fires slots and sends notices until ctx ends.
func (s *Scheduler) Serve(ctx context.Context) error {
	if err := s.parts.Tasks.AwaitOrphans(ctx); err != nil {
		return err
	}
	for failing := false; ; {
		next, err := s.pass(ctx)
		var due <-chan time.Time
		switch {
		case err != nil:
			due = time.After(min(retry.Pause, s.parts.Recheck))
		case !next.IsZero():
			due = time.After(min(next.Sub(s.parts.Now()), s.parts.Recheck))
		}
		if err != nil && !failing && !errors.Is(err, api.ErrGoingDown) && ctx.Err() == nil {
			s.parts.Log.Warn("a schedule cannot fire yet", zap.Error(err))
		}
		failing, s.behind = err != nil, retry.Passing(err)
		select {
		case <-ctx.Done():
			return nil
		case <-s.news:
		case <-due:
		}
	}
}

// pass does all that is due, and returns when more will be.
func (s *Scheduler) pass(ctx context.Context) (time.Time, error) {
	if s.behind {
		if _, err := s.markMissed(); err != nil {
			return time.Time{}, err
		}
	}
	ids, err := db.Read(s.db, func(q db.Querier) ([]db.ID, error) {
		return db.All(q, db.Single[db.ID], "SELECT id FROM schedules WHERE next <= ? AND "+armed+" ORDER BY next", db.Time(s.parts.Now()))
	})
	held := false
	for _, id := range ids {
		switch fireErr := s.fire(ctx, id); {
		case errors.Is(fireErr, errSuspended):
			held = true
		case !errors.Is(fireErr, db.ErrStale): // Or it was removed meanwhile.
			err = errors.Join(err, fireErr)
		}
	}
	if err = errors.Join(err, s.tell()); held {
		// Nothing announces a resume.
		return s.parts.Now().Add(time.Second), err
	}
	next, readErr := db.Read(s.db, func(q db.Querier) (db.Time, error) {
		return db.Value[db.Time](q, "SELECT next FROM schedules WHERE "+armed+" ORDER BY next LIMIT 1")
	})
	return time.Time(next), errors.Join(err, readErr)
}

// errSuspended leaves a slot unspent, so that it fires once on the resume.
var errSuspended = errors.New("its agent is suspended")

// firing is a slot that has come. It stands for all that have come since.
type firing struct {
	schedule   db.ID
	slot, next time.Time
	busy       bool
	when       api.When
	work       api.Work
	kept       tasks.Kept
}

func (s *Scheduler) fire(ctx context.Context, id db.ID) error {
	f, err := db.Read(s.db, func(q db.Querier) (firing, error) {
		f, _, err := db.One(q, func(f *firing) []any {
			return []any{&f.schedule, (*db.Time)(&f.slot), &f.busy, db.JSON[api.When]{Of: &f.when}, db.JSON[api.Work]{Of: &f.work}, db.JSON[tasks.Kept]{Of: &f.kept}}
		}, "SELECT id, next, "+busy+", times, work, kept FROM schedules WHERE id = ?", id)
		return f, err
	})
	now := s.parts.Now()
	if f.schedule == 0 || now.Before(f.slot) {
		return err
	}
	if s.parts.Brake(f.work.Starter).On() {
		return errSuspended
	}
	var refusal error
	switch f.next, refusal = following(f.when, now); {
	case f.busy:
		return s.db.WithWriteLock(func(tx *db.Tx) error { return s.skip(tx, f) })
	case refusal == nil:
		refusal = s.start(ctx, f)
	}
	if refusal == nil || ctx.Err() != nil || errors.Is(refusal, db.ErrStale) || tasks.Passing(refusal) {
		return refusal
	}
	return s.db.WithWriteLock(func(tx *db.Tx) error {
		if err := s.spend(tx, f); err != nil {
			return err
		}
		_, err := tx.Exec("INSERT INTO scheduled_runs (schedule, slot, state, kind, started_at, ended_at) VALUES (?1, ?2, 'failed', ?3, ?4, ?4)",
			f.schedule, db.Time(f.slot), f.work.Kind, db.Time(now))
		return errors.Join(err, s.settle(tx, run{f.schedule, f.slot}, ending{state: api.RunFailed, reason: refusal.Error()}))
	})
}

// skip spends the slot on nothing, unless the run in its way has ended meanwhile.
func (s *Scheduler) skip(tx *db.Tx, f firing) error {
	if still, err := db.Value[bool](tx, "SELECT "+busy+" FROM schedules WHERE id = ?", f.schedule); !still {
		return err
	}
	return s.spend(tx, f)
}

// spend uses up the slot, unless it has been.
func (s *Scheduler) spend(tx *db.Tx, f firing) error {
	if s.pausing {
		return api.ErrGoingDown
	}
	tx.AfterCommit(func() {
		if f.busy {
			s.parts.Log.Info("schedule "+f.schedule.String()+" skipped a slot, since its last run is still going", zap.Time("slot", f.slot))
		}
		if f.next.IsZero() {
			s.envs.Forget(f.schedule)
		}
	})
	return tx.Guarded("UPDATE schedules SET next = ?, missed = 0, skipped = skipped + ? WHERE id = ? AND next = ?", db.Time(f.next), f.busy, f.schedule, db.Time(f.slot))
}

// begin spends the slot on the work that create makes, in today's authority.
func (s *Scheduler) begin(tx *db.Tx, f firing, create func() (db.ID, error)) error {
	if err := errors.Join(s.spend(tx, f), s.parts.Authority(tx, f.work.Starter)); err != nil {
		return err
	}
	work, err := create()
	if err != nil {
		return err
	}
	tx.AfterCommit(func() {
		s.parts.Log.Info("schedule "+f.schedule.String()+" started "+string(f.work.Kind)+" "+work.String(), event.ScheduleStarted.Of(f.schedule.String()), zap.Time("slot", f.slot))
	})
	return tx.Guarded("INSERT INTO scheduled_runs (schedule, slot, state, kind, work, started_at) VALUES (?, ?, 'running', ?, ?, ?)",
		f.schedule, db.Time(f.slot), f.work.Kind, work, db.Time(s.parts.Now()))
}

func prepareChild(ctx context.Context, w api.Work) (delegation.Request, error) {
	request, err := delegation.Prepare(ctx, api.Delegate{Parent: w.Starter.Agent, Prompt: w.Text, Worktree: w.Worktree, Dir: w.Starter.Dir})
	request.Silent = !w.Starter.Notify
	return request, err
}

func (s *Scheduler) start(ctx context.Context, f firing) (err error) {
	w := f.work
	var env proc.Env
	if usesShell(w.Kind) {
		if env, err = s.envs.Recall(f.schedule, f.kept); err != nil {
			return err
		}
	}
	var create func(*db.Tx) (db.ID, error)
	switch w.Kind {
	case api.WorkCommand:
		return s.startCommand(f, env)
	case api.WorkMessage:
		create = func(tx *db.Tx) (db.ID, error) {
			receipt, err := s.parts.Store.Enqueue(tx, w.Starter.Agent, api.Send{Text: w.Text})
			return db.ParseID(receipt.ID), err
		}
	case api.WorkDelegate:
		var request delegation.Request
		request, err = prepareChild(ctx, w)
		create = func(tx *db.Tx) (db.ID, error) {
			child, err := s.parts.Delegator.Start(tx, request)
			return db.ParseID(child.Task.ID), err
		}
	case api.WorkWorkflow:
		var request workflow.Request
		request, err = workflow.Prepare(api.RunWorkflow{File: w.File, Starter: w.Starter, Dir: w.Dir, Env: env})
		create = func(tx *db.Tx) (db.ID, error) { return s.parts.Workflows.Start(tx, request) }
	}
	if err != nil {
		return err
	}
	return s.db.WithWriteLock(func(tx *db.Tx) error { return s.begin(tx, f, func() (db.ID, error) { return create(tx) }) })
}

func (s *Scheduler) startCommand(f firing, env proc.Env) error {
	_, err := s.parts.Tasks.RunFor(tasks.Owner{
		Admit: func(tx *db.Tx, task api.TaskID) error {
			return s.begin(tx, f, func() (db.ID, error) { return db.ParseID(task), nil })
		},
		Ended: func(tx *db.Tx, r tasks.Result) error {
			return s.ended(tx, api.WorkCommand, db.ParseID(r.ID), ending{state: api.RunState(r.State), reason: r.Why()})
		},
	}, api.RunTask{Command: tasks.Script(f.work.Text), Dir: f.work.Dir, Env: env})
	return err
}
