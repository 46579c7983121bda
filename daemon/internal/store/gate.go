package store

import (
	"encoding/json"
	"fmt"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

// Leave is a guard's word on one paste.
type Leave struct {
	// Guarded is set for a turn that needs such a word for each of its pastes.
	Guarded bool
	// End, unless it is empty, is what becomes of the turn in place of the paste.
	End    turns.State
	Reason string
}

// Guard sets who is asked before each paste of a message.
func (s *Store) Guard(ask func(db.Querier, api.AgentName, turns.Turn) (Leave, error)) {
	s.hooks.guard = ask
}

func (s *Store) leave(q db.Querier, agent api.AgentName, turn turns.Turn) (Leave, error) {
	if terms, err := readTerms(q, turn); err != nil || terms.Overdue(turn, s.now()) {
		return Leave{End: turns.Cancelled, Reason: turns.ExpiredReason}, err
	}
	if s.hooks.guard == nil || !turn.HasMessage() {
		return Leave{}, nil
	}
	return s.hooks.guard(q, agent, turn)
}

// Withhold leaves a platform's parked turns and queued messages out of every
// Order until release is called. Other messages pass them.
func (s *Store) Withhold(platform config.Platform) (release func() error) {
	s.withheld.add(platform, 1)
	return func() error {
		s.withheld.add(platform, -1)
		agents, err := db.Read(s.db, func(q db.Querier) ([]api.AgentName, error) {
			return db.All(q, db.Single[api.AgentName], "SELECT name FROM agents WHERE owed > 0")
		})
		for _, agent := range agents {
			s.orders.Publish(agent)
		}
		return err
	}
}

// readWaiting fills in what of the desk is not running: its head, and which of
// its parked turns are withheld.
func (s *Store) readWaiting(q db.Querier, agent api.AgentName, desk *turns.Desk) (err error) {
	const isWithheld = "EXISTS (SELECT 1 FROM envelopes WHERE message = messages.id AND platform IN (SELECT value FROM json_each(?)))"
	filter, args := "", []any{agent}
	if platforms := s.withheld.all(); len(platforms) > 0 {
		list, err := json.Marshal(platforms)
		if err != nil {
			return err
		}
		filter, args = " AND NOT "+isWithheld, append(args, string(list))
		desk.Withheld, err = db.All(q, func(id *api.TurnID) []any { return []any{db.Shown(id)} },
			"SELECT id FROM messages WHERE agent = ? AND lane = 0 AND "+isWithheld, args...)
		if err != nil {
			return err
		}
	}
	if !s.holds.on(agent) {
		desk.Head, _, err = db.One(q, func(id *api.MessageID) []any { return []any{db.Shown(id)} },
			"SELECT id FROM messages WHERE agent = ? AND lane > 0"+filter+" ORDER BY lane, id LIMIT 1", args...)
	}
	return err
}

// passedNote tells the model which turn is meant, if others have passed it.
func passedNote(q db.Querier, agent api.AgentName, turn turns.Turn) (string, error) {
	if !turn.Continuation {
		return "", nil
	}
	passed, err := db.Value[bool](q, `SELECT 1 FROM turns NOT INDEXED
		WHERE rowid > (SELECT rowid FROM turns WHERE agent = ?1 AND id = ?2) AND agent = ?1 LIMIT 1`, agent, turn.ID)
	if !passed {
		return "", err
	}
	preview, err := db.Value[string](q, "SELECT preview FROM messages WHERE id = ?", db.ParseID(turn.ID))
	return fmt.Sprintf("This is not about the latest prompt, but about your turn on the earlier message %s, which began %q.\n\n", turn.ID, preview), err
}
