// Package tasks runs shell commands and keeps their results. A command cannot
// be resumed, so a pause waits for it and a boot ends what a crash left of it.
package tasks

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/retry"
	"rouse/daemon/proc"
)

// saveInterval paces the saving of output.
const saveInterval = 2 * time.Second

// The causes for which a running task is ended.
var (
	errCancelled = errors.New("it was cancelled")
	errPaused    = errors.New("the daemon went down before it had finished")
)

// Runner is safe for concurrent use.
type Runner struct {
	db    *db.DB
	log   *zap.Logger
	ended events.Topics[db.ID]
	onEnd []func()
	// pausing and unparkable are set inside the checkpoint's write.
	pausing    bool
	unparkable []*task
	// orphans is closed once nothing is left running of an earlier boot.
	orphans chan struct{}

	mu      sync.Mutex
	lastID  db.ID
	running map[db.ID]*task
}

type task struct {
	id      db.ID
	process *process
	owner   Owner
	ctx     context.Context
	end     context.CancelCauseFunc
	// state is set before done is closed, which is once the result is stored.
	state api.TaskState
	done  chan struct{}
}

// New returns the Runner of the tasks in database.
func New(database *db.DB, log *zap.Logger) (*Runner, error) {
	lastID, err := db.Read(database, func(q db.Querier) (db.ID, error) {
		return db.Value[db.ID](q, `SELECT coalesce(max(id), 0) FROM (SELECT max(id) AS id FROM tasks UNION ALL SELECT max(id) FROM delegations
			UNION ALL SELECT max(id) FROM workflows UNION ALL SELECT max(id) FROM schedules)`)
	})
	return &Runner{db: database, log: log, lastID: lastID, running: map[db.ID]*task{}, orphans: make(chan struct{})}, err
}

// OnEnd adds a function to call once a result is stored. It must not block.
func (r *Runner) OnEnd(notify func()) { r.onEnd = append(r.onEnd, notify) }

// NextID returns an id that no task, workflow or schedule has.
func (r *Runner) NextID() db.ID {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastID = r.lastID.Next(time.Now())
	return r.lastID
}

// Run starts a task, and returns once it is on disk.
func (r *Runner) Run(run api.RunTask) (api.Task, error) {
	if err := run.Validate(); err != nil {
		return api.Task{}, err
	}
	return r.RunFor(Owner{}, run)
}

// RunFor is Run for the daemon's own work, which has checked the command.
func (r *Runner) RunFor(owner Owner, run api.RunTask) (api.Task, error) {
	id := r.NextID()
	process, err := spawn(api.TaskID(id.String()), run, owner.WantsStdout)
	if err != nil {
		return api.Task{}, err
	}
	t := &task{id: id, process: process, owner: owner, done: make(chan struct{})}
	t.ctx, t.end = context.WithCancelCause(context.Background())
	stored, err := db.Write(r.db, func(tx *db.Tx) (api.Task, error) { return r.admit(tx, t, run) })
	if err != nil || db.ParseID(stored.ID) != id {
		process.abandon()
		return stored, err
	}
	r.log.Info("task "+id.String()+" started", event.TaskStarted.Of(id.String()), zap.Int("pid", process.id.PID))
	go r.supervise(t)
	return stored, nil
}

// admit stores t, or returns the task that already has its key.
func (r *Runner) admit(tx *db.Tx, t *task, run api.RunTask) (api.Task, error) {
	if run.Key != "" {
		first, found, err := db.One(tx, fields, "SELECT "+columns+" FROM tasks WHERE key = ?", run.Key)
		if found && (first.Dir != run.Dir || !slices.Equal(first.Command, run.Command)) {
			err = api.Errorf(api.Conflict, "the key %q already belongs to task %s, which runs something else", run.Key, first.ID)
		}
		if found || err != nil {
			return first, err
		}
	}
	if r.pausing {
		return api.Task{}, api.ErrGoingDown
	}
	stored := api.Task{ID: api.TaskID(t.id.String()), State: api.TaskRunning, Command: run.Command, Dir: run.Dir, StartedAt: time.Now().Truncate(time.Microsecond)}
	added, err := tx.Exec(`
		INSERT INTO tasks (id, key, state, process, started_at, dir, command) SELECT ?, nullif(?, ''), 'running', ?, ?, ?, ?
		WHERE (SELECT count(*) FROM tasks WHERE process IS NOT NULL AND state = 'running') < ?`,
		t.id, run.Key, db.JSON[proc.ID]{Of: &t.process.id}, db.Time(stored.StartedAt), run.Dir, db.JSON[[]string]{Of: &run.Command}, api.MaxRunningTasks)
	switch {
	case err == nil && added == 0:
		err = errCrowded
	case err == nil && t.owner.Admit != nil:
		err = t.owner.Admit(tx, stored.ID)
	}
	tx.AfterCommit(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.running[t.id] = t
	})
	return stored, err
}

