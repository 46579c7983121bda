package notify

import (
	"math/rand/v2"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/config"
)

var (
	pushPolicy = policy{name: alert.Ntfy, limits: config.Default().Alerts, resolves: true, ordered: true}
	noon       = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

func failing(key alert.Key, last, retry time.Time) alert.Alert {
	return alert.Alert{Key: key, Told: map[alert.Channel]alert.Telling{
		alert.Ntfy: {Raised: alert.Notice{Outcome: alert.Retrying, Attempts: 5, LastAt: last, RetryAt: retry}},
	}}
}

func TestBackOffDoublesUpToItsLimit(t *testing.T) {
	for failures, want := range map[int]float64{1: 5, 2: 10, 8: 640, 9: 900, 1 << 30: 900} {
		if got := pushPolicy.backoff(failures); got.Seconds() != want {
			t.Errorf("after %d failures: %v", failures, got)
		}
	}
}

func TestANoticeThatKeepsFailingDelaysOthersOnlyBriefly(t *testing.T) {
	alerts := []alert.Alert{failing(alert.CrashLoop, noon, noon.Add(time.Hour)), {Key: alert.UsageLimit}}
	due, next := pushPolicy.plan(alerts, noon)
	if len(due) != 0 || next.Sub(noon) != 5*time.Second {
		t.Fatalf("got %+v, %v", due, next)
	}
	for _, now := range []time.Time{next, noon.Add(time.Hour)} {
		if due, _ = pushPolicy.plan(alerts, now); len(due) == 0 || due[0].alert.Key != alert.UsageLimit {
			t.Fatalf("at %v: got %+v", now, due)
		}
	}
}

func TestAClockSetBackStrandsNoNotice(t *testing.T) {
	if due, _ := pushPolicy.plan([]alert.Alert{failing(alert.CrashLoop, noon, noon.Add(time.Minute))}, noon.AddDate(-1, 0, 0)); len(due) != 1 {
		t.Fatalf("got %+v", due)
	}
}

// Were it otherwise, a late "resolved" could hide an episode that is still open.
func TestEpisodesArriveInOrderWhateverFails(t *testing.T) {
	for seed := range uint64(300) {
		random, now := rand.New(rand.NewPCG(seed, 0)), noon
		alerts := make([]alert.Alert, 1+random.IntN(5))
		for i := range alerts {
			alerts[i] = alert.Alert{ID: alert.ID(rune(i)), Key: alert.CrashLoop, ResolvedAt: noon, Told: map[alert.Channel]alert.Telling{}}
		}
		alerts[len(alerts)-1].ResolvedAt = time.Time{}
		arrived := 0
		for due, next := pushPolicy.plan(alerts, now); len(due) > 0 || !next.IsZero(); due, next = pushPolicy.plan(alerts, now) {
			if len(due) == 0 {
				now = next
				continue
			}
			j := due[0]
			n := j.notice()
			n.Attempts++
			n.Outcome, n.LastAt, n.RetryAt = alert.Retrying, now, now.Add(pushPolicy.backoff(n.Attempts))
			if random.IntN(2) == 0 {
				if j.alert.ID != alerts[arrived/2].ID || j.event != []event{raised, resolved}[arrived%2] {
					t.Fatalf("seed %d: notice %d is %s of %q", seed, arrived, j.event, j.alert.ID)
				}
				n.Outcome = alert.Sent
				arrived++
			}
			j.alert.Told[alert.Ntfy] = j.told
		}
		if arrived != 2*len(alerts)-1 {
			t.Fatalf("seed %d: %d notices for %d episodes", seed, arrived, len(alerts))
		}
	}
}
