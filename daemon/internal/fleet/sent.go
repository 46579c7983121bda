package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
)

const (
	queuedFor = " FROM remote_messages INDEXED BY remote_messages_open WHERE host = ? AND settled_at = 0 AND state = 'queued' ORDER BY id"
	// queriesPerLetter keeps the write that answers them short.
	queriesPerLetter = 200
)

// Send stores a message for an agent on a host, whether or not that can be reached.
func (f *Fleet) Send(name string, to api.AgentName, send api.Send) (api.Receipt, error) {
	host, err := api.ParseHost(name)
	switch err = cmp.Or(err, to.Validate(), send.Validate()); {
	case err != nil:
		return api.Receipt{}, err
	case f.self == "":
		return api.Receipt{}, errOff
	case host == f.self:
		return f.hub.Store.Send(to, send)
	case send != api.Send{Text: send.Text, Key: send.Key, Now: send.Now}:
		return api.Receipt{}, api.Errorf(api.Invalid, "--command, --notify and --expires work only for an agent on this host, so nothing was sent")
	}
	return db.Write(f.hub.DB, func(tx *db.Tx) (api.Receipt, error) {
		var sameText bool
		first, repeated, err := db.One(tx, func(r *api.Receipt) []any { return []any{db.Shown(&r.ID), &r.State, &sameText} },
			"SELECT id, state, text = ? FROM remote_messages WHERE host = ? AND agent = ? AND key = ?", send.Text, host, to, send.Key)
		if repeated && !sameText {
			err = api.Errorf(api.Conflict, "the key %q already belongs to message %s, which has other text", send.Key, first.ID)
		}
		if first.Duplicate = true; repeated || err != nil {
			return first, err
		}
		return f.enqueue(tx, host, to, send)
	})
}

func (f *Fleet) enqueue(tx *db.Tx, host api.HostName, to api.AgentName, send api.Send) (api.Receipt, error) {
	var place int
	after, _, lastErr := db.One(tx, func(id *db.ID) []any { return []any{id, &place} }, "SELECT id, place + 1"+queuedFor+" DESC LIMIT 1", host)
	front, err := db.Value[int](tx, "SELECT place"+queuedFor+" LIMIT 1", host)
	if err = errors.Join(err, lastErr); err != nil {
		return api.Receipt{}, err
	}
	if place-front >= api.MaxQueued {
		return api.Receipt{}, api.Errorf(api.TooLarge, "%d messages wait for %s to take them, which is the limit", api.MaxQueued, host)
	}
	id := f.hub.Store.NextID(tx)
	o := offer{query: query{ID: api.MessageID(id.String())}, Agent: to, Now: send.Now, Text: send.Text}
	if after != 0 {
		o.After = api.MessageID(after.String())
	}
	_, err = tx.Exec("INSERT INTO remote_messages (id, host, agent, key, place, urgent, created_at, text) VALUES (?, ?, ?, nullif(?, ''), ?, ?, ?, ?)",
		id, host, to, send.Key, place, send.Now, db.Time(time.Now()), send.Text)
	return api.Receipt{ID: o.ID, State: api.Queued, Ahead: place - front}, errors.Join(err, f.post(tx, host, letter{Offer: &o}))
}

func (f *Fleet) readMessage(q db.Querier, id api.MessageID) (api.Message, error) {
	var cancel bool
	m, found, err := db.One(q, func(m *api.Message) []any {
		return []any{db.Shown(&m.ID), &m.Host, &m.Agent, &m.State, &m.Text, &m.Reason, &cancel, (*db.Time)(&m.CreatedAt), (*db.Time)(&m.ReceivedAt), (*db.Time)(&m.SettledAt)}
	}, "SELECT id, host, agent, state, text, outcome, cancel, created_at, received_at, settled_at FROM remote_messages WHERE id = ?", db.ParseID(id))
	switch {
	case !found:
		return m, cmp.Or(err, api.Errorf(api.NotFound, "there is no message with the id %q", id))
	case m.State == api.Answered:
		m.Answer, m.Reason = m.Reason, ""
	case cancel && !m.State.Settled():
		m.Reason = fmt.Sprintf("it is cancelled once %s hears of that", m.Host)
	case m.State == api.Queued:
		m.Reason = fmt.Sprintf("%s has not said yet that it has it: see `rouse status --fleet`", m.Host)
	}
	return m, nil
}

// Message is the store's Message, for one that was sent to another host.
func (f *Fleet) Message(ctx context.Context, id api.MessageID, until api.State) (m api.Message, err error) {
	err = f.changed.Await(ctx, db.ParseID(id), func() (bool, error) {
		m, err = db.Read(f.hub.DB, func(q db.Querier) (api.Message, error) { return f.readMessage(q, id) })
		return until == "" || until == m.State || m.State.Settled(), err
	})
	return m, err
}

