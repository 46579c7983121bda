package db

import (
	"context"
	"errors"
	"io"

	"rouse/daemon/api"
	"rouse/daemon/metric"
)

// lockTimes are the waits for the write lock and the holds of it, one of each for a commit.
type lockTimes struct{ wait, hold metric.Histogram }

func newLockTimes() lockTimes {
	bounds := []float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 5}
	return lockTimes{
		wait: metric.NewHistogram("rouse_write_lock_wait_seconds", "Longest wait for the database's write lock, per commit.", bounds...),
		hold: metric.NewHistogram("rouse_write_lock_hold_seconds", "Time that the write lock was held, per commit.", bounds...),
	}
}

// WriteMetrics writes the metrics of the write lock.
func (d *DB) WriteMetrics(w io.Writer) { metric.Write(w, d.locks.wait.Family, d.locks.hold.Family) }

// Check reads the whole file and changes nothing, while writes go on.
func (d *DB) Check(ctx context.Context) (api.Integrity, error) {
	// A new connection has no cached pages that could hide damage.
	pool, err := d.pool("_query_only=1")
	if err != nil {
		return api.Integrity{}, err
	}
	defer func() { _ = pool.Close() }()
	var verdict string
	switch err := d.explain(pool.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict)); {
	case errors.Is(err, ErrDamaged):
		return api.Integrity{Damage: "SQLite cannot read it"}, nil
	case err != nil || verdict == "ok":
		return api.Integrity{}, err
	}
	return api.Integrity{Damage: verdict}, nil
}
