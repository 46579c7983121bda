package db_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/slow"
	"rouse/daemon/internal/testkit"
)

var errRefused = errors.New("refused")

func add(tx *db.Tx, name string) error {
	_, err := tx.Exec("INSERT INTO agents (name) VALUES (?)", name)
	return err
}

func names(t *testing.T, d *db.DB) []string {
	t.Helper()
	return testkit.Call(db.Read(d, func(q db.Querier) ([]string, error) {
		return db.All(q, db.Single[string], "SELECT name FROM agents ORDER BY name")
	})).OK(t)
}

func TestWritesAreDurable(t *testing.T) {
	d, _ := testkit.DB(t, zap.NewNop(), db.Options{})
	testkit.Equal(t, "settings", testkit.Call(db.Write(d, func(tx *db.Tx) (string, error) {
		return db.Value[string](tx, "SELECT journal_mode || ' ' || synchronous || ' ' || timeout FROM pragma_journal_mode, pragma_synchronous, pragma_busy_timeout")
	})).OK(t), "wal 2 5000")
}

func TestJobsShareACommitAndAFailedOneSpoilsNoOther(t *testing.T) {
	var commits, effects atomic.Int64
	d, _ := testkit.DB(t, zap.NewNop(), db.Options{AroundCommit: func(commit func() error) error {
		commits.Add(1)
		return commit()
	}})
	commits.Store(0)
	var jobs sync.WaitGroup
	testkit.Check(t, d.WithWriteLock(func(*db.Tx) error {
		for name, want := range map[string]error{"a": nil, "b": errRefused, "c": nil} {
			jobs.Go(func() {
				got := d.WithWriteLock(func(tx *db.Tx) error {
					tx.AfterCommit(func() { effects.Add(1) })
					return errors.Join(add(tx, name), want)
				})
				if !errors.Is(got, want) {
					t.Errorf("job %s gave %v", name, got)
				}
			})
		}
		testkit.Until(t, "three jobs to queue", func() bool { return d.Queued() == 3 })
		testkit.Equal(t, "a read during the write", names(t, d), []string{})
		return nil
	}))
	jobs.Wait()
	testkit.Equal(t, "stored", names(t, d), []string{"a", "c"})
	testkit.Equal(t, "commits and effects", []int64{commits.Load(), effects.Load()}, []int64{1, 2})
}

func TestNestedWriteIsTakenBackAlone(t *testing.T) {
	d, _ := testkit.DB(t, zap.NewNop(), db.Options{})
	testkit.Check(t, d.WithWriteLock(func(tx *db.Tx) error {
		outer := add(tx, "outer")
		_ = tx.WithWriteLock(func(tx *db.Tx) error { return errors.Join(add(tx, "inner"), errRefused) })
		return outer
	}))
	testkit.Equal(t, "stored", names(t, d), []string{"outer"})
}

func TestFailedCommitRunsNoEffect(t *testing.T) {
	var failing atomic.Bool
	d, _ := testkit.DB(t, zap.NewNop(), db.Options{AroundCommit: func(commit func() error) error {
		if failing.Swap(false) {
			return errRefused
		}
		return commit()
	}})
	failing.Store(true)
	testkit.Equal(t, "error", d.WithWriteLock(func(tx *db.Tx) error {
		tx.AfterCommit(func() { t.Error("the effect ran") })
		return add(tx, "lost")
	}), errRefused)
	testkit.Check(t, d.WithWriteLock(func(tx *db.Tx) error { return add(tx, "next") }))
	testkit.Equal(t, "stored", names(t, d), []string{"next"})
}

func TestExhaustedWaitAndFailedHoldAreRecorded(t *testing.T) {
	const timeout = 300 * time.Millisecond
	core, logs := observer.New(zap.InfoLevel)
	d, path := testkit.DB(t, zap.New(core), db.Options{BusyTimeout: timeout})
	unlock := testkit.Lock(t, path)
	logs.TakeAll()
	testkit.Call(db.Write(d, func(*db.Tx) (int, error) { return 0, nil })).Fails(t, api.Unavailable, "holds a lock")
	unlock()
	_ = d.WithWriteLock(func(*db.Tx) error { <-time.After(timeout); return errRefused })

	said := logs.All()
	if len(said) != 2 || !strings.Contains(said[0].Message, "database write lock wait took") ||
		!strings.Contains(said[1].Message, "database write lock hold took") || !strings.Contains(said[0].Message, " in db_test."+t.Name()+" < ") {
		t.Fatalf("got %v", said)
	}
}

func TestIDsRiseWhenTheClockStepsBack(t *testing.T) {
	now := time.Now()
	first := db.ID(0).Next(now)
	second := first.Next(now.Add(-time.Hour))
	testkit.Equal(t, "sorts later", second.String() > first.String(), true)
	testkit.Equal(t, "typed in capitals", db.ParseID(strings.ToUpper(second.String())), second)
	for _, text := range []string{"", "-1", "t-1", "a.1", strings.Repeat("z", 13)} {
		testkit.Equal(t, text, db.ParseID(text), 0)
	}
}

func TestSlowMigrationIsRecorded(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	testkit.DB(t, zap.New(core), db.Options{AroundCommit: func(commit func() error) error { <-time.After(250 * time.Millisecond); return commit() }})
	testkit.Equal(t, "records", logs.FilterMessageSnippet("database migration took").Len(), 1)
}

func TestSlowOpenIsRecorded(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	path := filepath.Join(t.TempDir(), "rouse.db")
	other := testkit.Call(sql.Open("sqlite3", "file:"+path+"?_txlock=exclusive")).OK(t)
	defer func() { _ = other.Close() }()
	tx := testkit.Call(other.Begin()).OK(t)
	time.AfterFunc(time.Second, func() { _ = tx.Rollback() })
	database := testkit.Call(db.Open(path, slow.New(zap.New(core)), db.Options{})).OK(t)
	defer func() { _ = database.Close() }()
	testkit.Equal(t, "records", logs.FilterMessageSnippet("database open took").Len(), 1)
}
