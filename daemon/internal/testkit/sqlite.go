package testkit

import (
	"database/sql"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"

	"rouse/daemon/internal/db"
)

func connect(t *testing.T, path string) *sql.DB {
	t.Helper()
	other := Call(sql.Open("sqlite3", "file:"+url.PathEscape(path)+"?_txlock=immediate&_busy_timeout=30000")).OK(t)
	t.Cleanup(func() { _ = other.Close() })
	return other
}

// Lock takes a database's write lock, as another program would.
func Lock(t *testing.T, path string) (unlock func()) {
	t.Helper()
	tx := Call(connect(t, path).Begin()).OK(t)
	unlock = func() { _ = tx.Rollback() }
	t.Cleanup(unlock)
	return unlock
}

// readsHistory matches a step of a query plan that goes through a table which
// only a prune makes smaller, or through all that one agent has in it.
var readsHistory = regexp.MustCompile(`^SCAN (messages|m|turns|t|tool_calls|results|r|delegations|envelopes)$|(autoindex_turns|autoindex_tool_calls|by_key)\w* \(agent=\?\)|AUTOMATIC`)

// AnyPlan marks a test's own statement, which PlannedDB then leaves alone.
const AnyPlan = "/* any plan */"

// PlannedDB is DB, and fails the test if a statement that it ran has a plan that
// reads history. SQLite keeps no statistics here, so size changes no plan.
func PlannedDB(t *testing.T, options db.Options) *db.DB {
	t.Helper()
	var heard sync.Map
	options.Hear = func(statement string) { heard.Store(statement, nil) }
	database, path := DB(t, zap.NewNop(), options)
	heard.Clear()
	other := connect(t, path)
	t.Cleanup(func() {
		for key := range heard.Range {
			statement, _ := key.(string)
			if strings.Contains(statement, AnyPlan) {
				continue
			}
			steps := Call(db.All(other, func(step *string) []any { return []any{new(int), new(int), new(int), step} },
				"EXPLAIN QUERY PLAN "+statement, make([]any, strings.Count(statement, "?"))...)).OK(t)
			for _, step := range steps {
				if readsHistory.MatchString(step) {
					t.Errorf("%s, in:\n%s", step, statement)
				}
			}
		}
	})
	return database
}
