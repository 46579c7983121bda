package db

import (
	"cmp"
	"context"
	"runtime"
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
	var refusal error
	var refusedSince time.Time
	for {
		select {
		case <-d.closing:
			return
		case first := <-d.jobs:
			start := time.Now()
			if first.queued.Before(refusedSince) {
				// It has sat through a whole wait for another program's lock. Were each
				// job to have a wait of its own, they would pile up without end.
				first.finish(start, refusal)
			} else if err := d.commitBatch(first); busy(err) {
				refusal, refusedSince = err, start
			}
		}
	}
}

func (j *job) finish(locked time.Time, batchErr error) {
	j.locked, j.err = locked, cmp.Or(batchErr, j.err)
	close(j.done)
}

func (d *DB) commitBatch(first *job) error {
	batch, tx := []*job{first}, &d.tx
	tx.committed, tx.lost = nil, nil
	err := retryBusy(d.options.BusyTimeout, func() error { return d.exec("BEGIN IMMEDIATE") })
	locked := time.Now()
	for i := 0; err == nil && i < len(batch); i++ {
		start := time.Now()
		batch[i].err = tx.WithWriteLock(batch[i].work)
		batch[i].ran, err = time.Since(start), tx.lost
		if len(d.jobs) == 0 {
			// Callers that are ready to run join this commit, and spare the next.
			runtime.Gosched()
		}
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
		j.finish(locked, err)
	}
	return err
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
	_, err := d.tx.conn.ExecContext(context.Background(), statement)
	return err
}
