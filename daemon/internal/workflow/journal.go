package workflow

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/tasks"
)

// reset makes a step pending again.
const reset = "state = 'pending', reason = '', log = '', output = NULL, dropped = 0, started_at = 0, ended_at = 0"

// change alters a workflow's steps, under a new version. ?1 is the workflow.
func (e *Engine) change(tx *db.Tx, id db.ID, set, condition string, args ...any) (int, error) {
	tx.AfterCommit(func() { e.due.Publish(id) })
	return e.note(tx, id, set, condition, args...)
}

// note is a change that gives the driver nothing to do.
func (e *Engine) note(tx *db.Tx, id db.ID, set, condition string, args ...any) (int, error) {
	tx.AfterCommit(func() { e.changed.Publish(id) })
	return tx.Exec("UPDATE workflow_steps SET version = (SELECT max(version) + 1 FROM workflow_steps WHERE workflow = ?1), "+
		set+" WHERE workflow = ?1 AND "+condition, append([]any{id}, args...)...)
}

// stepID is a step's row in the journal.
type stepID struct {
	workflow db.ID
	place    int
}

// move alters one step, which must be in the state from.
func (e *Engine) move(tx *db.Tx, s stepID, from api.RunState, set string, args ...any) error {
	return exactlyOne(e.change(tx, s.workflow, set, "place = ? AND state = ?", append(args, s.place, from)...))
}

func exactlyOne(changed int, err error) error {
	if err == nil && changed != 1 {
		return db.ErrStale
	}
	return err
}

// started stores a step's task. The driver counts it as running already, and
// needs to hear only of a timeout that now begins.
func (d *driver) started(tx *db.Tx, s stepID, task api.TaskID) error {
	if d.admitting.Err() != nil {
		return api.ErrGoingDown
	}
	store := d.note
	if d.plan.Steps[s.place].Timeout > 0 {
		store = d.change
	}
	return exactlyOne(store(tx, s.workflow, "state = 'running', task = ?, attempts = attempts + 1, started_at = ?", "place = ? AND state = 'pending'",
		db.ParseID(task), db.Time(time.Now()), s.place))
}

// ended stores what became of a step's task. One that was cancelled for taking
// too long has failed.
func (e *Engine) ended(tx *db.Tx, s stepID, end api.Step) error {
	return e.move(tx, s, api.RunRunning, `
		state = iif(?2 = 'cancelled' AND reason <> '', 'failed', ?2), reason = iif(?2 = 'cancelled', reason, ?3),
		log = ?4, output = ?5, dropped = ?6, ended_at = ?7`, end.State, end.Reason, end.Log, end.Output, end.Dropped, db.Time(time.Now()))
}

func (e *Engine) commandEnded(tx *db.Tx, s stepID, r tasks.Result) error {
	end := api.Step{State: api.RunState(r.State), Reason: r.Why(), Output: r.Stdout, Dropped: r.StdoutDropped}
	if r.State != api.TaskSucceeded {
		const logBytes = 2 << 10
		end.Log = strings.TrimSpace(strings.ToValidUTF8(string(r.Output[max(0, len(r.Output)-logBytes):]), "\uFFFD"))
	}
	return e.ended(tx, s, end)
}

func (e *Engine) childEnded(tx *db.Tx, task api.Task) error {
	s, found, err := db.One(tx, func(s *stepID) []any { return []any{&s.workflow, &s.place} },
		"SELECT workflow, place FROM workflow_steps WHERE agent AND state = 'running' AND task = ?", db.ParseID(task.ID))
	if !found {
		return err
	}
	return e.ended(tx, s, api.Step{State: api.RunState(task.State), Reason: task.Reason, Output: task.Output})
}

const workflowColumns = `id, name, state, reason, dir, starter, started_at, ended_at,
	(SELECT max(place) + 1 FROM workflow_steps WHERE workflow = id),
	(SELECT count(*) FROM workflow_steps s WHERE workflow = id AND s.state = 'succeeded'),
	(SELECT max(version) FROM workflow_steps WHERE workflow = id)`

func workflowFields(w *api.Workflow) []any {
	return []any{
		db.Shown(&w.ID), &w.Name, &w.State, &w.Reason, &w.Dir, db.JSON[api.Starter]{Of: &w.Starter},
		(*db.Time)(&w.StartedAt), (*db.Time)(&w.EndedAt), &w.Total, &w.Succeeded, &w.Version,
	}
}

