// Package schedule starts work at set times. A slot is used up in the very write
// that starts its work, so no crash and no change of the clock fires it twice.
package schedule

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/delegation"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/tasks"
	"rouse/daemon/internal/workflow"
)

// Parts are what a Scheduler works with.
type Parts struct {
	DB        *db.DB
	Log       *zap.Logger
	Home      home.Home
	Store     *store.Store
	Tasks     *tasks.Runner
	Delegator *delegation.Delegator
	Workflows *workflow.Engine
	Authority workflow.Authority
	// Brake says whether a starter is suspended.
	Brake func(api.Starter) brake.State
	// Notify tells the owner. Called again with the same once, it does nothing.
	Notify func(a alert.Alert, once string) error
	NextID func() db.ID
	Now    func() time.Time
	// Recheck is the longest time without a look at the clock, which may have
	// been set, or have run on while the host slept.
	Recheck time.Duration
}

// Scheduler is safe for concurrent use.
type Scheduler struct {
	parts Parts
	db    *db.DB
	envs  tasks.Environments
	news  events.Bell
	// pausing is touched only inside a write.
	pausing bool
	// behind is set while writes fail. A run may then be open only because its end
	// is not stored yet, which must cost no slot.
	behind bool
}

// New returns a Scheduler, and has each kind of work report to it.
func New(p Parts) *Scheduler {
	s := &Scheduler{parts: p, db: p.DB, envs: tasks.Environments{Home: p.Home, Kind: "schedule"}, news: events.NewBell()}
	p.Store.OnTurnEnd(s.turnEnded)
	p.Store.NeverContinue(isRun)
	p.Delegator.OnEnd(func(tx *db.Tx, t api.Task) error {
		return s.ended(tx, api.WorkDelegate, db.ParseID(t.ID), ending{state: api.RunState(t.State), reason: t.Reason})
	})
	p.Workflows.OnEnd(func(tx *db.Tx, w api.Workflow) error {
		return s.ended(tx, api.WorkWorkflow, db.ParseID(w.ID), ending{state: w.State, reason: w.Reason})
	})
	return s
}

// Add stores a schedule whose work could be started as things stand.
func (s *Scheduler) Add(ctx context.Context, add api.AddSchedule) (api.Schedule, error) {
	preview, err := vet(ctx, &add)
	if err != nil {
		return api.Schedule{}, err
	}
	next, timeErr := first(add.When, s.parts.Now())
	times, work := db.JSON[api.When]{Of: &add.When}, db.JSON[api.Work]{Of: &add.Work}
	return db.Write(s.db, func(tx *db.Tx) (api.Schedule, error) {
		var same bool
		id, found, err := db.One(tx, func(id *db.ID) []any { return []any{id, &same} },
			"SELECT id, times = ? AND work = ? FROM schedules WHERE key = ?", times, work, add.Key)
		switch {
		case found && !same:
			err = api.Errorf(api.Conflict, "the key %q already belongs to schedule %s, which is another", add.Key, id)
		case !found:
			id, err = s.parts.NextID(), cmp.Or(err, timeErr, s.admit(tx, add.Work))
		}
		if err == nil && !found {
			tx.AfterCommit(s.news.Ring)
			_, err = tx.Exec("INSERT INTO schedules (id, key, next, kind, preview, times, starter, kept, work) VALUES (?, nullif(?, ''), ?, ?, ?, ?, ?, ?, ?)",
				id, add.Key, db.Time(next), add.Work.Kind, preview, times, db.JSON[api.Starter]{Of: &add.Work.Starter}, db.JSON[tasks.Kept]{Of: new(tasks.KeptOf(add.Env))}, work)
		}
		if err == nil && !found && usesShell(add.Work.Kind) {
			err = s.envs.Remember(id, add.Env)
		}
		if err != nil {
			return api.Schedule{}, err
		}
		return read(tx, api.ScheduleID(id.String()))
	})
}

func usesShell(kind api.WorkKind) bool { return kind == api.WorkCommand || kind == api.WorkWorkflow }

// vet refuses now what would fail in every run, and sums the work up.
func vet(ctx context.Context, add *api.AddSchedule) (preview string, err error) {
	if err := add.Validate(); err != nil {
		return "", err
	}
	switch w := &add.Work; {
	case w.Kind == api.WorkWorkflow:
		request, err := workflow.Prepare(api.RunWorkflow{File: w.File, Starter: w.Starter, Dir: w.Dir})
		w.Starter = request.Starter
		return request.Plan.Name, err
	case w.Kind == api.WorkDelegate:
		_, err = prepareChild(ctx, *w)
	case w.Kind == api.WorkCommand && w.Starter.Notify:
		err = api.Errorf(api.Invalid, "a command is for no agent: to give one its output, schedule a workflow")
	}
	return store.Preview(add.Work.Text), err
}

