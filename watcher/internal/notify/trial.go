package notify

import (
	"context"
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