const stepColumns = "name, state, reason, task, attempts, version, log, dropped, started_at, ended_at"

func stepFields(s *api.Step) []any {
	return []any{&s.Name, &s.State, &s.Reason, db.Shown(&s.Task), &s.Attempts, &s.Version, &s.Log, &s.Dropped, (*db.Time)(&s.StartedAt), (*db.Time)(&s.EndedAt)}
}

// read returns a workflow with the steps that changed after a version.
func read(q db.Querier, id db.ID, after int64) (api.Workflow, error) {
	return lookUp(q, api.WorkflowID(id.String()), after)
}

// lookUp is read for an id as somebody typed it.
func lookUp(q db.Querier, id api.WorkflowID, after int64) (api.Workflow, error) {
	w, found, err := db.One(q, func(w *api.Workflow) []any { return append(workflowFields(w), &w.Result) },
		"SELECT "+workflowColumns+", result FROM workflows WHERE id = ?", db.ParseID(id))
	if !found {
		return w, cmp.Or(err, notFound(id))
	}
	w.Steps, err = db.All(q, stepFields, "SELECT "+stepColumns+" FROM workflow_steps WHERE workflow = ? AND version > ? ORDER BY +place", db.ParseID(id), after)
	return w, err
}

func notFound(id api.WorkflowID) error {
	return api.Errorf(api.NotFound, "there is no workflow with the id %q", id)
}

func withOutput(s *api.Step) []any { return append(stepFields(s), &s.Output) }

// finalOutputs returns the final steps that succeeded, each with the start of its output.
func finalOutputs(q db.Querier, id db.ID) ([]api.Step, error) {
	return db.All(q, withOutput, "SELECT "+stepColumns+`, substr(output, 1, ?) FROM workflow_steps
		WHERE workflow = ? AND final AND state = 'succeeded' AND length(output) > 0 ORDER BY place`, maxResultBytes+1, id)
}

// Workflow reads a workflow as it stands.
func (e *Engine) Workflow(id api.WorkflowID) (api.Workflow, error) {
	return db.Read(e.db, func(q db.Querier) (api.Workflow, error) { return lookUp(q, id, 0) })
}

// Changes waits until a workflow is past a version or has ended, and reads it
// with the steps that changed since.
func (e *Engine) Changes(ctx context.Context, id api.WorkflowID, after int64) (w api.Workflow, err error) {
	err = e.changed.Await(ctx, db.ParseID(id), func() (bool, error) {
		w, err = db.Read(e.db, func(q db.Querier) (api.Workflow, error) { return lookUp(q, id, after) })
		return w.Version > after || !w.State.Open(), err
	})
	return w, err
}

// Wait reads a workflow once it has ended.
func (e *Engine) Wait(ctx context.Context, id api.WorkflowID) (w api.Workflow, err error) {
	err = e.finished.Await(ctx, db.ParseID(id), func() (bool, error) {
		w, err = e.Workflow(id)
		return !w.State.Open(), err
	})
	return w, err
}

// Step reads one step, with its output.
func (e *Engine) Step(id api.WorkflowID, name api.StepName) (api.Step, error) {
	return db.Read(e.db, func(q db.Querier) (api.Step, error) {
		step, found, err := db.One(q, withOutput, "SELECT "+stepColumns+", output FROM workflow_steps WHERE workflow = ? AND name = ?", db.ParseID(id), name)
		if found || err != nil {
			return step, err
		}
		valid, err := db.All(q, db.Single[string], "SELECT name FROM workflow_steps WHERE workflow = ?", db.ParseID(id))
		if len(valid) == 0 {
			return step, errors.Join(err, notFound(id))
		}
		return step, api.Errorf(api.NotFound, "workflow %s has no step %q: the nearest is %s", id, name, nearest(string(name), valid))
	})
}

// List returns the latest workflows without their steps, newest first.
func (e *Engine) List(limit int) ([]api.Workflow, error) {
	return db.Read(e.db, func(q db.Querier) ([]api.Workflow, error) {
		return db.All(q, workflowFields, "SELECT "+workflowColumns+" FROM workflows ORDER BY id DESC LIMIT ?", limit)
	})
}

// Prune forgets the workflows that ended before a time.
func (e *Engine) Prune(ctx context.Context, before time.Time) (int, error) {
	return e.db.Sweep(ctx, "workflows", "ended_at > 0 AND ended_at < ?", before)
}
