package workflow

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/event"
	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/delegation"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/tasks"
	"rouse/daemon/proc"
)

// Authority says why a starter may not have work run today. Its refusals are
// api.Errors; any other error decides nothing.
type Authority func(db.Querier, api.Starter) error

// Parts are what an Engine works with.
type Parts struct {
	DB        *db.DB
	Log       *zap.Logger
	Home      home.Home
	Store     *store.Store
	Tasks     *tasks.Runner
	Delegator *delegation.Delegator
	Authority Authority
	// Brake says whether a starter is suspended.
	Brake func(api.Starter) brake.State
	// Off, if set, is why no workflow may run.
	Off error
	// NextID gives out ids that no task has.
	NextID func() db.ID
}

// Engine is safe for concurrent use, once its observers are set.
type Engine struct {
	parts Parts
	db    *db.DB
	envs  tasks.Environments
	// changed wakes those who follow a workflow, due its driver, and finished
	// those who await its end.
	changed, due, finished events.Topics[db.ID]
	onEnd                  []func(*db.Tx, api.Workflow) error
	// admitting ends inside the write of the pause's checkpoint.
	admitting context.Context
	pause     context.CancelFunc
	drivers   sync.WaitGroup
}

// New returns an Engine, and has the Delegator report to it.
func New(p Parts) *Engine {
	e := &Engine{parts: p, db: p.DB, envs: tasks.Environments{Home: p.Home, Kind: "workflow"}}
	e.admitting, e.pause = context.WithCancel(context.Background())
	p.Delegator.OnEnd(e.childEnded)
	p.Delegator.OnRetire(e.starterGone)
	return e
}

// OnEnd adds an observer of workflows that end. It runs inside the write.
func (e *Engine) OnEnd(observe func(*db.Tx, api.Workflow) error) { e.onEnd = append(e.onEnd, observe) }

// Request is a checked api.RunWorkflow.
type Request struct {
	api.RunWorkflow
	Plan Plan
}

// Prepare checks a request, and reads its file. Call it outside a write.
func Prepare(run api.RunWorkflow) (r Request, err error) {
	if err := run.Validate(); err != nil {
		return r, err
	}
	r.RunWorkflow = run
	if r.Plan, err = Parse(run.File); err != nil {
		return r, err
	}
	switch i := slices.IndexFunc(r.Plan.Steps, Step.forAgent); {
	case i >= 0 && run.Starter.Agent == "":
		return r, api.Errorf(api.Invalid, "step %s needs an agent for its child to take after: start one with `rouse up`, or name one with --to", r.Plan.Steps[i].Name)
	case i < 0 && !run.Starter.Notify:
		// Nothing is done in the agent's name.
		r.Starter = api.Starter{}
	}
	return r, nil
}

// Run starts a workflow, and returns once it is on disk.
func (e *Engine) Run(run api.RunWorkflow) (api.Workflow, error) {
	r, err := Prepare(run)
	if err != nil {
		return api.Workflow{}, err
	}
	return db.Write(e.db, func(tx *db.Tx) (api.Workflow, error) {
		id, err := e.Start(tx, r)
		if err != nil {
			return api.Workflow{}, err
		}
		return read(tx, id, 0)
	})
}

