package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

// Cancel withdraws a message, and returns it as it then stands.
func (s *Store) Cancel(id api.MessageID) (api.Message, error) {
	return db.Write(s.db, func(tx *db.Tx) (api.Message, error) {
		message, err := readMessage(tx, id)
		switch {
		case err != nil || message.State == api.Cancelled:
			return message, err
		case message.State.Settled():
			return message, api.Errorf(api.Conflict, "message %s cannot be cancelled: it is already %s", message.ID, message.State)
		}
		_, err = s.edit(tx, message.Agent, func(desk turns.Desk) error {
			turn := turns.Unbegun(message.ID)
			if i := slices.IndexFunc(desk.Open, func(t turns.Turn) bool { return t.ID == turn.ID }); i >= 0 {
				turn = desk.Open[i]
			}
			return s.save(tx, message.Agent, turn, turn.Stopped(turns.Cancelled, s.now()))
		})
		if err != nil {
			return message, err
		}
		return readMessage(tx, id)
	})
}

// Interrupt stops the agent's open turn, and waits for its end until ctx's
// deadline.
func (s *Store) Interrupt(ctx context.Context, agent api.AgentName) (api.Interruption, error) {
	id, err := db.Write(s.db, func(tx *db.Tx) (api.TurnID, error) {
		if _, err := readBacklog(tx, agent); err != nil {
			return "", err
		}
		return s.interrupt(tx, agent, false)
	})
	if err != nil || id == "" {
		return api.Interruption{}, err
	}
	err = s.turns.Await(ctx, id, func() (bool, error) {
		return db.Read(s.db, func(q db.Querier) (bool, error) {
			turn, _, err := readTurn(q, agent, id)
			return !turn.Open(), err
		})
	})
	// The request is stored, and a repeat could stop the next turn: a wait that
	// was cut short is no failure.
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return api.Interruption{Turn: id}, nil
	}
	return api.Interruption{Turn: id, Ended: true}, err
}

// InterruptTurn asks, within a write, for the end of one open turn.
func (s *Store) InterruptTurn(tx *db.Tx, agent api.AgentName, id api.TurnID) error {
	_, err := s.edit(tx, agent, func(turns.Desk) error {
		turn, _, err := readTurn(tx, agent, id)
		return cmp.Or(err, s.save(tx, agent, turn, turn.Stopped(turns.Interrupted, s.now())))
	})
	return err
}

// interrupt returns the running turn that is to stop, or else one it released.
func (s *Store) interrupt(tx *db.Tx, agent api.AgentName, urgent bool) (api.TurnID, error) {
	var released api.TurnID
	order, err := s.edit(tx, agent, func(desk turns.Desk) error {
		for i, after := range desk.Interrupted(urgent, s.now()) {
			if !after.Open() {
				released = after.ID
			}
			if err := s.save(tx, agent, desk.Open[i], after); err != nil {
				return err
			}
		}
		return nil
	})
	return cmp.Or(order.Interrupt, released), err
}
