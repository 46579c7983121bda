package workflow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/retry"
	"rouse/daemon/internal/tasks"
	"rouse/daemon/proc"
)

// driver takes one workflow to its end. It learns of each change from the
// journal, so a resumed workflow is no different from a new one.
type driver struct {
	*Engine
	id      db.ID
	plan    Plan
	dir     string
	starter api.Starter
	kept    tasks.Kept
	env     proc.Env
	// envErr fails the shell steps, and no others.
	envErr error
	board  *board
	// version is how far the board has read the journal.
	version int64
	// deadlines end the waits for the timeouts of running steps.
	deadlines map[int]context.CancelFunc
	helpers   sync.WaitGroup
}

// drive returns once the workflow has ended, or the daemon pauses.
func (e *Engine) drive(id db.ID) {
	d := &driver{Engine: e, id: id, deadlines: map[int]context.CancelFunc{}}
	ctx, cancel := context.WithCancel(e.admitting)
	defer d.helpers.Wait()
	defer cancel()
	if e.parts.Tasks.AwaitOrphans(ctx) != nil || !d.persist(ctx, d.load) {
		return
	}
	d.board = newBoard(d.plan)
	if d.persist(ctx, func() error { return e.due.Await(ctx, id, func() (bool, error) { return d.advance(ctx) }) }) {
		d.write(ctx, func(tx *db.Tx) error { return e.finish(tx, id) })
	}
}

// persist tries until it succeeds, or is out of date, and reports whether it succeeded.
func (d *driver) persist(ctx context.Context, try func() error) bool {
	return ctx.Err() == nil && retry.Until(ctx, d.parts.Log, "go on with workflow "+d.id.String(), try) == nil
}

func (d *driver) write(ctx context.Context, work func(*db.Tx) error) {
	d.persist(ctx, func() error { return d.db.WithWriteLock(work) })
}

func (d *driver) load() error {
	_, err := db.Read(d.db, func(q db.Querier) ([]api.None, error) {
		return db.All(q, func(*api.None) []any {
			return []any{&d.dir, db.JSON[api.Starter]{Of: &d.starter}, db.JSON[tasks.Kept]{Of: &d.kept}, db.JSON[Plan]{Of: &d.plan}}
		}, "SELECT dir, starter, kept, plan FROM workflows WHERE id = ?", d.id)
	})
	if d.env, d.envErr = d.envs.Recall(d.id, d.kept); retry.Passing(d.envErr) {
		return d.envErr
	}
	return err
}

type change struct {
	place     int
	state     api.RunState
	version   int64
	startedAt time.Time
}

// advance starts what the journal's news allows, and reports whether all is over.
func (d *driver) advance(ctx context.Context) (bool, error) {
	changes, err := db.Read(d.db, func(q db.Querier) ([]change, error) {
		return db.All(q, func(c *change) []any { return []any{&c.place, &c.state, &c.version, (*db.Time)(&c.startedAt)} },
			"SELECT place, state, version, started_at FROM workflow_steps WHERE workflow = ? AND version > ? ORDER BY version, rowid", d.id, d.version)
	})
	if err != nil {
		return false, err
	}
	for _, c := range changes {
		d.version = c.version
		d.board.set(c.place, c.state)
		d.watchDeadline(ctx, c)
	}
	for place, ready := d.board.take(); ready; place, ready = d.board.take() {
		d.helpers.Go(func() { d.launch(ctx, stepID{d.id, place}) })
	}
	return d.board.running == 0, nil
}

// watchDeadline cancels a step's task at its timeout, which a restart does not move.
func (d *driver) watchDeadline(ctx context.Context, c change) {
	if stop := d.deadlines[c.place]; stop != nil {
		stop()
	}
	limit := d.plan.Steps[c.place].Timeout
	if limit == 0 || c.state != api.RunRunning {
		return
	}
	ctx, d.deadlines[c.place] = context.WithCancel(ctx)
	d.helpers.Go(func() {
		if !retry.Sleep(ctx, min(limit, time.Until(c.startedAt.Add(limit)))) || d.plan.Steps[c.place].forAgent() && !d.awaitActive(ctx, c.startedAt, limit) {
			return
		}
		d.write(ctx, func(tx *db.Tx) error {
			err := tx.Guarded("UPDATE workflow_steps SET reason = ? WHERE workflow = ? AND place = ? AND version = ?", fmt.Sprintf("it timed out after %s", limit), d.id, c.place, c.version)
			if err != nil {
				return err
			}
			return d.cancelSteps(tx, "workflow = ? AND place = ?", d.id, c.place)
		})
	})
}

// awaitActive waits on for as long as a step's child has been suspended. It
// reports whether the child has had all of its time before ctx ended.
func (d *driver) awaitActive(ctx context.Context, from time.Time, limit time.Duration) bool {
	for {
		left := limit - d.parts.Brake(d.starter).Active(from, time.Now())
		if left <= 0 || left > limit {
			return true
		}
		if !retry.Sleep(ctx, max(left, retry.Pause)) {
			return false
		}
	}
}

// awaitResume reports whether a pending step may start. It waits while the
// starter is suspended, until the workflow or the daemon ends.
func (d *driver) awaitResume(ctx context.Context) bool {
	for d.parts.Brake(d.starter).On() {
		if !retry.Sleep(ctx, retry.Pause) {
			return false
		}
	}
	return true
}

// launch starts a pending step, or fails it if it can never start.
func (d *driver) launch(ctx context.Context, s stepID) {
	start := d.startCommand
	if d.plan.Steps[s.place].forAgent() {
		start = d.startChild
	}
	d.persist(ctx, func() error {
		if !d.awaitResume(ctx) {
			return ctx.Err()
		}
		refusal := start(ctx, s)
		if refusal == nil || ctx.Err() != nil || errors.Is(refusal, db.ErrStale) || tasks.Passing(refusal) {
			return refusal
		}
		return d.db.WithWriteLock(func(tx *db.Tx) error {
			return d.move(tx, s, api.RunPending, "state = 'failed', reason = ?, ended_at = ?", refusal.Error(), db.Time(time.Now()))
		})
	})
}