// Start is Run within a write.
func (e *Engine) Start(tx *db.Tx, r Request) (db.ID, error) {
	var same bool
	plan := db.JSON[Plan]{Of: &r.Plan}
	id, found, err := db.One(tx, func(id *db.ID) []any { return []any{id, &same} }, "SELECT id, dir = ? AND plan = ? FROM workflows WHERE key = ?", r.Dir, plan, r.Key)
	if found && !same {
		err = api.Errorf(api.Conflict, "the key %q already belongs to workflow %s, which runs something else", r.Key, id)
	}
	if found || err != nil {
		return id, err
	}
	id = e.parts.NextID()
	_, err = tx.Exec(`
		INSERT INTO workflows (id, key, state, started_at, name, dir, starter, kept, plan) VALUES (?, nullif(?, ''), 'running', ?, ?, ?, ?, ?, ?)`,
		id, r.Key, db.Time(time.Now()), r.Plan.Name, r.Dir, db.JSON[api.Starter]{Of: &r.Starter}, db.JSON[tasks.Kept]{Of: new(tasks.KeptOf(r.Env))}, plan)
	dependents := r.Plan.dependents()
	for i := 0; err == nil && i < len(r.Plan.Steps); i++ {
		step := r.Plan.Steps[i]
		_, err = tx.Exec("INSERT INTO workflow_steps (workflow, place, name, agent, idempotent, final) VALUES (?, ?, ?, ?, ?, ?)",
			id, i, step.Name, step.forAgent(), step.Idempotent, dependents[i] == nil)
	}
	if err != nil {
		return 0, err
	}
	return id, e.begin(tx, id, r.Starter, r.Env, "started")
}

// Permits says why a starter may not have a workflow run now.
func (e *Engine) Permits(q db.Querier, starter api.Starter) error {
	if e.parts.Off != nil {
		return api.Errorf(api.Conflict, "%v", e.parts.Off)
	}
	return e.parts.Authority(q, starter)
}

// begin admits a workflow whose rows are in place.
func (e *Engine) begin(tx *db.Tx, id db.ID, starter api.Starter, env proc.Env, verb string) error {
	if e.admitting.Err() != nil {
		return api.ErrGoingDown
	}
	err := e.Permits(tx, starter)
	if err == nil && starter.Notify {
		err = e.parts.Store.Expect(tx, starter.Agent, id.String())
	}
	if err != nil {
		return err
	}
	tx.AfterCommit(func() {
		e.parts.Log.Info("workflow "+id.String()+" "+verb, event.WorkflowStarted.Of(id.String()))
		e.drivers.Go(func() { e.drive(id) })
	})
	return e.envs.Remember(id, env)
}

// Retry runs again the steps that did not succeed, in a new environment.
func (e *Engine) Retry(id api.WorkflowID, retry api.RetryWorkflow) (api.Workflow, error) {
	return db.Write(e.db, func(tx *db.Tx) (api.Workflow, error) {
		w, err := lookUp(tx, id, 0)
		row := db.ParseID(id)
		repeat, readErr := db.Value[bool](tx, "SELECT retry_key <> '' AND retry_key = ? FROM workflows WHERE id = ?", retry.Key, row)
		switch err = cmp.Or(err, readErr); {
		case err != nil || repeat:
			return w, err
		case w.State == api.RunRunning:
			return w, api.Errorf(api.Conflict, "workflow %s is still running", w.ID)
		case w.State == api.RunSucceeded:
			return w, api.Errorf(api.Conflict, "workflow %s has succeeded, so no step is left to run", w.ID)
		}
		err = tx.Guarded(`
			UPDATE workflows SET state = 'running', stop = '', reason = '', result = '', resumes = 0, ended_at = 0, retry_key = ?, kept = ? WHERE id = ?`,
			retry.Key, db.JSON[tasks.Kept]{Of: new(tasks.KeptOf(retry.Env))}, row)
		if err == nil {
			_, err = e.change(tx, row, reset, "state <> 'succeeded'")
		}
		if err == nil {
			err = e.begin(tx, row, w.Starter, retry.Env, "is retried")
		}
		if err != nil {
			return w, err
		}
		return read(tx, row, 0)
	})
}

// Cancel stops a workflow, and returns it once its steps have ended.
func (e *Engine) Cancel(ctx context.Context, id api.WorkflowID) (api.Workflow, error) {
	if err := e.db.WithWriteLock(func(tx *db.Tx) error { return e.stop(tx, db.ParseID(id), api.RunCancelled, "") }); err != nil {
		return api.Workflow{}, err
	}
	w, err := e.Wait(ctx, id)
	if err == nil && w.State != api.RunCancelled {
		err = api.Errorf(api.Conflict, "workflow %s cannot be cancelled: it has already ended (%s)", w.ID, w.State)
	}
	return w, err
}

