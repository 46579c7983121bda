package checkup

import (
	"errors"
	"os"
	"testing"

	"rouse/daemon/home"
	"rouse/watcher/internal/client"
)

func TestALargeDatabaseIsCheckedOnlyOnRequest(t *testing.T) {
	h := home.At(t.TempDir())
	if err := errors.Join(os.WriteFile(h.Database(), nil, 0o600), os.Truncate(h.Database(), quickDatabase+1)); err != nil {
		t.Fatal(err)
	}
	for _, full := range []bool{false, true} {
		// No daemon is there, so an error shows that one was asked.
		if d := databaseFacts(t.Context(), client.New(h, t.Logf), true, full); d.Skipped == full || (d.Err != nil) != full {
			t.Errorf("with full=%v: %+v", full, d)
		}
	}
}
