package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/config"
)

func (r *rig) countBells() *atomic.Int32 {
	rings := new(atomic.Int32)
	r.bell = func(context.Context, alert.Alert) error {
		rings.Add(1)
		return nil
	}
	return rings
}

func TestAnEpisodeIsToldOnceAtEachEndAndThenArchived(t *testing.T) {
	r := newRig(t)
	got, rings := r.webhook(), r.countBells()
	stop := r.run()
	r.raise(loop)
	r.awaitSent()
	r.awaitSent()
	stop()
	stop = r.run()
	r.resolve(loop)
	r.awaitSent()
	stop()
	for _, e := range []event{raised, resolved} {
		if m := receive(r, got); m != (message{r.alerts()[0].ID, e, loop.Agent, loop.Key, loop.Reason}) {
			t.Errorf("want %s, got %+v", e, m)
		}
	}
	left, err := r.store.Unarchived()
	if len(got) != 0 || rings.Load() != 1 || r.told(alert.Bell).Raised.Outcome != alert.Sent || len(left) != 0 || err != nil {
		t.Fatalf("%d more messages, %d rings, unarchived %+v, %v", len(got), rings.Load(), left, err)
	}
}

func TestABellOnlyAlertStaysOnTheMachine(t *testing.T) {
	r := newRig(t)
	got, rings := r.webhook(), r.countBells()
	r.raise(alert.Alert{Key: alert.AuthHold, BellOnly: true})
	r.check(r.flush())
	if len(got) != 0 || rings.Load() != 1 {
		t.Fatalf("%d messages, %d rings", len(got), rings.Load())
	}
}

func TestAFailingChannelIsRetriedUntilItWorks(t *testing.T) {
	r := newRig(t)
	got := r.webhook(status(500), hangUp, status(401))
	r.raise(loop)
	stop := r.run()
	r.awaitSent()
	stop()
	if n := r.told(alert.Webhook).Raised; n.Outcome != alert.Sent || n.Attempts != 4 || n.Error != "" || len(got) != 1 {
		t.Fatalf("got %+v and %d messages", n, len(got))
	}
}

func TestAHungChannelHoldsUpNothingElse(t *testing.T) {
	r := newRig(t)
	r.cfg.Alerts.Timeout = time.Hour
	hung := make(chan struct{})
	r.webhook(func(w http.ResponseWriter, req *http.Request) {
		close(hung)
		hang(w, req)
	})
	r.cfg.Alerts.Command = "true"
	r.run()
	r.raise(loop)
	receive(r, hung)
	r.awaitSent()
	r.resolve(loop)
	r.awaitSent()
	if n := r.told(alert.Webhook).Raised; n.Outcome != alert.Sending {
		t.Fatalf("got %+v", n)
	}
}

func TestFailuresAreNamedWithoutSecrets(t *testing.T) {
	for want, answer := range map[string]http.HandlerFunc{
		"no answer within 200ms":         hang,
		"without a valid answer":         hangUp,
		"HTTP 401 Unauthorized: check":   status(401),
		"HTTP 302 Found: configure the ": status(302, "Location", "/"+secret),
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			r.cfg.Alerts.Retry, r.cfg.Alerts.RetryMax = time.Hour, time.Hour
			if strings.HasPrefix(want, "no answer") {
				r.cfg.Alerts.Timeout = 200 * time.Millisecond
			}
			r.webhook(answer)
			r.raise(loop)
			if err, n := r.flush(), r.told(alert.Webhook).Raised; err == nil || n.Outcome != alert.Retrying || !strings.Contains(n.Error, want) {
				t.Fatalf("got %v, %+v", err, n)
			}
		})
	}
}

func TestARedirectToAnotherHostIsNotFollowed(t *testing.T) {
	r := newRig(t)
	r.webhook(status(307, "Location", r.serve(func(http.ResponseWriter, *http.Request, []byte) { t.Error("it was followed") })))
	if results, err := r.notifier().Test(t.Context()); err != nil || !strings.Contains(results[0].Error, "HTTP 307") {
		t.Fatalf("got %+v, %v", results, err)
	}
}

func TestBackOffSurvivesARestartButNotARepair(t *testing.T) {
	r := newRig(t)
	r.cfg.Alerts.Retry, r.cfg.Alerts.RetryMax = time.Hour, time.Hour
	got := r.webhook(status(401))
	r.raise(loop)
	if first, second := r.flush(), r.flush(); first == nil || second == nil || len(got) != 0 {
		t.Fatal("it was tried again too soon")
	}
	r.cfg.Saved = time.Now()
	r.check(r.flush())
	receive(r, got)
}

func TestRetryAfterQuietsTheWholeChannel(t *testing.T) {
	for _, header := range [][]string{
		{"Retry-After", "3600"},
		{"Retry-After", "Sat, 01 Jan 2000 01:00:00 GMT", "Date", "Sat, 01 Jan 2000 00:00:00 GMT"},
	} {
		t.Run(header[1], func(t *testing.T) {
			r := newRig(t)
			got := r.webhook(status(503, header...))
			r.raise(loop)
			r.raise(alert.Alert{Key: alert.UsageLimit})
			first := r.flush()
			r.cfg.Saved = time.Now()
			if n := r.told(alert.Webhook).Raised; first == nil || r.flush() == nil || len(got) != 0 || n.RetryAt.Sub(n.LastAt) != time.Hour {
				t.Fatalf("got %d messages, %+v", len(got), n)
			}
		})
	}
}