func (s *Scheduler) admit(q db.Querier, work api.Work) error {
	count, err := db.Value[int](q, "SELECT count(*) FROM schedules WHERE next > 0")
	switch {
	case err != nil:
		return err
	case count >= api.MaxSchedules:
		return api.Errorf(api.TooLarge, "this home is at its limit of %d schedules: remove some", api.MaxSchedules)
	case work.Kind == api.WorkWorkflow:
		return s.parts.Workflows.Permits(q, work.Starter)
	}
	return s.parts.Authority(q, work.Starter)
}

// runsPerWrite keeps the removal of a long history from holding up other writes.
const runsPerWrite = 1000

// Remove forgets a schedule and its history. A run that has begun goes on.
func (s *Scheduler) Remove(id api.ScheduleID) (api.Schedule, error) {
	row := db.ParseID(id)
	schedule, err := db.Read(s.db, func(q db.Querier) (api.Schedule, error) { return read(q, id) })
	for forgotten := runsPerWrite; err == nil && forgotten == runsPerWrite; {
		forgotten, err = db.Write(s.db, func(tx *db.Tx) (int, error) {
			// The oldest first, so that a removal that is cut short leaves the latest.
			count, err := tx.Exec(`DELETE FROM scheduled_runs WHERE rowid IN
				(SELECT rowid FROM scheduled_runs WHERE schedule = ? AND ended_at > 0 ORDER BY slot LIMIT ?)`, row, runsPerWrite)
			if err == nil && count < runsPerWrite {
				tx.AfterCommit(func() { s.envs.Forget(row) })
				_, err = tx.Exec("DELETE FROM schedules WHERE id = ?", row)
			}
			return count, err
		})
	}
	return schedule, err
}

func list(q db.Querier, condition string, args ...any) ([]api.Schedule, error) {
	all, err := db.All(q, func(s *api.Schedule) []any {
		return []any{db.Shown(&s.ID), db.JSON[api.When]{Of: &s.When}, &s.Kind, db.JSON[api.Starter]{Of: &s.Starter}, &s.Preview, (*db.Time)(&s.Next), &s.Skipped}
	}, "SELECT id, times, kind, starter, preview, next, skipped FROM schedules WHERE "+condition+" ORDER BY id", args...)
	for i := 0; err == nil && i < len(all); i++ {
		var last []api.ScheduledRun
		if last, err = runs(q, all[i].ID, 1); len(last) > 0 {
			all[i].Last = &last[0]
		}
	}
	return all, err
}

func read(q db.Querier, id api.ScheduleID) (api.Schedule, error) {
	found, err := list(q, "id = ?", db.ParseID(id))
	if len(found) == 0 {
		return api.Schedule{}, cmp.Or(err, api.Errorf(api.NotFound, "there is no schedule with the id %q", id))
	}
	return found[0], err
}

func runs(q db.Querier, id api.ScheduleID, limit int) ([]api.ScheduledRun, error) {
	return db.All(q, func(r *api.ScheduledRun) []any {
		return []any{(*db.Time)(&r.Slot), &r.State, &r.Reason, db.Shown(&r.Work), (*db.Time)(&r.StartedAt), (*db.Time)(&r.EndedAt)}
	}, "SELECT slot, state, reason, work, started_at, ended_at FROM scheduled_runs WHERE schedule = ? ORDER BY slot DESC LIMIT ?", db.ParseID(id), limit)
}

// List returns the schedules, oldest first.
func (s *Scheduler) List() ([]api.Schedule, error) {
	return db.Read(s.db, func(q db.Querier) ([]api.Schedule, error) { return list(q, "true") })
}

// Runs returns the latest runs of a schedule, newest first.
func (s *Scheduler) Runs(id api.ScheduleID, limit int) ([]api.ScheduledRun, error) {
	return db.Read(s.db, func(q db.Querier) ([]api.ScheduledRun, error) {
		if _, err := read(q, id); err != nil {
			return nil, err
		}
		return runs(q, id, limit)
	})
}

// Prune forgets the runs that ended before a time, and the schedules that then
// have neither a run nor a slot.
func (s *Scheduler) Prune(ctx context.Context, before time.Time) (int, error) {
	pruned, err := s.db.Sweep(ctx, "scheduled_runs", "ended_at > 0 AND NOT notice AND ended_at < ?", before)
	if err == nil {
		// An id is also a time.
		_, err = s.db.Sweep(ctx, "schedules", "next = 0 AND id < ? AND NOT EXISTS (SELECT 1 FROM scheduled_runs WHERE schedule = id)", before)
	}
	return pruned, err
}
