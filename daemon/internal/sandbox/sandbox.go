// Package sandbox keeps a git worktree, on a branch of its own, for each task
// that asks for one. Nothing but the user's word removes it.
package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/recovery"
)

// intent is what is wanted of a sandbox.
type intent string

const (
	running intent = "running"
	stopped intent = "stopped"
	deleted intent = "deleted"
)

// Manager is safe for concurrent use, once its observer is set.
type Manager struct {
	db       *db.DB
	log      *zap.Logger
	root     string
	onChange func(tx *db.Tx, id db.ID, problem error) error
	wanted   events.Bell
	sweeps   singleflight.Group
	// removing is held by the one removal that runs. Any other on record is over,
	// and only failed to store that.
	removing sync.Mutex
}

// New returns the Manager of the sandboxes under root.
func New(database *db.DB, log *zap.Logger, root string) *Manager {
	return &Manager{db: database, log: log, root: root, wanted: events.NewBell()}
}

// OnChange sets who is told, inside the write, that a sandbox is sound or, with
// a problem, that it has been given up.
func (m *Manager) OnChange(observe func(tx *db.Tx, id db.ID, problem error) error) {
	m.onChange = observe
}

type row struct {
	Origin
	id                          db.ID
	intent                      intent
	epoch, generation, failures int
	sound, used                 bool
	problem                     string
}

func rows(q db.Querier, condition string, args ...any) ([]row, error) {
	return db.All(q, func(r *row) []any {
		return []any{&r.id, &r.intent, &r.epoch, &r.generation, &r.failures, &r.sound, &r.used, &r.problem, &r.Repo, &r.Base, &r.Subdir}
	}, "SELECT id, intent, epoch, generation, failures, sound, used, problem, repo, base, subdir FROM sandboxes WHERE "+condition+" ORDER BY id", args...)
}

func (m *Manager) worktree(r row) worktree {
	return worktree{Origin: r.Origin, path: filepath.Join(m.root, r.id.String()), branch: "rouse/" + r.id.String()}
}

func (m *Manager) describe(r row) api.Sandbox {
	w := m.worktree(r)
	return api.Sandbox{Task: api.TaskID(r.id.String()), Path: w.path, Branch: w.branch, InUse: r.intent == running, Problem: r.problem}
}

// Add records that a task wants a sandbox, which is made in the background.
func (m *Manager) Add(tx *db.Tx, id db.ID, origin Origin) error {
	tx.AfterCommit(m.wanted.Ring)
	_, err := tx.Exec("INSERT INTO sandboxes (id, intent, repo, base, subdir) VALUES (?, 'running', ?, ?, ?)", id, origin.Repo, origin.Base, origin.Subdir)
	return err
}

// Place returns the directory for a task's child, and whether it must still wait.
func (m *Manager) Place(q db.Querier, id db.ID) (dir string, held bool, err error) {
	found, err := rows(q, "id = ?", id)
	if len(found) == 0 {
		return "", true, err
	}
	return filepath.Join(m.worktree(found[0]).path, found[0].Subdir), !found[0].sound, err
}

// Release records that a task has ended. Its sandbox stays as it is.
func (m *Manager) Release(tx *db.Tx, id db.ID) error {
	_, err := tx.Exec("UPDATE sandboxes SET intent = 'stopped', epoch = epoch + 1 WHERE id = ? AND intent = 'running'", id)
	return err
}

// Of returns a task's sandbox, or nil.
func (m *Manager) Of(q db.Querier, id db.ID) (*api.Sandbox, error) {
	found, err := rows(q, "id = ?", id)
	if len(found) == 0 {
		return nil, err
	}
	return new(m.describe(found[0])), err
}

// List returns all sandboxes, oldest first.
func (m *Manager) List() ([]api.Sandbox, error) {
	found, err := db.Read(m.db, func(q db.Querier) ([]row, error) { return rows(q, "true") })
	sandboxes := []api.Sandbox{}
	for _, r := range found {
		sandboxes = append(sandboxes, m.describe(r))
	}
	return sandboxes, err
}

// Remove deletes the sandbox of a task that has ended. Without force it refuses
// one that holds uncommitted or unmerged work.
func (m *Manager) Remove(ctx context.Context, task api.TaskID, force bool) error {
	m.removing.Lock()
	defer m.removing.Unlock()
	id := db.ParseID(task)
	r, err := db.Write(m.db, func(tx *db.Tx) (row, error) {
		found, err := rows(tx, "id = ?", id)
		if len(found) == 0 {
			return row{}, errors.Join(err, api.Errorf(api.NotFound, "task %q has no sandbox", task))
		}
		began, err := tx.Exec("UPDATE sandboxes SET intent = 'deleted', epoch = epoch + 1, operation = 'remove' WHERE id = ? AND intent <> 'running' AND operation <> 'repair'", id)
		if err == nil && began == 0 {
			err = api.Errorf(api.Conflict, "the sandbox of task %s is in use: wait for the task, or cancel it", task)
		}
		return found[0], err
	})
	if err != nil {
		return err
	}
	w := m.worktree(r)
	if r.used && !force {
		if err = w.checkDisposable(ctx); err != nil {
			err = api.Errorf(api.Conflict, "the sandbox %s is kept, since %v: merge its work, or discard it with --force", w.path, err)
		}
	}
	if err == nil {
		err = w.remove(context.WithoutCancel(ctx))
	}
	statement := "DELETE FROM sandboxes WHERE id = ?"
	if err != nil {
		statement = "UPDATE sandboxes SET intent = 'stopped', epoch = epoch + 1, operation = '' WHERE id = ?"
	}
	return errors.Join(err, m.db.WithWriteLock(func(tx *db.Tx) error { return tx.Guarded(statement, id) }))
}

// Recover ends the last daemon's operations, and doubts every sandbox in use. A
// removal that was cut short is for the user to ask for again.
func (m *Manager) Recover(tx *db.Tx) (recovery.Claimed, error) {
	_, err := tx.Exec(`
		UPDATE sandboxes SET operation = '', sound = 0, failures = 0, epoch = epoch + 1, intent = iif(intent = 'deleted', 'stopped', intent)
		WHERE intent <> 'stopped' OR operation <> ''`)
	return recovery.Claimed{}, err
}
