package store

import (
	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/turns"
)

// Failure is a failed turn that the owner has yet to be told of.
type Failure struct {
	row    int64
	Agent  api.AgentName
	Turn   api.TurnID
	Reason string
}

// Summary names what failed, and quotes nothing.
func (f Failure) Summary() string {
	turn := turns.Turn{ID: f.Turn}
	if !turn.HasMessage() {
		return "a turn that was typed into the agent failed"
	}
	return subject(turn) + " failed; `rouse show " + string(f.Turn) + "` says why"
}

func (s *Store) oweAlert(tx *db.Tx, agent api.AgentName, failed turns.Turn) error {
	tx.AfterCommit(s.alertOwed.Ring)
	_, err := tx.Exec("INSERT INTO owed_alerts (agent, turn, reason) VALUES (?, ?, ?)", agent, failed.ID, failed.Reason)
	return err
}

// AlertOwed rings when a turn has failed.
func (s *Store) AlertOwed() <-chan struct{} { return s.alertOwed }

// TellFailures calls tell for each failure, and forgets it only afterwards. A
// crash between the two repeats the call.
func (s *Store) TellFailures(tell func(Failure) error) error {
	failures, err := db.Read(s.db, func(q db.Querier) ([]Failure, error) {
		return db.All(q, func(f *Failure) []any { return []any{&f.row, &f.Agent, &f.Turn, &f.Reason} },
			"SELECT id, agent, turn, reason FROM owed_alerts ORDER BY id")
	})
	if err != nil {
		return err
	}
	for _, failure := range failures {
		if err := tell(failure); err != nil {
			return err
		}
		if err := s.db.WithWriteLock(func(tx *db.Tx) error { return tx.Guarded("DELETE FROM owed_alerts WHERE id = ?", failure.row) }); err != nil {
			return err
		}
	}
	return nil
}