// Cancel asks the other host to cancel. Only that knows how far the message has come.
func (f *Fleet) Cancel(id api.MessageID) (api.Message, error) {
	return db.Write(f.hub.DB, func(tx *db.Tx) (api.Message, error) {
		m, err := f.readMessage(tx, id)
		switch {
		case err != nil || m.State == api.Cancelled:
			return m, err
		case m.State.Settled():
			return m, api.Errorf(api.Conflict, "message %s cannot be cancelled: it is already %s", m.ID, m.State)
		}
		round, err := db.Value[int](tx, "UPDATE remote_messages SET cancel = 1 WHERE id = ? RETURNING round", db.ParseID(id))
		if err = errors.Join(err, f.post(tx, m.Host, letter{Queries: []query{{m.ID, round, true}}})); err != nil {
			return m, err
		}
		return f.readMessage(tx, id)
	})
}

// heed stores what a host reports of a message that was sent to it.
func (f *Fleet) heed(tx *db.Tx, from api.HostName, r report) error {
	id, round := db.ParseID(r.ID), 0
	state, open, err := db.One(tx, func(s *api.State) []any { return []any{s, &round} },
		"SELECT state, round FROM remote_messages WHERE id = ? AND host = ? AND settled_at = 0", id, from)
	switch {
	case !open || r.State == missing && r.Round != round:
		return err
	case r.State == missing && state == api.Queued:
		return f.offerAgain(tx, from)
	case r.State == missing:
		// It may have run there, so it is never sent again.
		r.State, r.Text = api.Failed, fmt.Sprintf("%s had it, and no longer knows it: its database was lost or pruned, and what came of the message is unknown", from)
	case progress(r.State) <= progress(state):
		return nil
	}
	var received, settled time.Time
	if r.Received || r.State == api.Answered {
		received = time.Now()
	}
	if r.State.Settled() {
		settled = time.Now()
	}
	tx.AfterCommit(func() { f.changed.Publish(id) })
	return tx.Guarded("UPDATE remote_messages SET state = ?, outcome = ?, received_at = iif(received_at = 0, ?, received_at), settled_at = ? WHERE id = ?",
		r.State, r.Text, db.Time(received), db.Time(settled), id)
}

// offerAgain sends all that a host has not confirmed, in order. The new round
// keeps the other reports of the same loss from setting this off again.
func (f *Fleet) offerAgain(tx *db.Tx, host api.HostName) error {
	ids, err := db.All(tx, db.Single[db.ID], "SELECT id"+queuedFor, host)
	var after api.MessageID
	for _, id := range ids {
		o, _, err := db.One(tx, func(o *offer) []any { return []any{db.Shown(&o.ID), &o.Round, &o.Cancel, &o.Agent, &o.Now, &o.Text} },
			"UPDATE remote_messages SET round = round + 1 WHERE id = ? RETURNING id, round, cancel, agent, urgent, text", id)
		o.After, after = after, o.ID
		if err = errors.Join(err, f.post(tx, host, letter{Offer: &o})); err != nil {
			return err
		}
	}
	tx.AfterCommit(func() { f.log.Info(fmt.Sprintf("%s lacks a message, so %d go to it again", host, len(ids))) })
	return err
}

// unsettled counts the messages that have not ended, by host.
func (f *Fleet) unsettled() ([]api.Host, error) {
	return db.Read(f.hub.DB, func(q db.Querier) ([]api.Host, error) {
		return db.All(q, func(h *api.Host) []any { return []any{&h.Name, &h.Unsettled} },
			"SELECT host, count(*) FROM remote_messages INDEXED BY remote_messages_open WHERE settled_at = 0 GROUP BY host")
	})
}

// chase asks a host about every message to it that has not ended, which makes
// up for any letter that was lost in either direction.
func (f *Fleet) chase(host api.HostName) error {
	return f.hub.DB.WithWriteLock(func(tx *db.Tx) error {
		queries, err := db.All(tx, func(q *query) []any { return []any{db.Shown(&q.ID), &q.Round, &q.Cancel} },
			"SELECT id, round, cancel FROM remote_messages INDEXED BY remote_messages_open WHERE host = ? AND settled_at = 0 ORDER BY id", host)
		for some := range slices.Chunk(queries, queriesPerLetter) {
			err = errors.Join(err, f.post(tx, host, letter{Queries: some}))
		}
		return err
	})
}
