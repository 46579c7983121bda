package tasks

import (
	"context"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
)

const columns = "id, state, command, dir, exit_status, reason, dropped, started_at, ended_at"

func fields(t *api.Task) []any {
	return []any{
		db.Shown(&t.ID), &t.State, db.JSON[[]string]{Of: &t.Command}, &t.Dir, &t.ExitStatus, &t.Reason, &t.Dropped,
		(*db.Time)(&t.StartedAt), (*db.Time)(&t.EndedAt),
	}
}

func read(q db.Querier, id api.TaskID) (api.Task, error) {
	task, found, err := db.One(q, func(t *api.Task) []any { return append(fields(t), &t.Output) },
		"SELECT "+columns+", output FROM tasks WHERE id = ?", db.ParseID(id))
	if err == nil && !found {
		err = api.Errorf(api.NotFound, "there is no task with the id %q", id)
	}
	return task, err
}

// Task reads a task as it stands.
func (r *Runner) Task(id api.TaskID) (api.Task, error) {
	return db.Read(r.db, func(q db.Querier) (api.Task, error) { return read(q, id) })
}

// Wait reads a task once it has ended.
func (r *Runner) Wait(ctx context.Context, id api.TaskID) (task api.Task, err error) {
	err = r.ended.Await(ctx, db.ParseID(id), func() (bool, error) {
		task, err = r.Task(id)
		return task.State != api.TaskRunning, err
	})
	return task, err
}

// List returns the latest tasks without their output, newest first.
func (r *Runner) List(limit int) ([]api.Task, error) {
	return db.Read(r.db, func(q db.Querier) ([]api.Task, error) {
		return db.All(q, fields, "SELECT "+columns+" FROM tasks ORDER BY id DESC LIMIT ?", limit)
	})
}

// Prune forgets the tasks that ended before a time.
func (r *Runner) Prune(ctx context.Context, before time.Time) (int, error) {
	return r.db.Sweep(ctx, "tasks", "process IS NULL AND ended_at > 0 AND ended_at < ?", before)
}
