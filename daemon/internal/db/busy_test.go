package db

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/mattn/go-sqlite3"
)

func TestBusyIsRetriedOnlyIfItCameEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for took, want := range map[time.Duration]int{time.Millisecond: 5, defaultBusyTimeout: 1} {
			tries := 0
			err := retryBusy(defaultBusyTimeout, func() error {
				tries++
				<-time.After(took)
				return sqlite3.Error{Code: sqlite3.ErrBusy}
			})
			if tries != want || !busy(err) {
				t.Errorf("tries of %s: got %d and %v, want %d", took, tries, err, want)
			}
		}
	})
}
