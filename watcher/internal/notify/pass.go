package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"rouse/daemon/alert"
)

// lookAgain paces a wait for another process that is at work on a channel.
const lookAgain = 50 * time.Millisecond

// pass sends what c owes now, up to its first failure. It returns when to come
// back, or zero if nothing is owed. A failure to send goes into the record; an
// error is about the records themselves.
func (n *Notifier) pass(ctx context.Context, c *channel) (next time.Time, err error) {
	lock := flock.New(n.store.Path(string(c.name) + ".lock"))
	if _, err := lock.TryLockContext(ctx, lookAgain); err != nil {
		return time.Time{}, err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	for failed := false; ; {
		alerts, err := n.store.Unarchived()
		if err != nil {
			n.log.Warn("skipping unreadable alerts", zap.Error(err))
		}
		for _, a := range alerts {
			// The next pass tries again, and what is owed does not wait for that.
			if err := n.archiveIfDone(a); err != nil {
				n.log.Warn("cannot archive an alert", zap.Error(err))
			}
		}
		now := time.Now()
		due, next := c.plan(alerts, now)
		if len(due) == 0 {
			return next, nil
		} else if failed {
			return now, nil
		}
		for _, j := range due {
			if failed, err = n.deliver(ctx, c, j); err != nil {
				return time.Time{}, err
			} else if failed {
				break
			}
		}
	}
}

func (n *Notifier) archiveIfDone(a alert.Alert) error {
	// A process that has no bell leaves the alert for the watcher to ring.
	if a.Open() || !a.Told[alert.Bell].Raised.Settled() || slices.ContainsFunc(n.channels, func(c *channel) bool {
		_, owed := c.owes(a)
		return owed
	}) {
		return nil
	}
	return n.store.Archive(a)
}

// deliver makes one recorded attempt.
func (n *Notifier) deliver(ctx context.Context, c *channel, j job) (failed bool, err error) {
	notice := j.notice()
	if c.expired(j.alert, time.Now()) {
		notice.Outcome, notice.RetryAt = alert.GaveUp, time.Time{}
	} else {
		if err := c.pace(ctx); err != nil {
			return false, err
		}
		c.begin(notice)
		if _, err := n.store.Tell(j.alert, c.name, j.told); err != nil {
			return false, err
		}
		failed = c.attempt(ctx, &j) != nil
	}
	fields := []zap.Field{
		zap.String("alert", string(j.alert.ID)), zap.String("key", string(j.alert.Key)), zap.String("news", string(j.event)),
		zap.String("channel", string(c.name)), zap.Int("attempts", notice.Attempts),
	}
	if j.alert.Agent != "" {
		fields = append(fields, zap.String("agent", string(j.alert.Agent)))
	}
	if notice.Outcome == alert.Sent {
		n.log.Info("alert sent", fields...)
	} else {
		n.log.Warn("alert not sent", append(fields, zap.String("outcome", string(notice.Outcome)), zap.String("error", notice.Error))...)
	}
	_, err = n.store.Tell(j.alert, c.name, j.told)
	return failed, err
}

// pace waits out the gap that the service wants between two requests.
func (c *channel) pace(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(c.lastAt.Add(c.gap))):
	}
	return ctx.Err()
}

// begin marks an attempt as under way, as a crash would leave it.
func (c *channel) begin(notice *alert.Notice) {
	now := time.Now()
	if notice.Attempts++; notice.Attempts == 1 {
		notice.FirstAt = now
	}
	notice.Outcome, notice.Throttled = alert.Sending, false
	notice.LastAt, notice.RetryAt = now, now.Add(c.backoff(notice.Attempts))
}

// attempt sends j within the time limit, and notes the outcome in it.
func (c *channel) attempt(ctx context.Context, j *job) error {
	ctx, cancel := context.WithTimeout(ctx, c.limits.Timeout)
	defer cancel()
	ref, err := c.send(ctx, *j)
	c.lastAt = time.Now()
	notice := j.notice()
	notice.LastAt = c.lastAt
	if err == nil {
		notice.Outcome, notice.RetryAt, notice.Error = alert.Sent, time.Time{}, ""
		j.told.Ref = ref
		return nil
	}
	wait := c.backoff(notice.Attempts)
	if asked := askedWait(err); asked > 0 {
		notice.Throttled, wait = true, max(wait, asked)
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", c.limits.Timeout)
	}
	notice.Outcome, notice.RetryAt, notice.Error = alert.Retrying, c.lastAt.Add(wait), err.Error()
	return err
}
