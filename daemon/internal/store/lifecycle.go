package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/recovery"
)

// Checkpoint lets no further attempt be claimed, and marks the open turns. The
// marker changes no Order: the agent is still working, and must not be told to
// go on.
func (s *Store) Checkpoint(tx *db.Tx, summary *api.PauseSummary) error {
	s.pausing = true
	parked, err := tx.Exec("UPDATE turns SET paused = 1 WHERE ended_at = 0")
	if err != nil {
		return err
	}
	queued, err := db.Value[int](tx, "SELECT coalesce(sum(owed - (SELECT count(*) FROM messages WHERE agent = name AND lane = 0)), 0) FROM agents")
	summary.Parked += parked
	summary.Queued += queued
	return err
}

// Recover adopts the turns that the last daemon left open. Only the watcher can
// say what became of them, so they stay as they are until it does.
func (s *Store) Recover(tx *db.Tx) (recovery.Claimed, error) {
	type openTurn struct {
		agent, id string
		paused    bool
	}
	open, err := db.All(tx, func(t *openTurn) []any { return []any{&t.agent, &t.id, &t.paused} },
		"SELECT agent, id, paused FROM turns WHERE ended_at = 0")
	if len(open) == 0 {
		return recovery.Claimed{}, err
	}
	_, err = tx.Exec("UPDATE turns SET paused = 0 WHERE ended_at = 0 AND paused")
	return recovery.Claimed{Resume: func(context.Context) (recovery.Outcome, error) {
		for _, turn := range open {
			after := "a crash"
			if turn.paused {
				after = "a pause"
			}
			s.log.Info(fmt.Sprintf("turn %s was adopted after %s of the daemon", turn.id, after), zap.String("agent", turn.agent), zap.String("turn", turn.id))
		}
		return func(context.Context) (string, error) { return fmt.Sprintf("%d adopted", len(open)), nil }, nil
	}}, err
}

// Hold leaves an agent's queue out of its Order until release is called. An
// open turn is not held.
func (s *Store) Hold(agent api.AgentName) (release func()) {
	s.holds.add(agent, 1)
	return func() {
		s.holds.add(agent, -1)
		s.orders.Publish(agent)
	}
}

type holds[K comparable] struct {
	mu    sync.Mutex
	count map[K]int
}

func (h *holds[K]) add(key K, n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.count == nil {
		h.count = map[K]int{}
	}
	if h.count[key] += n; h.count[key] == 0 {
		delete(h.count, key)
	}
}

func (h *holds[K]) on(key K) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.count[key] > 0
}

func (h *holds[K]) all() []K {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.count))
}

// Prune forgets the messages and turns that ended before a time.
func (s *Store) Prune(ctx context.Context, before time.Time) (pruned api.Pruned, err error) {
	// An id is the time of its send, unless the clock had once been set ahead.
	const old = "lane IS NULL AND settled_at < ?1 AND (id < ?1 OR id > unixepoch() * 1000000)"
	if pruned.Messages, err = s.db.Sweep(ctx, "messages", old, before); err == nil {
		pruned.Turns, err = s.db.Sweep(ctx, "turns", "ended_at > 0 AND ended_at < ?", before)
	}
	return pruned, err
}
