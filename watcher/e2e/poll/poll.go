// Package poll waits for what another process does without announcing it.
package poll

import (
	"context"
	"time"
)

// Until returns once done reports true, or with the context's error.
func Until(ctx context.Context, done func() bool) error {
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
	return nil
}
