package store

import (
	"errors"
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

// readTerms returns those of a turn's message, or none if it has no message.
func readTerms(q db.Querier, turn turns.Turn) (turns.Terms, error) {
	terms, _, err := db.One(q, func(t *turns.Terms) []any { return []any{&t.Command, &t.Notify, (*db.Time)(&t.ExpiresAt)} },
		"SELECT command, notify, expires_at FROM messages WHERE id = ?", db.ParseID(turn.ID))
	return terms, err
}

// Expire settles the messages whose deadline has passed. A claim checks the
// deadline too, so calling this late lets none of them begin.
func (s *Store) Expire() error {
	type overdue struct {
		agent api.AgentName
		id    api.MessageID
	}
	const atOnce = 1000
	due, err := db.Read(s.db, func(q db.Querier) ([]overdue, error) {
		return db.All(q, func(o *overdue) []any { return []any{&o.agent, db.Shown(&o.id)} },
			"SELECT agent, id FROM messages INDEXED BY messages_expiring WHERE expires_at > 0 AND state = 'queued' AND expires_at <= ?", db.Time(s.now()))
	})
	for some := range slices.Chunk(due, atOnce) {
		err = errors.Join(err, s.db.WithWriteLock(func(tx *db.Tx) (err error) {
			for _, o := range some {
				err = errors.Join(err, s.expire(tx, o.agent, o.id, s.now()))
			}
			return err
		}))
	}
	return err
}

func (s *Store) expire(tx *db.Tx, agent api.AgentName, id api.MessageID, now time.Time) error {
	turn, begun, err := readTurn(tx, agent, api.TurnID(id))
	if !begun {
		turn = turns.Unbegun(id)
	}
	terms, termsErr := readTerms(tx, turn)
	if err = errors.Join(err, termsErr); err != nil || !terms.Overdue(turn, now) {
		return err
	}
	s.announce(tx, agent)
	return s.save(tx, agent, turn, turn.Refused(turns.Cancelled, turns.ExpiredReason, now))
}

// Root returns the agent that the user started, for which this one works.
func (s *Store) Root(agent api.AgentName) (api.AgentName, error) {
	for agent.Task() != "" {
		parent, err := db.Read(s.db, func(q db.Querier) (api.AgentName, error) {
			return db.Value[api.AgentName](q, "SELECT parent FROM agents WHERE name = ?", agent)
		})
		if agent = parent; err != nil {
			return "", err
		}
	}
	return agent, nil
}

const backgroundNote = "You were suspended while you waited for background work, which was stopped and will send no notice. " +
	"Check how it stands, and go on from there."

// noteSuspendedWork has an agent take up, on its resume, the background work
// that a turn had left running. The key makes a replay harmless.
func (s *Store) noteSuspendedWork(tx *db.Tx, agent api.AgentName, turn api.TurnID) error {
	_, _, err := s.insert(tx, agent, urgentLane, api.Send{Text: backgroundNote, Key: "suspended:" + string(turn)}, Preview(backgroundNote))
	s.announce(tx, agent)
	return err
}
