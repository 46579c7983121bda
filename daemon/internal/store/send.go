package store

import (
	"strings"
	"unicode"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/internal/db"
)

// The lanes of a message that waits. Lane 0 holds the one that has begun.
const (
	urgentLane   = 1
	ordinaryLane = 2
)

const previewRunes = 80

// Send stores a message, and returns once it is on disk.
func (s *Store) Send(to api.AgentName, send api.Send) (api.Receipt, error) {
	if err := send.Validate(); err != nil {
		return api.Receipt{}, err
	}
	brief := Preview(send.Text)
	return db.Write(s.db, func(tx *db.Tx) (api.Receipt, error) { return s.enqueue(tx, to, send, brief) })
}

// Enqueue is Send within a write.
func (s *Store) Enqueue(tx *db.Tx, to api.AgentName, send api.Send) (api.Receipt, error) {
	if err := send.Validate(); err != nil {
		return api.Receipt{}, err
	}
	return s.enqueue(tx, to, send, Preview(send.Text))
}

func (s *Store) enqueue(tx *db.Tx, to api.AgentName, send api.Send, brief string) (api.Receipt, error) {
	ahead, err := readBacklog(tx, to)
	if err != nil {
		return api.Receipt{}, err
	}
	lane := ordinaryLane
	if send.Now {
		lane = urgentLane
	}
	id, added, err := s.insert(tx, to, lane, send, brief)
	receipt := api.Receipt{ID: api.MessageID(id.String()), State: api.Queued, Ahead: ahead.owed}
	switch {
	case err != nil:
		return receipt, err
	case !added:
		return repeated(tx, to, send, ahead)
	case ahead.owed >= api.MaxQueued:
		return receipt, api.Errorf(api.TooLarge, "%s has %d messages waiting, which is the limit: wait, or cancel some", to, ahead.owed)
	}
	tx.AfterCommit(func() {
		s.log.Info("message "+string(receipt.ID)+" was queued", zap.String("agent", string(to)), event.MessageQueued.Of(string(receipt.ID)))
	})
	if send.Now {
		receipt.Ahead, err = s.clearTheWay(tx, to)
	}
	// Only the first message, and the first behind one that has begun, change the
	// Order, unless those before it may be withheld.
	if send.Now || ahead.owed == ahead.front || len(s.withheld.all()) > 0 {
		s.announce(tx, to)
	}
	return receipt, err
}

// insert adds a message, unless its key is taken. It knows no limit.
func (s *Store) insert(tx *db.Tx, to api.AgentName, lane int, send api.Send, brief string) (id db.ID, added bool, err error) {
	now := s.now()
	s.lastID = s.lastID.Next(now)
	rows, err := tx.Exec(`
		INSERT INTO messages (id, agent, key, lane, created_at, preview, text, command, notify, expires_at)
		VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (agent, key) WHERE key IS NOT NULL DO NOTHING`,
		int64(s.lastID), string(to), send.Key, lane, now.UnixMicro(), brief, send.Text, send.Command, send.Notify, db.Time(send.ExpiresAt))
	return s.lastID, rows > 0, err
}

// NextID returns an id that no message has, here or on its way to another host.
func (s *Store) NextID(*db.Tx) db.ID {
	s.lastID = s.lastID.Next(s.now())
	return s.lastID
}

// announce tells the watcher to read the agent's Order, once tx has committed.
func (s *Store) announce(tx *db.Tx, agent api.AgentName) {
	tx.AfterCommit(func() { s.orders.Publish(agent) })
}

// clearTheWay interrupts for the urgent message just stored, and counts the
// messages that still go before it.
func (s *Store) clearTheWay(tx *db.Tx, agent api.AgentName) (int, error) {
	if _, err := s.interrupt(tx, agent, true); err != nil {
		return 0, err
	}
	// Results that have not begun are made up again, and so go behind it.
	if err := unbatch(tx, agent); err != nil {
		return 0, err
	}
	counts, err := readBacklog(tx, agent)
	if err != nil {
		return 0, err
	}
	return counts.front - 1, s.batch(tx, agent)
}

// repeated answers a send whose key is already stored.
func repeated(tx *db.Tx, to api.AgentName, send api.Send, counts backlog) (api.Receipt, error) {
	var sameText bool
	var behind int
	// A retry is near the end of the queue, so counting from there is cheap.
	receipt, _, err := db.One(tx, func(r *api.Receipt) []any { return []any{db.Shown(&r.ID), &r.State, &sameText, &behind} }, `
		SELECT id, state, text = ? AND command = ?,
			(SELECT count(*) FROM messages WHERE agent = m.agent AND lane = m.lane AND id > m.id) +
			CASE m.lane WHEN 0 THEN ? - 1 WHEN 1 THEN ? ELSE 0 END
		FROM messages m WHERE agent = ? AND key = ?`, send.Text, send.Command, counts.owed, counts.owed-counts.front, to, send.Key)
	if err == nil && !sameText {
		err = api.Errorf(api.Conflict, "the key %q already belongs to message %s, which has other text", send.Key, receipt.ID)
	}
	if receipt.Duplicate = true; !receipt.State.Settled() {
		receipt.Ahead = counts.owed - 1 - behind
	}
	return receipt, err
}

// Preview is the start of text, on one line and safe to print.
func Preview(text string) string {
	brief := make([]rune, 0, previewRunes)
	for _, r := range text {
		if unicode.IsSpace(r) || !unicode.IsGraphic(r) {
			if len(brief) == 0 || brief[len(brief)-1] == ' ' {
				continue
			}
			r = ' '
		}
		if len(brief) == previewRunes {
			brief[previewRunes-1] = '…'
			break
		}
		brief = append(brief, r)
	}
	return strings.TrimSpace(string(brief))
}
