package supervise

import (
	"sync"
	"time"

	"rouse/watcher/internal/liveness"
)

// beat is how often the watcher looks at the clock by itself.
const beat = time.Second

// clock tells the time, and how much of it the watcher did not live through.
type clock struct {
	// began has a monotonic reading.
	began time.Time

	mu   sync.Mutex
	last time.Time
	lost time.Duration
}

// newClock counts the time since the last watcher's final heartbeat as lost.
func newClock(lastHeartbeat time.Time) *clock {
	now := time.Now()
	c := &clock{began: now, last: now}
	if !lastHeartbeat.IsZero() {
		gap := now.Sub(lastHeartbeat)
		c.lost = liveness.Lost(gap, max(0, gap), heartbeatEvery)
	}
	return c
}

// now returns the wall time, and the sum of all time lost so far.
func (c *clock) now() (time.Time, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.lost += liveness.Lost(now.Round(0).Sub(c.last), now.Sub(c.last), beat)
	c.last = now
	return now.Round(0), c.lost
}

// running returns how long the watcher has run, which is never 0.
func (c *clock) running() time.Duration { return time.Since(c.began) + 1 }
