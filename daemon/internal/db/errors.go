package db

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mattn/go-sqlite3"
	"go.uber.org/zap"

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
	case unusable(failure):
		return fmt.Errorf("cannot use %s: %w", d.path, failure)
	}
	return err
}

func unusable(failure sqlite3.Error) bool {
	return failure.Code == sqlite3.ErrIoErr || failure.Code == sqlite3.ErrReadonly || failure.Code == sqlite3.ErrCantOpen
}

// passing reports whether err is a fault of the disk or of another program,
// which may end at any time.
func passing(err error) bool {
	failure, _ := errors.AsType[sqlite3.Error](err)
	kind := api.KindOf(err)
	return kind == api.DiskFull || kind == api.Unavailable && !errors.Is(err, api.ErrGoingDown) || unusable(failure)
}

// Outwait repeats work that no caller would ask for again, for as long as the
// database cannot be written and ctx lasts.
func Outwait(ctx context.Context, log *zap.Logger, what string, work func() error) error {
	err := work()
	if passing(err) {
		log.Warn(what+" has to wait", zap.Error(err))
	}
	for ; passing(err); err = work() {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
	return err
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