// starterGone cancels the workflows of a child whose own task has ended.
func (e *Engine) starterGone(tx *db.Tx, child api.AgentName) error {
	ids, err := db.All(tx, db.Single[db.ID], "SELECT id FROM workflows WHERE ended_at = 0 AND starter ->> 'agent' = ?", child)
	for _, id := range ids {
		err = errors.Join(err, e.stop(tx, id, api.RunCancelled, "the task of "+string(child)+", which started it, has ended"))
	}
	return err
}

// stop starts no further step, and cancels those that run. The workflow ends as
// state once they have.
func (e *Engine) stop(tx *db.Tx, id db.ID, state api.RunState, reason string) error {
	if open, err := tx.Exec("UPDATE workflows SET stop = ?, reason = ? WHERE id = ? AND ended_at = 0 AND stop = ''", state, reason, id); open == 0 {
		return err
	}
	if _, err := e.change(tx, id, "state = 'skipped', reason = ''", "state = 'pending'"); err != nil {
		return err
	}
	return e.cancelSteps(tx, "workflow = ?", id)
}

func (e *Engine) cancelSteps(tx *db.Tx, condition string, args ...any) error {
	type running struct {
		task  api.TaskID
		agent bool
	}
	// The newest first, or the end of one child would start the next.
	steps, err := db.All(tx, func(r *running) []any { return []any{db.Shown(&r.task), &r.agent} },
		"SELECT task, agent FROM workflow_steps WHERE state = 'running' AND "+condition+" ORDER BY task DESC", args...)
	for _, step := range steps {
		if step.agent {
			err = errors.Join(err, e.parts.Delegator.CancelIn(tx, step.task))
		} else {
			e.parts.Tasks.CancelIn(tx, step.task)
		}
	}
	return err
}

// inputDir holds the outputs that steps get as files.
func (e *Engine) inputDir(id db.ID) string { return e.parts.Home.Path("workflows", id.String()) }

// finish ends a workflow that has no step left to run, and makes its result owed.
func (e *Engine) finish(tx *db.Tx, id db.ID) error {
	if e.admitting.Err() != nil {
		// The next boot may run again what this pause interrupts.
		return api.ErrGoingDown
	}
	if _, err := e.change(tx, id, "state = 'skipped', reason = 'a step that it needs did not succeed'", "state = 'pending'"); err != nil {
		return err
	}
	w, err := read(tx, id, 0)
	stop, stopErr := db.Value[api.RunState](tx, "SELECT stop FROM workflows WHERE id = ?", id)
	outputs, outputErr := finalOutputs(tx, id)
	if err := errors.Join(err, stopErr, outputErr); err != nil {
		return err
	}
	if w.State = stop; stop == "" {
		w.State, w.Reason = judge(w.Steps)
	}
	w.Result = result(w, outputs)
	err = tx.Guarded("UPDATE workflows SET state = ?, reason = ?, result = ?, ended_at = ? WHERE id = ? AND ended_at = 0", w.State, w.Reason, w.Result, db.Time(time.Now()), id)
	if err == nil {
		err = e.parts.Store.Ready(tx, id.String(), title(w), cmp.Or(w.Result, w.Reason))
	}
	for _, observe := range e.onEnd {
		err = errors.Join(err, observe(tx, w))
	}
	// Not after the commit, which a retry may share. No step is left to miss them.
	e.envs.Forget(id)
	_ = os.RemoveAll(e.inputDir(id))
	tx.AfterCommit(func() {
		e.parts.Log.Info("workflow "+id.String()+" ended: "+string(w.State), event.WorkflowEnded.As(id.String(), string(w.State)), zap.String("reason", w.Reason))
		e.changed.Publish(id)
		e.finished.Publish(id)
	})
	return err
}
