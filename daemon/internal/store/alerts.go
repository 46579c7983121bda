package store

import (
	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

// Ending is the end of a turn that the owner has yet to be told of: a failure,
// or any end of a message whose sender asked.
type Ending struct {
	State  turns.State
	row    int64
	Agent  api.AgentName
	Turn   api.TurnID
	Reason string
}

// Summary names what ended and how, and quotes nothing.
func (f Ending) Summary() string {
	turn := turns.Turn{ID: f.Turn}
	switch {
	case !turn.HasMessage():
		return "a turn that was typed into the agent failed"
	case f.Reason == turns.ExpiredReason:
		return subject(turn) + " expired before it began"
	case f.State != turns.Failed:
		return subject(turn) + " was " + string(f.State) + "; see `rouse show " + string(f.Turn) + "`"
	}
	return subject(turn) + " failed; `rouse show " + string(f.Turn) + "` says why"
}

func (s *Store) oweAlert(tx *db.Tx, agent api.AgentName, ended turns.Turn) error {
	if ended.State != turns.Failed {
		if terms, err := readTerms(tx, ended); !terms.Notify {
			return err
		}
	}
	tx.AfterCommit(s.alertOwed.Ring)
	_, err := tx.Exec("INSERT INTO owed_alerts (agent, turn, state, reason) VALUES (?, ?, ?, ?)", agent, ended.ID, ended.State, ended.Reason)
	return err
}

// AlertOwed rings when there is an ending to tell.
func (s *Store) AlertOwed() <-chan struct{} { return s.alertOwed }

// TellEndings calls tell for each ending, and forgets it only afterwards. A
// crash between the two repeats the call.
func (s *Store) TellEndings(tell func(Ending) error) error {
	endings, err := db.Read(s.db, func(q db.Querier) ([]Ending, error) {
		return db.All(q, func(f *Ending) []any { return []any{&f.row, &f.Agent, &f.Turn, &f.State, &f.Reason} },
			"SELECT id, agent, turn, state, reason FROM owed_alerts ORDER BY id")
	})
	if err != nil {
		return err
	}
	for _, ending := range endings {
		if err := tell(ending); err != nil {
			return err
		}
		if err := s.db.WithWriteLock(func(tx *db.Tx) error { return tx.Guarded("DELETE FROM owed_alerts WHERE id = ?", ending.row) }); err != nil {
			return err
		}
	}
	return nil
}
