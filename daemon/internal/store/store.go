// Package store keeps what is owed to agents: messages, turns and tool calls.
// The decisions are in package turns.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/events"
)

// Store is safe for concurrent use.
type Store struct {
	db  *db.DB
	log *zap.Logger
	now func() time.Time
	// lastID and pausing are touched only inside a write.
	lastID    db.ID
	pausing   bool
	holds     holds[api.AgentName]
	withheld  holds[config.Platform]
	hooks     hooks
	orders    events.Feed[api.AgentName]
	turns     events.Topics[api.TurnID]
	alertOwed events.Bell
	counts    counts
}

// New returns the store in database.
func New(database *db.DB, log *zap.Logger, now func() time.Time) (*Store, error) {
	lastID, err := db.Read(database, func(q db.Querier) (db.ID, error) {
		return db.Value[db.ID](q, "SELECT max(coalesce((SELECT max(id) FROM messages), 0), coalesce((SELECT max(id) FROM remote_messages), 0))")
	})
	return &Store{db: database, log: log, now: now, lastID: lastID, alertOwed: events.NewBell(), counts: newCounts()}, err
}

// FollowOrders calls changed once with the children, which a watcher may not
// know of, then with the agents whose Order has changed, until it fails or ctx ends.
func (s *Store) FollowOrders(ctx context.Context, changed func(map[api.AgentName]struct{}) error) error {
	first := true
	return s.orders.Follow(ctx, func(agents map[api.AgentName]struct{}) error {
		if !first {
			return changed(agents)
		}
		first = false
		children, err := db.Read(s.db, func(q db.Querier) ([]api.AgentName, error) {
			return db.All(q, db.Single[api.AgentName], "SELECT name FROM agents WHERE parent <> ''")
		})
		all := map[api.AgentName]struct{}{}
		maps.Copy(all, agents)
		for _, child := range children {
			all[child] = struct{}{}
		}
		return errors.Join(err, changed(all))
	})
}

// Register adds an agent, unless it is known.
func (s *Store) Register(name api.AgentName) error {
	if name.Task() != "" {
		return api.Errorf(api.Invalid, "agent name %q is reserved for the child of a task", name)
	}
	return s.db.WithWriteLock(func(tx *db.Tx) error { return register(tx, name) })
}

func register(tx *db.Tx, name api.AgentName) error {
	if err := name.Validate(); err != nil {
		return err
	}
	if known, err := isKnown(tx, name); known || err != nil {
		return err
	}
	added, err := tx.Exec("INSERT INTO agents (name) SELECT ? WHERE (SELECT count(*) FROM agents) < ?", name, api.MaxAgents)
	if err == nil && added == 0 {
		return api.Errorf(api.TooLarge, "cannot add agent %q: this home is at its limit of %d agents; `rouse down --forget NAME` makes room", name, api.MaxAgents)
	}
	return err
}

func isKnown(q db.Querier, name api.AgentName) (bool, error) {
	return db.Value[bool](q, "SELECT 1 FROM agents WHERE name = ?", name)
}

// HasAgents reports whether any agent is registered.
func (s *Store) HasAgents() (bool, error) {
	return db.Read(s.db, func(q db.Querier) (bool, error) { return db.Value[bool](q, "SELECT 1 FROM agents LIMIT 1") })
}

// Agents lists what is owed to each agent, by name.
func (s *Store) Agents() ([]api.Agent, error) {
	return db.Read(s.db, func(q db.Querier) ([]api.Agent, error) {
		return db.All(q, func(a *api.Agent) []any { return []any{&a.Name, &a.Queued, db.Shown(&a.Open)} }, `
			SELECT name, owed - count(m.id), max(m.id) FROM agents
			LEFT JOIN messages m ON m.agent = name AND m.lane = 0 AND m.state <> 'queued'
			GROUP BY name ORDER BY name`)
	})
}

// backlog counts an agent's unsettled messages, and those of them that go
// before an ordinary one.
type backlog struct{ owed, front int }

func readBacklog(q db.Querier, name api.AgentName) (backlog, error) {
	counts, found, err := db.One(q, func(b *backlog) []any { return []any{&b.owed, &b.front} },
		"SELECT owed, front FROM agents WHERE name = ?", string(name))
	if err == nil && !found {
		err = unknownAgent(q, name)
	}
	return counts, err
}

func unknownAgent(q db.Querier, name api.AgentName) error {
	const listed = 8
	if err := name.Validate(); err != nil {
		return err
	}
	names, err := db.All(q, db.Single[string], "SELECT name FROM agents ORDER BY name LIMIT ?", listed+1)
	if err != nil {
		return err
	}
	if len(names) > listed {
		names[listed] = "and more"
	}
	known := "there are none yet"
	if len(names) > 0 {
		known = fmt.Sprintf("known: %s", strings.Join(names, ", "))
	}
	return api.Errorf(api.NotFound, "there is no agent named %q (%s); start it with `rouse up %s`", name, known, name)
}
