package platform

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/internal/retry"
)

const longestBackoff = time.Minute

// Backoff paces the attempts at one thing, and logs a lasting failure once.
type Backoff struct {
	Log *zap.Logger
	// What is the log's message for a failure.
	What  string
	First time.Duration

	last    time.Duration
	problem string
}

// Reset follows a success.
func (b *Backoff) Reset() { b.last, b.problem = 0, "" }

// Wait follows a failure. It returns when the next attempt is due, or ctx ends.
func (b *Backoff) Wait(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && err.Error() != b.problem {
		b.problem = err.Error()
		b.Log.Warn(b.What+", and keeps trying", zap.Error(err))
	}
	b.last = min(max(2*b.last, b.First), longestBackoff)
	throttled, _ := errors.AsType[ThrottledError](err)
	retry.Sleep(ctx, max(b.last, throttled.Wait))
}
