// Package testkit holds what the daemon's tests share.
package testkit

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/slow"
)

// Patience is how long a test waits for anything.
const Patience = 30 * time.Second

// T is what these helpers need of a test or a property.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Check ends the test on an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Result is what a call returned.
type Result[V any] struct {
	value V
	err   error
}

// Call captures a call's result, so that one expression can check it.
func Call[V any](value V, err error) Result[V] { return Result[V]{value, err} }

// OK returns the value of a call that must succeed.
func (r Result[V]) OK(t T) V {
	t.Helper()
	Check(t, r.err)
	return r.value
}

// Fails requires an error of this kind that says these words.
func (r Result[V]) Fails(t T, kind api.ErrorKind, words string) {
	t.Helper()
	if api.KindOf(r.err) != kind || !strings.Contains(r.err.Error(), words) {
		t.Fatalf("got the %q error %v; want a %q error with %q", api.KindOf(r.err), r.err, kind, words)
	}
}

// Equal ends the test unless got is want.
func Equal[V any](t T, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// Until polls for what another process does without announcing it.
func Until(t T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); <-time.After(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// DB opens an empty database that lasts as long as the test.
func DB(t *testing.T, log *zap.Logger, options db.Options) (database *db.DB, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "odd ?#%20 name.db")
	database = Call(db.Open(path, slow.New(log), options)).OK(t)
	t.Cleanup(func() { Check(t, database.Close()) })
	return database, path
}
