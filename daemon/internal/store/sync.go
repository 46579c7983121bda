package store

import (
	"cmp"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

// Sync stores facts in one transaction, and returns the Order after them.
func (s *Store) Sync(agent api.AgentName, facts []api.Fact) (api.Order, error) {
	if len(facts) == 0 {
		if order, known, err := s.order(agent); known || err != nil || agent.Task() != "" {
			return order, err
		}
	}
	return db.Write(s.db, func(tx *db.Tx) (api.Order, error) {
		if agent.Task() == "" {
			if err := register(tx, agent); err != nil {
				return api.Order{}, err
			}
		}
		return s.edit(tx, agent, func(turns.Desk) error {
			for _, fact := range facts {
				if err := s.apply(tx, agent, fact); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (s *Store) order(agent api.AgentName) (order api.Order, known bool, err error) {
	desk, err := db.Read(s.db, func(q db.Querier) (turns.Desk, error) {
		if known, err = isKnown(q, agent); err != nil {
			return turns.Desk{}, err
		}
		return s.readDesk(q, agent)
	})
	return desk.Order(), known, err
}

func (s *Store) apply(tx *db.Tx, agent api.AgentName, fact api.Fact) error {
	// A missing or absurd time must not make the fact impossible to store.
	if now := s.now(); fact.At.UnixMicro() <= 0 || fact.At.After(now) {
		fact.At = now
	}
	if agent.Task() != "" {
		// A child may still be heard from after its task has ended.
		if known, err := isKnown(tx, agent); !known {
			return err
		}
	}
	turn, found, err := readTurn(tx, agent, fact.Turn)
	switch {
	case err != nil:
		return err
	case (fact.Kind == api.BackgroundLost || fact.Kind == api.StartsFailed) && s.hooks.childNews != nil:
		return s.hooks.childNews(tx, agent, fact)
	case fact.Kind == api.BackgroundSuspended:
		return s.noteSuspendedWork(tx, agent, fact.Turn)
	case !found && fact.Kind == api.TurnStarted:
		return s.start(tx, agent, fact)
	case !turn.Heeds(fact):
		return nil
	case fact.Kind == api.ToolStarted, fact.Kind == api.ToolEnded:
		err = saveCall(tx, agent, fact)
	case fact.Kind == api.TurnBroken && fact.Break != nil:
		fact.Break, err = s.recoverDelegations(tx, agent, &turn, *fact.Break)
	case fact.Kind == api.TurnAnswered:
		_, err = tx.Exec("UPDATE messages SET answer = ? WHERE id = ?", fact.Text, db.ParseID(turn.ID))
	}
	if err != nil {
		return err
	}
	if fact.Kind == api.TurnBroken {
		once, onceErr := s.once(tx, agent, turn.ID)
		terms, err := readTerms(tx, turn)
		if err = cmp.Or(err, onceErr); err != nil || terms.Final(fact.Break, once) {
			return cmp.Or(err, s.save(tx, agent, turn, turn.Stopped(turns.Interrupted, fact.At).After(fact)))
		}
	}
	return s.save(tx, agent, turn, turn.After(fact))
}

func (s *Store) start(tx *db.Tx, agent api.AgentName, fact api.Fact) error {
	started := turns.Started(fact)
	if started.HasMessage() {
		return nil
	}
	desk, err := s.readDesk(tx, agent)
	if err != nil {
		return err
	}
	for _, older := range desk.Open {
		if err := s.save(tx, agent, older, older.Overtaken(fact)); err != nil {
			return err
		}
	}
	return s.save(tx, agent, turns.Turn{}, started)
}

func saveCall(tx *db.Tx, agent api.AgentName, fact api.Fact) error {
	call, state := fact.Call, api.CallRunning
	if fact.Kind == api.ToolEnded {
		state = api.CallDone
	}
	startedAt := call.StartedAt
	if startedAt.UnixMicro() <= 0 || startedAt.After(fact.At) {
		startedAt = fact.At
	}
	_, err := tx.Exec(`
		INSERT INTO tool_calls (agent, turn, id, state, started_at, tool, input) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET state = 'done' WHERE state <> 'done' AND excluded.state = 'done'`,
		agent, fact.Turn, call.ID, state, db.Time(startedAt), call.Tool, call.Input)
	return err
}
