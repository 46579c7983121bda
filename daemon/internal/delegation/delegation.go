// Package delegation gives prompts to child agents, and their answers to the
// parents. A child is an ordinary agent with one message, so the store and the
// watcher recover it like any other.
package delegation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/sandbox"
	"rouse/daemon/internal/store"
)

// unknownTurn stands for a turn that the watcher has not reported yet.
const unknownTurn api.TurnID = "?"

// Delegator is safe for concurrent use, once its observers are set.
type Delegator struct {
	db          *db.DB
	log         *zap.Logger
	store       *store.Store
	sandboxes   *sandbox.Manager
	maxChildren int
	nextID      func() db.ID
	ended       events.Topics[db.ID]
	onEnd       []func(*db.Tx, api.Task) error
	onRetire    []func(*db.Tx, api.AgentName) error
	// pausing is touched only inside a write.
	pausing bool
}

// Parts are what a Delegator works with.
type Parts struct {
	DB        *db.DB
	Log       *zap.Logger
	Store     *store.Store
	Sandboxes *sandbox.Manager
	// MaxChildren is how many children of one parent run at once.
	MaxChildren int
	// NextID gives out the ids of all kinds of task.
	NextID func() db.ID
}

// New returns a Delegator, and has the store and the sandboxes report to it.
func New(p Parts) *Delegator {
	d := &Delegator{db: p.DB, log: p.Log, store: p.Store, sandboxes: p.Sandboxes, maxChildren: p.MaxChildren, nextID: p.NextID}
	p.Store.OnTurnEnd(d.turnEnded)
	p.Store.OnChildNews(d.hear)
	p.Store.OnBreak(d.amendBreak)
	p.Sandboxes.OnChange(d.sandboxChanged)
	return d
}

// OnEnd adds an observer of tasks that end. It runs inside the write.
func (d *Delegator) OnEnd(observe func(*db.Tx, api.Task) error) { d.onEnd = append(d.onEnd, observe) }

// OnRetire adds an observer that ends what a child had started, as it goes.
func (d *Delegator) OnRetire(observe func(*db.Tx, api.AgentName) error) {
	d.onRetire = append(d.onRetire, observe)
}

// Request is a checked api.Delegate.
type Request struct {
	api.Delegate
	// Silent keeps the result from the parent, which then only lends its kind,
	// arguments and directory.
	Silent bool
	// Origin is where a worktree starts from. It is required for one.
	Origin sandbox.Origin
}

// Prepare checks a request. For a worktree it runs git, so call it outside a write.
func Prepare(ctx context.Context, request api.Delegate) (Request, error) {
	prepared, err := Request{Delegate: request}, request.Validate()
	if err == nil && request.Worktree {
		prepared.Origin, err = sandbox.Locate(ctx, request.Dir)
	}
	return prepared, err
}

// Delegate stores a task, and returns once it is on disk.
func (d *Delegator) Delegate(ctx context.Context, request api.Delegate) (api.Delegated, error) {
	prepared, err := Prepare(ctx, request)
	if err != nil {
		return api.Delegated{}, err
	}
	return db.Write(d.db, func(tx *db.Tx) (api.Delegated, error) { return d.Start(tx, prepared) })
}

// Start is Delegate within a write.
func (d *Delegator) Start(tx *db.Tx, r Request) (api.Delegated, error) {
	turn, err := d.store.OpenTurn(tx, r.Parent)
	if err != nil {
		return api.Delegated{}, err
	}
	if turn = cmp.Or(turn, unknownTurn); !r.Inside {
		turn = ""
	}
	if id, err := existing(tx, r, turn); id != 0 || err != nil {
		task, readErr := d.read(tx, id)
		return api.Delegated{Task: task, Existing: true}, cmp.Or(err, readErr)
	}
	depth, err := admit(tx, r.Parent)
	if err != nil {
		return api.Delegated{}, err
	}
	id := d.nextID()
	_, err = tx.Exec(`
		INSERT INTO delegations (id, key, state, parent, turn, depth, silent, worktree, started_at, preview, prompt)
		VALUES (?, nullif(?, ''), 'queued', ?, ?, ?, ?, ?, ?, ?, ?)`,
		id, r.Key, r.Parent, turn, depth, r.Silent, r.Worktree, db.Time(time.Now()), store.Preview(r.Prompt), r.Prompt)
	if err == nil && !r.Silent {
		err = d.store.Expect(tx, r.Parent, id.String())
	}
	if err == nil && r.Worktree {
		err = d.sandboxes.Add(tx, id, r.Origin)
	}
	if err == nil {
		err = d.promote(tx)
	}
	if err != nil {
		return api.Delegated{}, err
	}
	tx.AfterCommit(func() {
		d.log.Info("delegated task "+id.String(), event.TaskStarted.Of(id.String()), zap.String("agent", string(r.Parent)))
	})
	task, err := d.read(tx, id)
	return api.Delegated{Task: task}, err
}

