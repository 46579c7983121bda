package tasks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/recovery"
	"rouse/daemon/internal/retry"
	"rouse/daemon/proc"
)

// Checkpoint lets no further task start, and marks those that run as unparkable.
func (r *Runner) Checkpoint(tx *db.Tx, _ *api.PauseSummary) error {
	r.pausing = true
	tx.AfterCommit(func() { r.unparkable = slices.Collect(maps.Values(r.snapshot())) })
	_, err := tx.Exec("UPDATE tasks SET unparkable = 1 WHERE process IS NOT NULL AND state = 'running'")
	return err
}

// Settle gives the unparkable tasks until the end of ctx, all together.
func (r *Runner) Settle(ctx context.Context) (finished, interrupted int, err error) {
	overdue := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		for _, t := range r.unparkable {
			t.end(errPaused)
		}
		time.AfterFunc(2*endGrace, func() { close(overdue) })
	})()
	for _, t := range r.unparkable {
		select {
		case <-t.done:
		case <-overdue:
			return finished, interrupted, fmt.Errorf("task %s could not be ended and stored; the next boot will settle it", t.id)
		}
		if t.state == api.TaskInterrupted {
			interrupted++
		} else {
			finished++
		}
	}
	return finished, interrupted, nil
}

// Recover marks the tasks of earlier boots as interrupted. Their processes stay
// on record until they are gone, so a crash during this recovery loses none.
func (r *Runner) Recover(tx *db.Tx) (recovery.Claimed, error) {
	_, err := tx.Exec(`
		UPDATE tasks SET state = 'interrupted', ended_at = ?, reason = iif(unparkable, ?, 'the daemon crashed while it ran')
		WHERE process IS NOT NULL AND state = 'running'`, db.Time(time.Now()), errPaused.Error())
	if err != nil {
		return recovery.Claimed{}, err
	}
	orphans, err := db.All(tx, func(o *orphan) []any { return []any{db.Shown(&o.task), db.JSON[proc.ID]{Of: &o.process}} },
		"SELECT id, process FROM tasks INDEXED BY tasks_with_process WHERE process IS NOT NULL")
	if len(orphans) == 0 {
		close(r.orphans)
		return recovery.Claimed{}, err
	}
	return recovery.Claimed{Resume: func(ctx context.Context) (recovery.Outcome, error) {
		var ending errgroup.Group
		for _, o := range orphans {
			ending.Go(func() error { return r.endOrphan(ctx, o) })
		}
		return func(context.Context) (string, error) {
			defer close(r.orphans)
			return fmt.Sprintf("%d interrupted", len(orphans)), ending.Wait()
		}, nil
	}}, nil
}

type orphan struct {
	task    api.TaskID
	process proc.ID
}

func (r *Runner) endOrphan(ctx context.Context, o orphan) error {
	// A pause must not leave an orphan running for as long as the daemon is down.
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*endGrace)
	defer cancel()
	if err := o.process.EndSession(ending, tag(o.task), endGrace); err != nil {
		return fmt.Errorf("cannot end what is left of task %s: %w", o.task, err)
	}
	return retry.Write(ctx, r.db, r.log, "store the end of task "+string(o.task), func(tx *db.Tx) error {
		tx.AfterCommit(func() {
			r.log.Info("task "+string(o.task)+" ended: "+string(api.TaskInterrupted), event.TaskEnded.As(string(o.task), string(api.TaskInterrupted)))
		})
		return tx.Guarded("UPDATE tasks SET process = NULL WHERE id = ? AND state = 'interrupted'", db.ParseID(o.task))
	})
}
