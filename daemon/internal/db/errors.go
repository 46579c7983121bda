package db

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/mattn/go-sqlite3"

	"rouse/daemon/api"
)

// Failures that no restart can cure.
var (
	ErrDamaged     = errors.New("is damaged")
	ErrNewerSchema = errors.New("was written by a newer rouse")
)

// ErrStale means that a guarded update found its row in another state.
var ErrStale = errors.New("the row is not in the state that was read")

// explain turns the SQLite failures that a user can act on into plain words.
func (d *DB) explain(err error) error {
	failure, ok := errors.AsType[sqlite3.Error](err)
	switch {
	case !ok:
		return err
	case full(failure):
		return api.Errorf(api.DiskFull, "the disk that holds %s is full, so nothing was stored: free some space and try again", filepath.Dir(d.path))
	case failure.Code == sqlite3.ErrCorrupt, failure.Code == sqlite3.ErrNotADB:
		return d.damaged(failure.Error())
	case failure.Code == sqlite3.ErrBusy:
		return api.Errorf(api.Unavailable, "another program holds a lock on %s", d.path)
	case Unusable(failure):
		return fmt.Errorf("cannot use %s: %w", d.path, failure)
	}
	return err
}

// Unusable reports whether err is a failure of the file system under the
// database, which says nothing about the work that met it.
func Unusable(err error) bool {
	failure, _ := errors.AsType[sqlite3.Error](err)
	return failure.Code == sqlite3.ErrIoErr || failure.Code == sqlite3.ErrReadonly || failure.Code == sqlite3.ErrCantOpen
}

func full(failure sqlite3.Error) bool {
	return failure.Code == sqlite3.ErrFull || failure.SystemErrno == syscall.ENOSPC || failure.SystemErrno == syscall.EDQUOT
}

func (d *DB) damaged(how string) error {
	return fmt.Errorf("%s %w (%s). It has been left as it is: move it away with its -wal and -shm files, then put a backup in its place or start empty", d.path, ErrDamaged, how)
}

func busy(err error) bool {
	failure, ok := errors.AsType[sqlite3.Error](err)
	return ok && failure.Code == sqlite3.ErrBusy
}
