package store

import (
	"reflect"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

const turnColumns = `id, state, attempt, continuation, landed, awaited, stop,
	deliveries, losses, continuations, since, ended_at, reason, last_break, result_budget, result_failures`

func turnFields(t *turns.Turn) []any {
	return []any{
		&t.ID, &t.State, &t.Attempt, &t.Continuation, &t.Landed, &t.Awaited, &t.Stop,
		&t.Deliveries, &t.Losses, &t.Continuations, (*db.Time)(&t.Since), (*db.Time)(&t.EndedAt), &t.Reason, db.JSON[api.Break]{Of: &t.Break},
		&t.ResultBudget, &t.ResultFailures,
	}
}

func readTurn(q db.Querier, agent api.AgentName, id api.TurnID) (turns.Turn, bool, error) {
	return db.One(q, turnFields, "SELECT "+turnColumns+" FROM turns WHERE agent = ? AND id = ?", agent, id)
}

func readOpen(q db.Querier, agent api.AgentName) ([]turns.Turn, error) {
	return db.All(q, turnFields, "SELECT "+turnColumns+" FROM turns INDEXED BY turns_open WHERE agent = ? AND ended_at = 0 ORDER BY rowid", agent)
}

func (s *Store) readDesk(q db.Querier, agent api.AgentName) (desk turns.Desk, err error) {
	desk.Open, err = readOpen(q, agent)
	if err == nil {
		desk.Child, err = readChild(q, agent)
	}
	if err == nil {
		err = s.readWaiting(q, agent, &desk)
	}
	return desk, err
}

// edit runs change on an agent's desk, announces the Order if that changed it,
// and returns it.
func (s *Store) edit(tx *db.Tx, agent api.AgentName, change func(turns.Desk) error) (api.Order, error) {
	before, err := s.readDesk(tx, agent)
	if err == nil {
		err = change(before)
	}
	if err != nil {
		return api.Order{}, err
	}
	after, err := s.readDesk(tx, agent)
	if !reflect.DeepEqual(before.Order(), after.Order()) {
		s.announce(tx, agent)
	}
	return after.Order(), err
}

// save stores a turn's step from before to after, with all that follows from it.
func (s *Store) save(tx *db.Tx, agent api.AgentName, before, after turns.Turn) error {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	const values = "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
	err := tx.Guarded("INSERT INTO turns ("+turnColumns+", agent) VALUES ("+values+`, ?)
		ON CONFLICT DO UPDATE SET (`+turnColumns+`) = (id, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
		WHERE state = ? AND attempt = ?`, append(turnFields(&after), agent, before.State, before.Attempt)...)
	if err == nil && after.HasMessage() {
		err = s.saveMessage(tx, before, after)
	}
	if err == nil && s.hooks.received != nil && after.HasMessage() && after.Landed && !before.Landed {
		err = s.hooks.received(tx, api.MessageID(after.ID))
	}
	if err == nil && after.State != turns.Running {
		_, err = tx.Exec("UPDATE tool_calls SET state = 'interrupted' WHERE agent = ? AND turn = ? AND state = 'running'", agent, after.ID)
	}
	if err == nil && !after.Open() {
		err = s.oweAlert(tx, agent, after)
	}
	tx.AfterCommit(func() {
		s.logResultContinuation(agent, before, after)
		s.turns.Publish(after.ID)
		if level, text := narrate(before, after); text != "" {
			s.log.Log(level, text, zap.String("agent", string(agent)), zap.String("turn", string(after.ID)), zap.Int("attempt", after.Attempt), eventOf(before, after))
		}
	})
	if err != nil || after.Open() {
		return err
	}
	if err := s.settleResults(tx, agent, after); err != nil {
		return err
	}
	for _, observe := range s.hooks.turnEnd {
		if err := observe(tx, agent, after); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) saveMessage(tx *db.Tx, before, after turns.Turn) error {
	if before.MessageState() == after.MessageState() {
		return nil
	}
	if err := s.count(tx, before, after); err != nil {
		return err
	}
	return tx.Guarded(`
		UPDATE messages SET state = ?, lane = iif(?, 0, NULL), settled_at = ?,
			received_at = CASE WHEN NOT ? THEN 0 WHEN received_at = 0 THEN ? ELSE received_at END
		WHERE id = ? AND state = ?`,
		after.MessageState(), after.Open(), db.Time(after.EndedAt), after.Landed, db.Time(s.now()), db.ParseID(after.ID), before.MessageState())
}

// Claim gives leave to paste a delivery, if that is what is ordered.
func (s *Store) Claim(agent api.AgentName, delivery api.Delivery) (claim api.Claim, err error) {
	var leave Leave
	err = s.db.WithWriteLock(func(tx *db.Tx) error {
		if _, err := readBacklog(tx, agent); err != nil {
			return err
		}
		_, err := s.edit(tx, agent, func(desk turns.Desk) error {
			turn, err := desk.Claim(delivery)
			if err == nil {
				leave, err = s.leave(tx, agent, turn)
			}
			if err != nil {
				return err
			}
			if leave.End != "" {
				return s.save(tx, agent, turn, turn.Refused(leave.End, leave.Reason, s.now()))
			}
			claim, err = s.claim(tx, agent, turn, leave.Guarded)
			return err
		})
		return err
	})
	if err == nil && leave.End != "" {
		err = api.Errorf(api.Conflict, "%s is no longer ordered: %s", delivery.Turn, leave.Reason)
	}
	return claim, err
}

func (s *Store) claim(tx *db.Tx, agent api.AgentName, turn turns.Turn, guarded bool) (api.Claim, error) {
	var command bool
	text, _, err := db.One(tx, func(text *string) []any { return []any{text, &command} }, "SELECT text, command FROM messages WHERE id = ?", db.ParseID(turn.ID))
	claim := api.Claim{Text: turn.Paste(text), Repeat: turn.State == turns.Running, Guarded: guarded, Command: command && !turn.Continuation}
	if err == nil && guarded {
		text, err = passedNote(tx, agent, turn)
		claim.Text = text + claim.Text
	}
	if err == nil {
		claim.Once, err = s.once(tx, agent, turn.ID)
	}
	if err != nil || claim.Repeat {
		return claim, err
	}
	if s.pausing {
		return claim, api.ErrGoingDown
	}
	claimed := turn.Claimed(s.now())
	if turn.Deliveries == 0 {
		if claimed.ResultBudget, err = batchBudget(tx, agent, turn.ID); err != nil {
			return claim, err
		}
	}
	return claim, s.save(tx, agent, turn, claimed)
}
