package store

import (
	"strings"
	"unicode"

	"rouse/daemon/api"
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
	brief := preview(send.Text)
	return db.Write(s.db, func(tx *db.Tx) (api.Receipt, error) {
		ahead, err := readBacklog(tx, to)
		if err != nil {
			return api.Receipt{}, err
		}
		lane, now := ordinaryLane, s.now()
		if send.Now {
			lane = urgentLane
		}
		s.lastID = s.lastID.Next(now)
		added, err := tx.Exec(`
			INSERT INTO messages (id, agent, key, lane, created_at, preview, text) VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?)
			ON CONFLICT (agent, key) WHERE key IS NOT NULL DO NOTHING`,
			int64(s.lastID), string(to), send.Key, lane, now.UnixMicro(), brief, send.Text)
		receipt := api.Receipt{ID: api.MessageID(s.lastID.String()), State: api.Queued, Ahead: ahead.owed}
		switch {
		case err != nil:
			return receipt, err
		case added == 0:
			return repeated(tx, to, send, ahead)
		case ahead.owed >= api.MaxQueued:
			return receipt, api.Errorf(api.TooLarge, "%s has %d messages waiting, which is the limit: wait, or cancel some", to, ahead.owed)
		case send.Now:
			receipt.Ahead, err = s.clearTheWay(tx, to)
		}
		if send.Now || ahead.owed == 0 {
			tx.AfterCommit(func() { s.orders.Publish(to) })
		}
		return receipt, err
	})
}

// clearTheWay interrupts for the urgent message just stored, and counts the
// messages that still go before it.
func (s *Store) clearTheWay(tx *db.Tx, agent api.AgentName) (int, error) {
	if _, err := s.interrupt(tx, agent, true); err != nil {
		return 0, err
	}
	counts, err := readBacklog(tx, agent)
	return counts.front - 1, err
}

// repeated answers a send whose key is already stored.
func repeated(tx *db.Tx, to api.AgentName, send api.Send, counts backlog) (api.Receipt, error) {
	var sameText bool
	var behind int
	// A retry is near the end of the queue, so counting from there is cheap.
	receipt, _, err := db.One(tx, func(r *api.Receipt) []any { return []any{db.Shown(&r.ID), &r.State, &sameText, &behind} }, `
		SELECT id, state, text = ?,
			(SELECT count(*) FROM messages WHERE agent = m.agent AND lane = m.lane AND id > m.id) +
			CASE m.lane WHEN 0 THEN ? - 1 WHEN 1 THEN ? ELSE 0 END
		FROM messages m WHERE agent = ? AND key = ?`, send.Text, counts.owed, counts.owed-counts.front, to, send.Key)
	if err == nil && !sameText {
		err = api.Errorf(api.Conflict, "the key %q already belongs to message %s, which has other text", send.Key, receipt.ID)
	}
	if receipt.Duplicate = true; !receipt.State.Settled() {
		receipt.Ahead = counts.owed - 1 - behind
	}
	return receipt, err
}

// preview is the start of text, on one line and safe to print.
func preview(text string) string {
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
