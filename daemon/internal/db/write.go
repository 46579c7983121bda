package db

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"rouse/daemon/api"
)

const (
	maxBatch  = 256
	busyTries = 5
	busyPause = 10 * time.Millisecond
)

// job is one call of WithWriteLock. The writer owns it until done is closed.
type job struct {
	work   func(*Tx) error
	done   chan struct{}
	err    error
	ran    time.Duration
	queued time.Time
	locked time.Time
	// A batch has one wait and one hold, however many jobs share it. They are
	// set on the job that waited longest and on the one that ran longest.
	wait, hold time.Duration
}

// WithWriteLock runs work in a transaction, and returns once that is on disk.
// Calls that arrive together share one commit; each has its own savepoint, so
// one that fails takes back only its own writes.
func (d *DB) WithWriteLock(work func(*Tx) error) error {
	j := &job{work: work, done: make(chan struct{}), queued: time.Now()}
	select {
	case d.jobs <- j:
	case <-d.closing:
		return api.ErrGoingDown
	}
	select {
	case <-j.done:
	case <-d.closed:
		if j.locked.IsZero() {
			return api.ErrGoingDown
		}
	}
	d.monitor.RecordSlowSync("database write lock wait", j.queued, j.wait)
	d.monitor.RecordSlowSync("database write lock hold", j.locked, j.hold)
	return d.explain(j.err)
}

// Write is WithWriteLock for work with a result.
func Write[T any](d *DB, work func(*Tx) (T, error)) (result T, err error) {
	err = d.WithWriteLock(func(tx *Tx) (err error) {
		result, err = work(tx)
		return err
	})
	return result, err
}

func (d *DB) commitJobs() {
	defer close(d.closed)
	for {
		select {
		case <-d.closing:
			return
		case first := <-d.jobs:
			d.commitBatch(first)
		}
	}
}

func (d *DB) commitBatch(first *job) {
	batch, tx := []*job{first}, &Tx{conn: d.writer}
	err := retryBusy(d.options.BusyTimeout, func() error { return d.exec("BEGIN IMMEDIATE") })
	locked := time.Now()
	for i := 0; err == nil && i < len(batch); i++ {
		start := time.Now()
		batch[i].err = tx.WithWriteLock(batch[i].work)
		batch[i].ran, err = time.Since(start), tx.lost
		if len(batch) < maxBatch && len(d.jobs) > 0 {
			batch = append(batch, <-d.jobs)
		}
	}
	if err == nil {
		err = d.commit()
	}
	if err != nil {
		// SQLite may have rolled back by itself, or never begun.
		_ = d.exec("ROLLBACK")
		tx.committed = nil
	}
	first.wait = locked.Sub(first.queued)
	slices.MaxFunc(batch, func(a, b *job) int { return cmp.Compare(a.ran, b.ran) }).hold = time.Since(locked)
	d.locks.wait.Observe(first.wait)
	d.locks.hold.Observe(time.Since(locked))
	for _, effect := range tx.committed {
		effect()
	}
	for _, j := range batch {
		j.locked, j.err = locked, cmp.Or(err, j.err)
		close(j.done)
	}
}

func (d *DB) commit() error {
	commit := func() error { return d.exec("COMMIT") }
	if d.options.AroundCommit != nil {
		return d.options.AroundCommit(commit)
	}
	return commit()
}

// retryBusy repeats a try that SQLite refused without using its busy timeout,
// as it does while another connection recovers the WAL.
func retryBusy(timeout time.Duration, try func() error) error {
	for n := 1; ; n++ {
		start := time.Now()
		err := try()
		if !busy(err) || n == busyTries || time.Since(start) >= timeout {
			return err
		}
		<-time.After(busyPause << n)
	}
}

func (d *DB) exec(statement string) error {
	_, err := d.writer.ExecContext(context.Background(), statement)
	return err
}

// Tx is the write in progress.
type Tx struct {
	conn      *sql.Conn
	committed []func()
	// lost is set once the whole transaction is gone, as on a full disk.
	lost error
}

// WithWriteLock runs nested work under a savepoint.
func (tx *Tx) WithWriteLock(work func(*Tx) error) error {
	if _, err := tx.Exec("SAVEPOINT job"); err != nil {
		return err
	}
	effects := len(tx.committed)
	err := work(tx)
	if err != nil {
		tx.committed = tx.committed[:effects]
		if _, undoErr := tx.Exec("ROLLBACK TO job"); undoErr != nil {
			tx.lost = cmp.Or(tx.lost, err)
		}
	}
	if _, releaseErr := tx.Exec("RELEASE job"); releaseErr != nil {
		tx.lost = cmp.Or(tx.lost, releaseErr)
	}
	return cmp.Or(tx.lost, err)
}

// AfterCommit runs effect once the write is on disk, and never if it is taken
// back. It runs on the writer, so it must not wait for another write.
func (tx *Tx) AfterCommit(effect func()) { tx.committed = append(tx.committed, effect) }

// Query implements Querier.
func (tx *Tx) Query(query string, args ...any) (*sql.Rows, error) {
	return tx.conn.QueryContext(context.Background(), query, args...)
}

// Exec runs a statement, and returns the number of rows that it changed.
func (tx *Tx) Exec(statement string, args ...any) (int, error) {
	if tx.lost != nil {
		return 0, tx.lost
	}
	result, err := tx.conn.ExecContext(context.Background(), statement, args...)
	if err != nil {
		return 0, err
	}
	changed, err := result.RowsAffected()
	return int(changed), err
}

// Guarded runs a statement that names the state it expects, and so must change
// exactly one row.
func (tx *Tx) Guarded(statement string, args ...any) error {
	changed, err := tx.Exec(statement, args...)
	if err == nil && changed != 1 {
		return ErrStale
	}
	return err
}