// existing returns the task that has the request's key, or that the same turn
// has asked for in the same words and has not come to nothing.
func existing(q db.Querier, r Request, turn api.TurnID) (db.ID, error) {
	var same bool
	id, _, err := db.One(q, func(id *db.ID) []any { return []any{id, &same} },
		"SELECT id, parent = ? AND prompt = ? AND worktree = ? FROM delegations WHERE key = ?", r.Parent, r.Prompt, r.Worktree, r.Key)
	if id != 0 && !same {
		return id, api.Errorf(api.Conflict, "the key %q already belongs to task %s, which is another request", r.Key, id)
	}
	if id != 0 || err != nil || turn == "" {
		return id, err
	}
	return db.Value[db.ID](q, `
		SELECT id FROM delegations WHERE parent = ? AND turn = ? AND turn <> '' AND prompt = ? AND worktree = ?
			AND (ended_at = 0 OR state = 'succeeded' AND turn <> ?)`, r.Parent, turn, r.Prompt, r.Worktree, unknownTurn)
}

// admit returns the depth of a new task of parent, or the limit that it is past.
func admit(q db.Querier, parent api.AgentName) (int, error) {
	depth, err := db.Value[int](q, "SELECT depth FROM delegations WHERE id = ?", db.ParseID(parent.Task()))
	open, countErr := db.Value[int](q, "SELECT count(*) FROM delegations WHERE ended_at = 0 AND parent = ?", parent)
	switch {
	case depth >= api.MaxDepth:
		err = api.Errorf(api.TooLarge, "%s is %d delegations deep, which is the limit: it must do this work itself", parent, depth)
	case open >= api.MaxOpenDelegations:
		err = api.Errorf(api.TooLarge, "%s has %d open tasks, which is the limit: wait, or cancel some", parent, open)
	}
	return depth + 1, errors.Join(err, countErr)
}

const childBriefing = "\n\nThis work was delegated to you. Your final answer is all that is passed back, so put the whole result in it."

// promote gives a child to each queued task whose parent has room for one.
func (d *Delegator) promote(tx *db.Tx) error {
	for !d.pausing {
		var parent api.AgentName
		var worktree bool
		id, found, err := db.One(tx, func(id *db.ID) []any { return []any{id, &parent, &worktree} }, `
			SELECT id, parent, worktree FROM delegations INDEXED BY delegations_open WHERE ended_at = 0 AND state = 'queued' AND parent NOT IN (
				SELECT parent FROM delegations INDEXED BY delegations_open WHERE ended_at = 0 AND state = 'running' GROUP BY parent HAVING count(*) >= ?)
			ORDER BY id LIMIT 1`, d.maxChildren)
		if !found {
			return err
		}
		child := api.Child{Parent: parent}
		if worktree {
			if child.Dir, child.Held, err = d.sandboxes.Place(tx, id); err != nil {
				return err
			}
		}
		prompt, err := db.Value[string](tx, "SELECT prompt FROM delegations WHERE id = ?", id)
		if err != nil {
			return err
		}
		if added, err := d.store.AddChild(tx, childOf(id), child, prompt+childBriefing); !added || err != nil {
			return err
		}
		if err := tx.Guarded("UPDATE delegations SET state = 'running' WHERE id = ? AND state = 'queued'", id); err != nil {
			return err
		}
	}
	return nil
}

func childOf(id db.ID) api.AgentName { return api.ChildName(api.TaskID(id.String())) }

// sandboxChanged lets a child start in a sound sandbox, and fails a task whose
// sandbox was given up.
func (d *Delegator) sandboxChanged(tx *db.Tx, id db.ID, problem error) error {
	if problem != nil {
		return d.finish(tx, id, outcome{state: api.TaskFailed, reason: "its worktree could not be made: " + problem.Error()})
	}
	return d.store.HoldChild(tx, childOf(id), false)
}