func (r *Runner) supervise(t *task) {
	var saving sync.WaitGroup
	saving.Go(func() { r.saveOutput(t) })
	status, cut := t.process.run(t.ctx)
	var cause error
	if cut {
		cause = context.Cause(t.ctx)
	}
	t.end(nil)
	saving.Wait()
	var reason string
	t.state, reason = judge(status, cause)
	output, dropped := t.process.output.snapshot()
	store := func(tx *db.Tx) error {
		tx.AfterCommit(func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.running, t.id)
		})
		err := tx.Guarded(`
			UPDATE tasks SET state = ?, process = NULL, exit_status = ?, reason = ?, ended_at = ?, dropped = ?, output = ?
			WHERE id = ? AND state = 'running'`, t.state, status, reason, db.Time(time.Now()), dropped, output, t.id)
		if err != nil || t.owner.Ended == nil {
			return err
		}
		result := Result{Task: api.Task{ID: api.TaskID(t.id.String()), State: t.state, ExitStatus: &status, Reason: reason, Output: output, Dropped: dropped}}
		result.Stdout, result.StdoutDropped = t.process.stdout.snapshot()
		return t.owner.Ended(tx, result)
	}
	// The result exists only here, so it outwaits a full disk.
	if err := retry.Write(context.Background(), r.db, r.log, "store the result of task "+t.id.String(), store); err != nil {
		r.log.Error("task "+t.id.String()+" is left for the next boot to settle", zap.Error(err))
		return
	}
	r.log.Info("task "+t.id.String()+" ended: "+string(t.state), event.TaskEnded.As(t.id.String(), string(t.state)), zap.Int("status", status))
	r.ended.Publish(t.id)
	for _, notify := range r.onEnd {
		notify()
	}
	close(t.done)
}

// judge names the end of a task. cause is nil unless the daemon ended it.
func judge(status int, cause error) (state api.TaskState, reason string) {
	switch {
	case errors.Is(cause, errCancelled):
		return api.TaskCancelled, ""
	case cause != nil:
		return api.TaskInterrupted, cause.Error()
	case status != 0:
		return api.TaskFailed, ""
	}
	return api.TaskSucceeded, ""
}

// saveOutput keeps the stored output close to the real one, for readers and in
// case of a crash.
func (r *Runner) saveOutput(t *task) {
	for saved := int64(0); ; {
		select {
		case <-t.ctx.Done():
			return
		case <-time.After(saveInterval):
		}
		if t.process.output.size() == saved {
			continue
		}
		output, dropped := t.process.output.snapshot()
		if r.db.WithWriteLock(func(tx *db.Tx) error {
			return tx.Guarded("UPDATE tasks SET dropped = ?, output = ? WHERE id = ? AND state = 'running'", dropped, output, t.id)
		}) == nil {
			saved = dropped + int64(len(output))
		}
	}
}

// Cancel ends a task, and returns it once it has ended.
func (r *Runner) Cancel(ctx context.Context, id api.TaskID) (api.Task, error) {
	if t := r.snapshot()[db.ParseID(id)]; t != nil {
		t.end(errCancelled)
	}
	ended, err := r.Wait(ctx, id)
	if err == nil && ended.State != api.TaskCancelled {
		err = api.Errorf(api.Conflict, "task %s cannot be cancelled: it has already ended (%s)", ended.ID, ended.State)
	}
	return ended, err
}

// Running lists the tasks that run now, oldest first.
func (r *Runner) Running() []api.TaskID {
	var ids []api.TaskID
	for _, id := range slices.Sorted(maps.Keys(r.snapshot())) {
		ids = append(ids, api.TaskID(id.String()))
	}
	return ids
}

func (r *Runner) snapshot() map[db.ID]*task {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.running)
}
