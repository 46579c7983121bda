package store

import (
	"fmt"
	"strings"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
)

// ties are what would be stranded without its agent, with the way to end each.
// They come in the order to end them in, since each can give rise to the next.
var ties = []struct{ noun, remedy, query string }{
	{"schedule", "rouse schedule remove", "SELECT id FROM schedules WHERE next > 0 AND starter ->> 'agent' = ?"},
	{"workflow", "rouse workflow cancel", "SELECT id FROM workflows INDEXED BY workflows_open WHERE ended_at = 0 AND starter ->> 'agent' = ?"},
	{"task", "rouse task cancel", "SELECT id FROM delegations WHERE ended_at = 0 AND parent = ?"},
	{"message", "rouse cancel", "SELECT id FROM messages WHERE lane IS NOT NULL AND agent = ?"},
}

// Forget frees the name of an agent that has nothing unfinished. Its history stays.
func (s *Store) Forget(name api.AgentName) error {
	if err := name.Validate(); err != nil {
		return err
	}
	if name.Task() != "" {
		return api.Errorf(api.Invalid, "agent %q is the child of a task, and ends only with it", name)
	}
	return s.db.WithWriteLock(func(tx *db.Tx) error {
		if known, err := isKnown(tx, name); !known {
			return err
		}
		if left, err := s.unfinished(tx, name); err != nil {
			return err
		} else if len(left) > 0 {
			return api.Errorf(api.Conflict, "it has unfinished work, which goes on after `rouse up %s`. To end it instead:\n  %s", name, strings.Join(left, "\n  "))
		}
		// Those that are left have been shown, or have failed with an alert. They are
		// not for the next agent of this name.
		if _, err := tx.Exec("UPDATE results SET state = 'dropped', settled_at = ? WHERE agent = ? AND settled_at = 0", db.Time(s.now()), name); err != nil {
			return err
		}
		// A watcher that still has the agent then registers it again.
		s.announce(tx, name)
		return tx.Guarded("DELETE FROM agents WHERE name = ?", name)
	})
}

func (s *Store) unfinished(q db.Querier, name api.AgentName) (left []string, err error) {
	for _, tie := range ties {
		ids, err := db.All(q, db.Single[db.ID], tie.query+" LIMIT 4", name)
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			if i == 3 {
				left = append(left, "and more "+tie.noun+"s")
			} else {
				left = append(left, fmt.Sprintf("a %s: `%s %s`", tie.noun, tie.remedy, id))
			}
		}
	}
	turn, err := s.OpenTurn(q, name)
	if turn != "" && len(left) == 0 {
		left = append(left, fmt.Sprintf("a turn that has not ended: `rouse interrupt %s`", name))
	}
	return left, err
}
