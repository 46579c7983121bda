package store

import (
	"context"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
)

// Queue lists the first limit unsettled messages of an agent, in delivery order.
func (s *Store) Queue(name api.AgentName, limit int) (api.Queue, error) {
	return db.Read(s.db, func(q db.Querier) (api.Queue, error) {
		counts, err := readBacklog(q, name)
		if err != nil {
			return api.Queue{}, err
		}
		entries, err := db.All(q, func(e *api.QueueEntry) []any {
			return []any{db.Shown(&e.ID), &e.State, &e.Preview, (*db.Time)(&e.CreatedAt)}
		}, "SELECT id, state, preview, created_at FROM messages WHERE agent = ? AND lane IS NOT NULL ORDER BY lane, id LIMIT ?", name, limit)
		return api.Queue{Total: counts.owed, Messages: entries}, err
	})
}

// Message reads a message. With until set, it first waits for the message to
// get that far or to settle.
func (s *Store) Message(ctx context.Context, id api.MessageID, until api.State) (message api.Message, err error) {
	if until != "" && until != api.Received && until != api.Answered {
		return message, api.Errorf(api.Invalid, "cannot wait for %q: use received or answered", until)
	}
	err = s.turns.Await(ctx, api.TurnID(db.ParseID(id).String()), func() (bool, error) {
		message, err = db.Read(s.db, func(q db.Querier) (api.Message, error) { return readMessage(q, id) })
		arrived := until == api.Received && message.State == api.Received
		return until == "" || arrived || message.State.Settled(), err
	})
	return message, err
}

func readMessage(q db.Querier, id api.MessageID) (api.Message, error) {
	row := db.ParseID(id)
	message, found, err := db.One(q, func(m *api.Message) []any {
		return []any{
			db.Shown(&m.ID), &m.Agent, &m.State, &m.Text, &m.Answer, &m.Reason, &m.Attempts,
			(*db.Time)(&m.CreatedAt), (*db.Time)(&m.ReceivedAt), (*db.Time)(&m.SettledAt), &m.Command, &m.Notify, (*db.Time)(&m.ExpiresAt),
		}
	}, `SELECT m.id, m.agent, m.state, text, answer, coalesce(reason, ''), coalesce(deliveries, 0), created_at, received_at, settled_at,
			command, notify, expires_at
		FROM messages m LEFT JOIN turns t ON t.agent = m.agent AND t.id = ? WHERE m.id = ?`, row.String(), row)
	if err != nil {
		return message, err
	}
	if !found {
		return message, api.Errorf(api.NotFound, "there is no message with the id %q", id)
	}
	message.Calls, err = db.All(q, func(c *api.ToolCall) []any {
		return []any{&c.ID, &c.Tool, &c.Input, &c.State, (*db.Time)(&c.StartedAt)}
	}, "SELECT id, tool, input, state, started_at FROM tool_calls WHERE agent = ? AND turn = ? ORDER BY rowid", message.Agent, message.ID)
	return message, err
}
