// Package lifecycle takes the daemon down: the bounded pause, and the restart
// that anyone may request.
package lifecycle

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
)

// Boot is one run of the daemon.
type Boot struct {
	ID int64
	// LastPause is nil if the run before this one crashed, or there was none.
	LastPause *api.PauseSummary
}

// Begin records a boot. Only the latest two are kept.
func Begin(tx *db.Tx, now time.Time) (Boot, error) {
	boot, _, err := db.One(tx, func(b *Boot) []any { return []any{&b.ID, db.JSON[*api.PauseSummary]{Of: &b.LastPause}} },
		"SELECT id, pause FROM boots ORDER BY id DESC LIMIT 1")
	if err == nil {
		_, err = tx.Exec("DELETE FROM boots WHERE id < ?", boot.ID)
	}
	if boot.ID++; err == nil {
		_, err = tx.Exec("INSERT INTO boots (id, started_at) VALUES (?, ?)", boot.ID, db.Time(now))
	}
	return boot, err
}

// Work is one kind of work that a pause has to put down.
type Work interface {
	// Checkpoint admits no new work from this write on, marks what is open,
	// and adds to the summary what it parked.
	Checkpoint(tx *db.Tx, summary *api.PauseSummary) error
}

// Unparkable is Work that cannot be resumed.
type Unparkable interface {
	// Settle waits for the checkpointed work until ctx ends, then ends the rest.
	Settle(ctx context.Context) (finished, interrupted int, err error)
}

// Pause puts a daemon's work down within its two limits.
type Pause struct {
	DB              *db.DB
	Boot            Boot
	Work            []Work
	CheckpointLimit time.Duration
	SettleLimit     time.Duration
}

// Run returns once the summary is stored. After a failure a write may still be
// pending, so the caller should only exit.
func (p Pause) Run() (api.PauseSummary, error) {
	var summary api.PauseSummary
	err := p.write("checkpoint", func(tx *db.Tx) error {
		for _, work := range p.Work {
			if err := work.Checkpoint(tx, &summary); err != nil {
				return err
			}
		}
		return p.store(tx, summary)
	})
	if err != nil {
		return api.PauseSummary{}, err
	}
	settled, err := p.settleUnparkable(summary)
	if err != nil || settled == summary {
		return settled, err
	}
	return settled, p.write("summary", func(tx *db.Tx) error { return p.store(tx, settled) })
}

func (p Pause) settleUnparkable(summary api.PauseSummary) (api.PauseSummary, error) {
	ctx, cancel := context.WithTimeout(context.Background(), p.SettleLimit)
	defer cancel()
	var settling errgroup.Group
	counts := make([]api.PauseSummary, len(p.Work))
	for i, work := range p.Work {
		if unparkable, ok := work.(Unparkable); ok {
			settling.Go(func() (err error) {
				counts[i].Finished, counts[i].Interrupted, err = unparkable.Settle(ctx)
				return err
			})
		}
	}
	err := settling.Wait()
	for _, count := range counts {
		summary.Finished += count.Finished
		summary.Interrupted += count.Interrupted
	}
	return summary, err
}

func (p Pause) store(tx *db.Tx, summary api.PauseSummary) error {
	return tx.Guarded("UPDATE boots SET pause = ? WHERE id = ?", db.JSON[api.PauseSummary]{Of: &summary}, p.Boot.ID)
}

func (p Pause) write(what string, work func(*db.Tx) error) error {
	done := make(chan error, 1)
	go func() { done <- p.DB.WithWriteLock(work) }()
	select {
	case err := <-done:
		if err != nil {
			return fmt.Errorf("cannot store the pause's %s: %w", what, err)
		}
		return nil
	case <-time.After(p.CheckpointLimit):
		return fmt.Errorf("the pause's %s did not commit within %s", what, p.CheckpointLimit)
	}
}
