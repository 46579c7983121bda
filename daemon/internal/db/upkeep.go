package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/mattn/go-sqlite3"

	"rouse/daemon/api"
)

// One write of a sweep is kept this small, so that sends go on in between.
const (
	sweepRows  = 1000
	sweepPages = 1000
)

// Backup writes one snapshot to a new private file, while writes go on.
func (d *DB) Backup(ctx context.Context, path string) (api.Backup, error) {
	if !filepath.IsAbs(path) {
		return api.Backup{}, api.Errorf(api.Invalid, "the backup path %q is not absolute", path)
	}
	if _, err := os.Lstat(path); err == nil {
		return api.Backup{}, api.Errorf(api.Conflict, "%s already exists, and a backup replaces nothing", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return api.Backup{}, api.Errorf(api.Invalid, "cannot create %s: %v", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = file.Cleanup() }()
	err = d.aside(ctx, "VACUUM INTO ?", file.Name())
	if failure, ok := errors.AsType[sqlite3.Error](err); ok && full(failure) {
		return api.Backup{}, api.Errorf(api.DiskFull, "the disk that holds %s has no room for the backup", filepath.Dir(path))
	}
	if err != nil {
		return api.Backup{}, d.explain(err)
	}
	info, err := file.Stat()
	if err != nil {
		return api.Backup{}, err
	}
	return api.Backup{Path: path, Bytes: info.Size()}, file.CloseAtomicallyReplace()
}

// aside runs a long statement that changes no row, on a connection of its own.
func (d *DB) aside(ctx context.Context, statement string, args ...any) error {
	pool, err := d.pool("mode=rw")
	if err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, statement, args...)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return errors.Join(err, pool.Close())
}

// Sweep deletes the rows of a table that match a condition on one time, a few
// in each write, and counts them. Where an index or the id bounds the condition,
// the rows that are newer than all of those are never read.
func (d *DB) Sweep(ctx context.Context, table, condition string, at time.Time) (deleted int, err error) {
	// With a bare rowid, SQLite would search for it from the newest row down.
	end, err := Read(d, func(q Querier) (int64, error) {
		return Value[int64](q, fmt.Sprintf("SELECT coalesce(max(+rowid), 0) FROM %s WHERE %s", table, condition), Time(at))
	})
	if err != nil {
		return 0, err
	}
	// The plus hides the condition from the planner, which could otherwise go
	// through all the rows that are left for every slice.
	slice := fmt.Sprintf("FROM %s WHERE +(%s) AND rowid BETWEEN ?2 AND ?3", table, condition)
	next := fmt.Sprintf("SELECT rowid %s ORDER BY rowid LIMIT %d", slice, sweepRows)
	for last := int64(0); ctx.Err() == nil; {
		rows, err := Read(d, func(q Querier) ([]int64, error) { return All(q, Single[int64], next, Time(at), last+1, end) })
		if len(rows) == 0 {
			return deleted, err
		}
		last = rows[len(rows)-1]
		n, err := Write(d, func(tx *Tx) (int, error) { return tx.Exec("DELETE "+slice, Time(at), rows[0], last) })
		if err != nil {
			return deleted, err
		}
		deleted += n
	}
	return deleted, context.Cause(ctx)
}

// Shrink gives the pages that a Sweep freed back to the file system.
func (d *DB) Shrink(ctx context.Context) error {
	for freed := sweepPages; freed == sweepPages && ctx.Err() == nil; {
		// The pragma yields one empty row for each page that it frees.
		pages, err := Write(d, func(tx *Tx) ([]struct{}, error) {
			return All(tx, func(*struct{}) []any { return nil }, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", sweepPages))
		})
		if err != nil {
			return err
		}
		freed = len(pages)
	}
	return d.explain(d.aside(ctx, "PRAGMA wal_checkpoint(PASSIVE)"))
}
