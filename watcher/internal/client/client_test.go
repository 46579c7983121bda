package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

func TestAWriteOutwaitsARestartButNotARefusalThatLasts(t *testing.T) {
	type answer struct {
		after time.Duration
		err   error
	}
	gone, locked := &api.Error{Kind: api.Unavailable, Message: "gone", Unanswered: true}, api.Errorf(api.Unavailable, "locked")
	for name, c := range map[string]struct {
		// The last answer is given for ever.
		answers      []answer
		result, note string
	}{
		"it is down":                      {[]answer{{0, gone}}, "gone: start it with `rouse up`", "gone; waiting for it"},
		"it is slow to refuse":            {[]answer{{6 * time.Second, locked}}, "locked", "locked; waiting for it"},
		"it dies twice, holding the wait": {[]answer{{time.Hour, gone}, {0, gone}, {time.Hour, gone}, {0, nil}}, "<nil>", ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var notes strings.Builder
				to := New(home.At(t.TempDir()), func(format string, args ...any) { fmt.Fprintf(&notes, format, args...) })
				ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
				defer cancel()
				asked := 0
				_, err := Write(ctx, to, func() (api.None, error) {
					next := c.answers[min(asked, len(c.answers)-1)]
					asked++
					<-time.After(next.after)
					return api.None{}, next.err
				})
				if fmt.Sprint(err) != c.result || notes.String() != c.note {
					t.Errorf("got %v, after the note %q", err, notes.String())
				}
			})
		})
	}
}

func TestATimeoutNamesTheKeyThatMakesARepeatSafe(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := Submit(ctx, Client{}, "message", "k1", func() (api.None, error) { return api.None{}, ctx.Err() })
	if !errors.Is(err, context.DeadlineExceeded) || !strings.HasPrefix(err.Error(), "timed out") || !strings.Contains(err.Error(), "--key k1") {
		t.Errorf("got %v", err)
	}
}