func TestANewChannelGetsWhatIsOpenAndNoHistory(t *testing.T) {
	r := newRig(t)
	event := func(reason string) {
		r.check(r.store.Record(alert.Alert{Key: alert.MessageFailed, Reason: reason}, reason))
	}
	event("old event")
	r.raise(loop)
	r.resolve(loop)
	r.raise(alert.Alert{Key: alert.UsageLimit, Reason: "still open"})
	got := r.webhook()
	r.cfg.Saved = time.Now()
	event("after the save")
	r.check(r.flush())
	event("before an unrelated edit")
	r.cfg.Saved = time.Now()
	r.check(r.flush())
	var reasons []string
	for len(got) > 0 {
		reasons = append(reasons, (<-got).Reason)
	}
	if got := strings.Join(reasons, "; "); got != "still open; after the save; before an unrelated edit" {
		t.Fatal(got)
	}
}

func TestOnlyAnAlertThatIsLongOverIsGivenUp(t *testing.T) {
	r := newRig(t)
	got, longAgo := r.webhook(), time.Now().Add(-25*time.Hour)
	r.check(r.store.Record(alert.Alert{Key: alert.MessageFailed, RaisedAt: longAgo.Add(-time.Hour)}, "m"))
	r.raise(alert.Alert{Key: alert.UsageLimit, RaisedAt: longAgo})
	r.check(r.flush())
	if m := receive(r, got); m.Key != alert.UsageLimit || len(got) != 0 || r.told(alert.Webhook).Raised.Outcome != alert.GaveUp {
		t.Fatalf("got %+v, %+v", m, r.alerts())
	}
}

func TestFlushesBesideAWatcherSendNothingTwice(t *testing.T) {
	r := newRig(t)
	got := r.webhook()
	const events = 20
	for i := range events {
		r.check(r.store.Record(alert.Alert{Key: alert.MessageFailed}, fmt.Sprint(i)))
	}
	stop := r.run()
	var flushes sync.WaitGroup
	errs := make([]error, 3)
	for i := range errs {
		flushes.Go(func() { errs[i] = r.flush() })
	}
	flushes.Wait()
	stop()
	if err := errors.Join(errs...); err != nil || len(got) != events {
		t.Fatalf("%d messages, %v", len(got), err)
	}
}

func TestATestReportsEachChannelAndLeavesNothingOwed(t *testing.T) {
	r := newRig(t)
	got := r.webhook()
	r.cfg.Alerts.Command = "echo " + secret + "; exit 3"
	results, err := r.notifier().Test(t.Context())
	r.check(err)
	r.check(r.flush())
	if len(results) != 2 || results[0] != (Result{Channel: alert.Webhook, OK: true}) || results[1].OK || !strings.Contains(results[1].Error, "exit status 3") {
		t.Errorf("got %+v", results)
	}
	if len(got) != 2 || r.told(alert.Command).Raised.Outcome != alert.GaveUp {
		t.Errorf("%d messages, %+v", len(got), r.alerts())
	}
}

func TestAFlushWithNoBellLeavesTheRingToTheWatcher(t *testing.T) {
	r := newRig(t)
	got := r.webhook()
	r.check(r.store.Record(alert.Alert{Key: alert.MessageFailed}, "m"))
	r.check(r.flush())
	rings := r.countBells()
	r.check(r.flush())
	if len(got) != 1 || rings.Load() != 1 {
		t.Fatalf("%d messages, %d rings", len(got), rings.Load())
	}
}

func TestARelayedBellReportsTheWatchersOutcome(t *testing.T) {
	for _, want := range []string{"", "no pane"} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			r.bell = func(context.Context, alert.Alert) error {
				if want != "" {
					return errors.New(want)
				}
				return nil
			}
			stop := r.run()
			results, err := New(r.store, r.cfg, r.log, RelayedBell(r.store)).Test(t.Context())
			stop()
			active, _ := r.store.Active()
			if err != nil || results[0] != (Result{Channel: alert.Bell, OK: want == "", Error: want}) || len(active) != 0 {
				t.Fatalf("got %+v, %v; still open: %+v", results, err, active)
			}
		})
	}
}

func TestTheHeartbeatBeatsOnlyWhileHealthy(t *testing.T) {
	r := newRig(t)
	var pings atomic.Int32
	r.cfg.Alerts.Heartbeat = config.Heartbeat{Interval: time.Millisecond, URL: config.SecretURL(r.serve(func(w http.ResponseWriter, req *http.Request, _ []byte) {
		if pings.Add(1) <= 2 {
			hangUp(w, req)
		}
	}) + "/" + secret)}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	health := queue([]bool{true, false, true, false, false, true})
	r.notifier().Heartbeat(ctx, func() bool {
		if len(health) == 0 {
			stop()
			return false
		}
		return <-health
	})
	if pings.Load() != 3 || r.logs.FilterMessageSnippet("failing").Len() != 1 || r.logs.FilterMessageSnippet("works again").Len() != 1 {
		t.Fatalf("%d pings, %v", pings.Load(), r.logs.All())
	}
}
