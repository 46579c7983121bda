package supervise

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
)

const (
	// daemonTimeout bounds a call, so that a stuck daemon holds up no respawn.
	daemonTimeout = 3 * time.Second
	// daemonRetry is the pause after a failed call that no news has ended.
	daemonRetry = 2 * time.Second
)

// link is an agent's side of the exchange with the daemon.
type link struct {
	outbox *record.Outbox
	// facts are in no batch yet, because the disk refused it.
	facts []api.Fact
	// order is nil until it has been read, and after a failed call.
	order   *api.Order
	retryAt time.Time
	// refusal is why the daemon, though it runs, did not take the last call.
	refusal error
}

func (l *link) unsent() bool { return len(l.outbox.Batches)+len(l.facts) > 0 }

func (l *link) usable(w *Watcher, now time.Time) bool {
	return w.connected.Load() && !now.Before(l.retryAt)
}

func (a *agent) order() *api.Order {
	if !a.w.connected.Load() {
		return nil
	}
	return a.link.order
}

// knownPayloads tells the payload files that have been absorbed already.
func (a *agent) knownPayloads() func(string) bool {
	var known map[string]bool
	return func(file string) bool {
		if known == nil {
			known = map[string]bool{}
			for _, batch := range slices.Concat(a.link.outbox.Batches, []record.Batch{{Payloads: a.rec.Held}}) {
				for _, name := range batch.Payloads {
					known[name] = true
				}
			}
		}
		return known[file]
	}
}

// save stores all that has changed: new facts as a batch, then the record that
// makes the batch count, then the state files.
func (a *agent) save() error {
	l := &a.link
	for _, fact := range a.mind.Turns.TakeFacts() {
		l.facts = append(l.facts, record.Bounded(fact))
	}
	for a.batchDue() {
		batch := record.Batch{Number: a.rec.Sealed + 1, Facts: record.Fitting(l.facts)}
		rest := l.facts[len(batch.Facts):]
		// The end of a turn is not told until the turn is settled.
		if current := a.mind.Turns.Current(); len(rest) == 0 && (current == nil || current.End == nil) {
			batch.Payloads = a.rec.Held
		}
		if err := l.outbox.Add(batch); err != nil {
			return err
		}
		a.rec.Sealed, a.rec.Held, l.facts = batch.Number, a.rec.Held[len(batch.Payloads):], rest
	}
	a.rec.State = a.mind.State
	if err := errors.Join(a.folder.Save(a.rec), a.files.Write(a.stored, a.mind.Files)); err != nil {
		return err
	}
	a.stored = a.mind.Files
	a.forgetPaste()
	return a.drop(l.outbox.Surplus())
}

func (a *agent) batchDue() bool {
	return len(a.link.facts) > 0 || len(a.rec.Held) > 0 && len(a.mind.Turns.Open) == 0
}

func (a *agent) drop(batches []record.Batch) error {
	for _, batch := range batches {
		if err := a.files.Remove(batch.Payloads); err != nil {
			return err
		}
	}
	return a.link.outbox.Drop(batches)
}

// report hands the daemon the saved facts, and reads its order.
func (a *agent) report(ctx context.Context, now time.Time) {
	l := &a.link
	if a.orderNews.Swap(false) {
		l.order, l.retryAt = nil, time.Time{}
	}
	if !a.w.connected.Load() {
		l.refusal = nil
	}
	if !l.usable(a.w, now) || l.order != nil && !l.unsent() {
		return
	}
	for done := false; !done; done = !l.unsent() {
		batches, facts := l.outbox.Head()
		call, cancel := context.WithTimeout(ctx, daemonTimeout)
		order, err := a.w.daemon.Sync(call, a.name(), facts)
		cancel()
		if err == nil {
			err = a.drop(batches)
		}
		if err != nil {
			a.daemonFailed(ctx, err)
			return
		}
		l.order, l.refusal = &order, nil
	}
	a.mind.Turns.Obey(*l.order, now)
}

func (a *agent) daemonFailed(ctx context.Context, err error) {
	l := &a.link
	l.order, l.refusal, l.retryAt = nil, nil, time.Now().Add(daemonRetry)
	if ctx.Err() == nil && api.KindOf(err) != api.Unavailable {
		l.refusal = fmt.Errorf("the daemon did not take the agent's news, which is kept: %w", err)
	}
}

// followDaemon passes on the daemon's news, and reconnects for as long as ctx lasts.
func (w *Watcher) followDaemon(ctx context.Context) error {
	socket := make(chan struct{}, 1)
	appears := w.hub.Follower(func() { signals.Wake(socket) })
	appears.Follow([]string{w.home.DaemonSocket()})
	news := func(a *agent) {
		a.orderNews.Store(true)
		a.wake()
	}
	for {
		_ = w.daemon.Changes(ctx, func() {
			w.connected.Store(true)
			w.each(news)
		}, func(name api.AgentName) {
			if a := w.find(name); a != nil {
				news(a)
			} else if name.Task() != "" {
				select {
				case w.announced <- name:
				case <-ctx.Done():
				}
			}
		})
		if w.connected.Swap(false) && ctx.Err() == nil {
			w.log.Info("the daemon is gone; the watcher goes on alone")
			w.each((*agent).wake)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-socket:
		case <-time.After(daemonRetry):
		}
	}
}
