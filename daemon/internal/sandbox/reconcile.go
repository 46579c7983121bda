package sandbox

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/internal/db"
	"rouse/daemon/internal/retry"
)

// maxFailures is how often a repair may fail before the sandbox is given up.
const maxFailures = 3

// Serve makes the sandboxes that are asked for, until ctx ends.
func (m *Manager) Serve(ctx context.Context) error {
	for {
		var again <-chan time.Time
		if err := m.Reconcile(ctx); err != nil && ctx.Err() == nil {
			m.log.Warn("a sandbox is not ready yet", zap.Error(err))
		}
		if doubted, err := m.doubted(); err != nil || len(doubted) > 0 {
			again = time.After(retry.Pause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-m.wanted:
		case <-again:
		}
	}
}

// Reconcile checks and repairs each sandbox in use that is not known to be sound.
// Calls that overlap share one sweep.
func (m *Manager) Reconcile(ctx context.Context) error {
	_, err, _ := m.sweeps.Do("", func() (any, error) {
		doubted, err := m.doubted()
		for _, seen := range doubted {
			problem := errors.New("it has not been made")
			if seen.used {
				problem = m.worktree(seen).inspect(ctx)
			}
			if ctx.Err() == nil {
				err = errors.Join(err, m.act(ctx, seen, problem))
			}
		}
		return nil, err
	})
	return err
}

func (m *Manager) doubted() ([]row, error) {
	return db.Read(m.db, func(q db.Querier) ([]row, error) { return rows(q, "intent = 'running' AND NOT sound") })
}

// asSeen is the condition of every write that follows an inspection, which can
// be slow: the sandbox is still the one that was inspected, and still wanted.
const asSeen = " WHERE id = ? AND generation = ? AND epoch = ? AND intent = 'running' AND operation = ''"

// act follows up an inspection of seen, which found problem.
func (m *Manager) act(ctx context.Context, seen row, problem error) error {
	if problem == nil {
		return m.conclude(seen, nil, "sound = 1, used = 1, failures = 0, problem = ''")
	}
	if seen.failures >= maxFailures {
		return m.conclude(seen, errors.New(seen.problem), "intent = 'stopped', epoch = epoch + 1")
	}
	began, err := db.Write(m.db, func(tx *db.Tx) (int, error) {
		return tx.Exec("UPDATE sandboxes SET operation = 'repair', generation = generation + 1"+asSeen, seen.id, seen.generation, seen.epoch)
	})
	if began == 0 || err != nil {
		return err
	}
	seen.generation++
	w, failures, text := m.worktree(seen), 0, ""
	if problem = w.repair(ctx, seen.used); problem == nil {
		problem = w.inspect(ctx)
	}
	if problem != nil {
		failures, text = seen.failures+1, problem.Error()
	} else if seen.used {
		m.log.Warn("the sandbox of task "+seen.id.String()+" was repaired", zap.String("path", w.path))
	}
	// Nothing else ends the operation.
	err = retry.Write(ctx, m.db, m.log, "store what came of a sandbox", func(tx *db.Tx) error {
		return tx.Guarded("UPDATE sandboxes SET operation = '', failures = ?, problem = ? WHERE id = ?", failures, text, seen.id)
	})
	if err = errors.Join(err, problem); err != nil {
		return err
	}
	return m.act(ctx, seen, nil)
}

// conclude stores a verdict and tells the observer, unless the sandbox has changed.
func (m *Manager) conclude(seen row, problem error, change string) error {
	return m.db.WithWriteLock(func(tx *db.Tx) error {
		changed, err := tx.Exec("UPDATE sandboxes SET "+change+asSeen, seen.id, seen.generation, seen.epoch)
		if changed == 0 {
			return err
		}
		return m.onChange(tx, seen.id, problem)
	})
}
