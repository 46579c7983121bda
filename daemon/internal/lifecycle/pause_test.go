package lifecycle_test

import (
	"testing"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/lifecycle"
	"rouse/daemon/internal/testkit"
)

// statement is work whose checkpoint is one statement.
type statement string

func (s statement) Checkpoint(tx *db.Tx, _ *api.PauseSummary) error { return tx.Guarded(string(s)) }

func TestCheckpointIsAllOrNothing(t *testing.T) {
	d, _ := testkit.DB(t, zap.NewNop(), db.Options{})
	boot := testkit.Call(db.Write(d, func(tx *db.Tx) (lifecycle.Boot, error) { return lifecycle.Begin(tx, time.Now()) })).OK(t)
	testkit.Call(lifecycle.Pause{DB: d, Boot: boot, CheckpointLimit: testkit.Patience, Work: []lifecycle.Work{
		statement("INSERT INTO agents (name) VALUES ('marked')"), statement("DELETE FROM turns"),
	}}.Run()).Fails(t, api.Internal, "cannot store the pause's checkpoint")
	testkit.Equal(t, "marked", testkit.Call(db.Read(d, func(q db.Querier) (int, error) { return db.Value[int](q, "SELECT count(*) FROM agents") })).OK(t), 0)
}
