package delegation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
)

const columns = "id, state, reason, started_at, ended_at, parent, background"

func fields(t *api.Task) []any {
	t.Agent = &api.AgentTask{}
	return []any{db.Shown(&t.ID), &t.State, &t.Reason, (*db.Time)(&t.StartedAt), (*db.Time)(&t.EndedAt), &t.Agent.Parent, &t.Agent.Background, &t.Agent.Prompt}
}

func (d *Delegator) read(q db.Querier, id db.ID) (api.Task, error) {
	task, found, err := db.One(q, func(t *api.Task) []any { return append(fields(t), &t.Output) },
		"SELECT "+columns+", prompt, iif(ended_at = 0, '', answer) FROM delegations WHERE id = ?", id)
	if !found {
		return task, cmp.Or(err, api.Errorf(api.NotFound, "there is no task with the id %q", id))
	}
	return task, d.complete(q, task)
}

// complete adds what other tables know of a task.
func (d *Delegator) complete(q db.Querier, task api.Task) (err error) {
	task.Agent.Child = api.ChildName(task.ID)
	if task.Agent.Result, err = d.store.ResultState(q, string(task.ID)); err == nil {
		task.Agent.Sandbox, err = d.sandboxes.Of(q, db.ParseID(task.ID))
	}
	return err
}

// Has reports whether id names an agent task.
func (d *Delegator) Has(id api.TaskID) (bool, error) {
	return db.Read(d.db, func(q db.Querier) (bool, error) {
		return db.Value[bool](q, "SELECT 1 FROM delegations WHERE id = ?", db.ParseID(id))
	})
}

// Task reads a task as it stands.
func (d *Delegator) Task(id api.TaskID) (api.Task, error) {
	return db.Read(d.db, func(q db.Querier) (api.Task, error) { return d.read(q, db.ParseID(id)) })
}

// Wait reads a task once it has ended.
func (d *Delegator) Wait(ctx context.Context, id api.TaskID) (task api.Task, err error) {
	err = d.ended.Await(ctx, db.ParseID(id), func() (bool, error) {
		task, err = d.Task(id)
		return !task.State.Open(), err
	})
	return task, err
}

// List returns the latest tasks without their answers, newest first.
func (d *Delegator) List(limit int) ([]api.Task, error) {
	return db.Read(d.db, func(q db.Querier) ([]api.Task, error) {
		tasks, err := db.All(q, fields, "SELECT "+columns+", preview FROM delegations ORDER BY id DESC LIMIT ?", limit)
		for _, task := range tasks {
			err = errors.Join(err, d.complete(q, task))
		}
		return tasks, err
	})
}

// Prune forgets the tasks that ended before a time, unless their result is still
// owed or their sandbox still there.
func (d *Delegator) Prune(ctx context.Context, before time.Time) (int, error) {
	if _, err := d.db.Sweep(ctx, "results", "settled_at > 0 AND settled_at < ?", before); err != nil {
		return 0, err
	}
	return d.db.Sweep(ctx, "delegations", "ended_at > 0 AND ended_at < ? AND id NOT IN (SELECT source FROM results) AND id NOT IN (SELECT id FROM sandboxes)", before)
}
