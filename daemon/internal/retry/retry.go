// Package retry waits out the faults of this host that end by themselves: a full
// disk, a locked database, a shortage of processes or descriptors.
package retry

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
)

// Pause lies between two tries.
const Pause = time.Second

var shortages = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE}

// Passing reports whether err says nothing about the work, only about the moment.
func Passing(err error) bool {
	kind := api.KindOf(err)
	errno, _ := errors.AsType[syscall.Errno](err)
	return kind == api.Unavailable || kind == api.DiskFull || db.Unusable(err) || slices.Contains(shortages, errno)
}

// Until calls try once, and again until it succeeds, is out of date, or ctx ends.
// It returns the last error, and logs the first as "cannot WHAT yet".
func Until(ctx context.Context, log *zap.Logger, what string, try func() error) error {
	for first := true; ; first = false {
		err := try()
		if err == nil || ctx.Err() != nil || errors.Is(err, db.ErrStale) || errors.Is(err, api.ErrGoingDown) {
			return err
		}
		if first {
			log.Warn("cannot "+what+" yet", zap.Error(err))
		}
		if !Sleep(ctx, Pause) {
			return err
		}
	}
}

// Write is Until for one write. It suits the record of something that has
// happened, and that would happen again, or never end, without that record.
func Write(ctx context.Context, database *db.DB, log *zap.Logger, what string, work func(*db.Tx) error) error {
	return Until(ctx, log, what, func() error { return database.WithWriteLock(work) })
}

// Sleep waits, and reports whether ctx has outlasted the wait.
func Sleep(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
	return ctx.Err() == nil
}
