package notify

import (
	"context"
	"errors"
	"time"

	"rouse/daemon/alert"
)

// Result is how one channel did in a test.
type Result struct {
	Channel alert.Channel `json:"channel"`
	OK      bool          `json:"ok"`
	// Ref is the service's own name for the alert, if it has one.
	Ref   string `json:"ref,omitempty"`
	Error string `json:"error,omitempty"`
}

// Test raises and resolves a test alert on every channel, at once and with no
// retry, and keeps it in the history.
func (n *Notifier) Test(ctx context.Context) ([]Result, error) {
	a := alert.NewTest("This is a test of rouse's alerts. Nothing is wrong.")
	results, told := make([]Result, len(n.channels)), make([]alert.Telling, len(n.channels))
	n.onEachChannel(func(i int, c *channel) {
		j := job{alert: a, event: raised}
		err := c.tryOnce(ctx, &j)
		if err == nil && c.resolves {
			j.event = resolved
			err = c.tryOnce(ctx, &j)
		}
		told[i], results[i] = j.told, Result{Channel: c.name, OK: err == nil, Ref: j.told.Ref}
		if err != nil {
			results[i].Error = err.Error()
		}
	})
	a.ResolvedAt, a.Told = time.Now(), map[alert.Channel]alert.Telling{}
	for i, c := range n.channels {
		a.Told[c.name] = told[i]
	}
	return results, n.store.Keep(a)
}

// RelayedBell is the bell of a process that is not the watcher. It has the
// watcher ring for a stand-in record, and reports how that went.
func RelayedBell(store alert.Store) Bell {
	return func(ctx context.Context, a alert.Alert) (err error) {
		a.BellOnly = true
		if err := store.Resolve(a.Agent, a.Key); err != nil { // One may be left from a crash.
			return err
		}
		if _, err := store.Raise(a); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, store.Resolve(a.Agent, a.Key)) }()
		for look := time.Tick(lookAgain); ctx.Err() == nil; <-look {
			active, _ := store.Active() // Another record's damage is beside the point.
			for _, b := range active {
				switch rung := b.Told[alert.Bell].Raised; {
				case b.Agent != a.Agent || b.Key != a.Key:
				case rung.Outcome == alert.Sent:
					return nil
				case rung.Error != "":
					return errors.New(rung.Error)
				}
			}
		}
		return ctx.Err()
	}
}

func (c *channel) tryOnce(ctx context.Context, j *job) error {
	if err := c.pace(ctx); err != nil {
		return err
	}
	c.begin(j.notice())
	err := c.attempt(ctx, j)
	if err != nil {
		j.notice().Outcome, j.notice().RetryAt = alert.GaveUp, time.Time{}
	}
	return err
}
