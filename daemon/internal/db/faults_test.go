package db_test

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/testkit"
)

const bulk = "INSERT INTO owed_alerts (agent, turn, reason) VALUES ('', '', hex(zeroblob(?)))"

func TestNothingIsWrittenAfterSQLiteHasRolledTheTransactionBack(t *testing.T) {
	d, _ := testkit.DB(t, zap.NewNop(), db.Options{})
	testkit.Call(db.Write(d, func(tx *db.Tx) (int, error) { return db.Value[int](tx, "PRAGMA max_page_count = 500") })).OK(t)
	// This has no statement journal, so SQLite can only take back everything.
	insert := func(tx *db.Tx) error {
		_, err := tx.Exec("INSERT INTO boots (started_at, pause) VALUES (0, ?)", string(make([]byte, 4<<20)))
		return err
	}
	for name, overflow := range map[string]func(*db.Tx) error{
		"in a statement":                        insert,
		"in nested work whose error is dropped": func(tx *db.Tx) error { _ = tx.WithWriteLock(insert); return add(tx, "unaware") },
	} {
		second := make(chan testkit.Result[int], 1)
		testkit.Call(db.Write(d, func(tx *db.Tx) (int, error) {
			go func() {
				second <- testkit.Call(db.Write(d, func(tx *db.Tx) (int, error) {
					err := errors.Join(overflow(tx), add(tx, "after"))
					_, queryErr := db.Value[string](tx, "INSERT INTO agents (name) VALUES ('returned') RETURNING name")
					return 0, errors.Join(err, queryErr)
				}))
			}()
			testkit.Until(t, "the second job", func() bool { return d.Queued() == 1 })
			tx.AfterCommit(func() { t.Error("the effect ran") })
			return 0, add(tx, "before")
		})).Fails(t, api.DiskFull, "is full")
		(<-second).Fails(t, api.DiskFull, "is full")
		testkit.Equal(t, "stored after an overflow "+name, names(t, d), []string{})
	}
	testkit.Check(t, d.WithWriteLock(func(tx *db.Tx) error { return add(tx, "next") }))
	testkit.Equal(t, "stored", names(t, d), []string{"next"})
}

func TestWritesThatWaitForAnotherProgramsLockFailTogether(t *testing.T) {
	// One after another, these waits would outlast the test's patience.
	const writers, timeout = 1000, 100 * time.Millisecond
	d, path := testkit.DB(t, zap.NewNop(), db.Options{BusyTimeout: timeout})
	unlock := testkit.Lock(t, path)
	refused := make(chan testkit.Result[int], writers)
	var writing sync.WaitGroup
	defer writing.Wait()
	defer unlock()
	for i := range writers {
		writing.Go(func() {
			refused <- testkit.Call(db.Write(d, func(tx *db.Tx) (int, error) { return 0, add(tx, fmt.Sprint(i)) }))
		})
	}
	testkit.Until(t, "every write to be refused", func() bool { return len(refused) == writers })
	for range writers {
		(<-refused).Fails(t, api.Unavailable, "another program holds a lock on "+path)
	}
	testkit.Equal(t, "a read meanwhile", names(t, d), []string{})
	unlock()
	testkit.Check(t, d.WithWriteLock(func(tx *db.Tx) error { return add(tx, "next") }))
}

func TestLogThatALongReadKeptGrowingShrinksAfterIt(t *testing.T) {
	const limit = 16 << 20
	d, path := testkit.DB(t, zap.NewNop(), db.Options{})
	write := func(bytes int) {
		testkit.Call(db.Write(d, func(tx *db.Tx) (int, error) { return tx.Exec(bulk, bytes/2) })).OK(t)
	}
	size := func() int64 { return testkit.Call(os.Stat(path + "-wal")).OK(t).Size() }
	testkit.Call(db.Read(d, func(q db.Querier) (int, error) {
		rows, err := db.Value[int](q, "SELECT count(*) FROM agents")
		for range 5 {
			write(limit / 4)
		}
		return rows, err
	})).OK(t)
	testkit.Equal(t, "grew past the limit", size() > limit, true)
	// The first commit makes the checkpoint, and the second starts the log over.
	write(2)
	write(2)
	testkit.Equal(t, "shrank", size() <= limit, true)
}
