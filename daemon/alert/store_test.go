package alert_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"rouse/daemon/alert"
	"rouse/daemon/home"
)

var loop = alert.Alert{Agent: "a", Key: alert.CrashLoop, Reason: "it keeps exiting"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func raise(t *testing.T, s alert.Store, a alert.Alert, wantFresh bool) {
	t.Helper()
	if fresh, err := s.Raise(a); err != nil || fresh != wantFresh {
		t.Fatalf("raising %s for %q: fresh=%v, %v", a.Key, a.Agent, fresh, err)
	}
}

func listed(t *testing.T, list func() ([]alert.Alert, error), want int) []alert.Alert {
	t.Helper()
	alerts, err := list()
	if err != nil || len(alerts) != want {
		t.Fatalf("want %d alerts, got %+v, %v", want, alerts, err)
	}
	return alerts
}

func TestAnAlertFiresOncePerEpisode(t *testing.T) {
	h := home.At(t.TempDir())
	s := alert.Open(h)
	check(t, s.Resolve("a", alert.CrashLoop))
	raise(t, s, loop, true)
	raise(t, alert.Open(h), loop, false)
	raise(t, s, alert.Alert{Agent: "b", Key: alert.CrashLoop}, true)
	raise(t, s, alert.Alert{Key: alert.CrashLoop}, true)
	check(t, s.Resolve("a", alert.CrashLoop))
	listed(t, s.Active, 2)
	raise(t, s, loop, true)
	all := listed(t, s.List, 4)
	if first, last := all[0], all[3]; first.Open() || !last.Open() || first.ID == last.ID || first.Reason != loop.Reason {
		t.Fatalf("got %+v", all)
	}
}

func TestAnEventIsRecordedOnceEvenAfterArchiving(t *testing.T) {
	s, failed := alert.Open(home.At(t.TempDir())), alert.Alert{Agent: "a", Key: alert.MessageFailed}
	check(t, s.Record(failed, "../m1"))
	check(t, s.Record(failed, "../m1"))
	check(t, s.Archive(listed(t, s.Unarchived, 1)[0]))
	check(t, s.Record(failed, "../m1"))
	listed(t, s.Unarchived, 0)
	check(t, s.Record(failed, "m2"))
	listed(t, s.List, 2)
	listed(t, s.Active, 0)
}

func TestRacingProcessesRaiseOneAlert(t *testing.T) {
	const variable, keys = "ROUSE_TEST_RACE_IN", 20
	if dir := os.Getenv(variable); dir != "" {
		for i := range keys {
			fresh, err := alert.Open(home.At(dir)).Raise(alert.Alert{Key: alert.Key(fmt.Sprint("k", i))})
			check(t, err)
			fmt.Printf("fresh=%v\n", fresh)
		}
		return
	}
	dir, outputs := t.TempDir(), make(chan string)
	for range 4 {
		go func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), variable+"="+dir)
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Errorf("%v: %s", err, out)
			}
			outputs <- string(out)
		}()
	}
	if fresh := strings.Count(<-outputs+<-outputs+<-outputs+<-outputs, "fresh=true"); fresh != keys {
		t.Fatalf("%d raises were fresh", fresh)
	}
	listed(t, alert.Open(home.At(dir)).List, keys)
}

func TestAnOutcomeFindsItsOwnEpisode(t *testing.T) {
	s := alert.Open(home.At(t.TempDir()))
	raise(t, s, loop, true)
	first := listed(t, s.Active, 1)[0]
	if s.Archive(first) == nil {
		t.Fatal("an open alert was archived")
	}
	check(t, s.Resolve(loop.Agent, loop.Key))
	raise(t, s, loop, true)
	_, err := s.Tell(first, alert.GitHub, alert.Telling{Ref: "a/b#1"})
	check(t, err)
	if all := listed(t, s.List, 2); all[0].Open() || all[0].Told[alert.GitHub].Ref != "a/b#1" || all[1].Told != nil {
		t.Fatalf("got %+v", all)
	}
}

func TestAResolveCutShortByACrashStillCounts(t *testing.T) {
	s := alert.Open(home.At(t.TempDir()))
	raise(t, s, loop, true)
	check(t, s.Resolve(loop.Agent, loop.Key))
	check(t, os.Rename(s.Path("ended", string(listed(t, s.List, 1)[0].ID)+".json"), s.Path("open", "crash-loop.a.json")))
	listed(t, s.Active, 0)
	raise(t, s, loop, true)
	listed(t, s.List, 2)
}

func TestADamagedRecordHidesNoOtherAndSilencesNothing(t *testing.T) {
	s := alert.Open(home.At(t.TempDir()))
	raise(t, s, alert.Alert{Key: alert.UsageLimit}, true)
	check(t, os.WriteFile(s.Path("history", "old.json"), []byte("{"), 0o600))
	listed(t, s.Active, 1) // The history is not even read.
	check(t, os.WriteFile(s.Path("open", "crash-loop.a.json"), nil, 0o600))
	if alerts, err := s.Active(); len(alerts) != 1 || err == nil || !strings.Contains(err.Error(), "crash-loop.a.json") {
		t.Fatalf("got %+v, %v", alerts, err)
	}
	raise(t, s, loop, true)
	listed(t, s.Active, 2)
}

func TestUnsafeNamesAreRefusedAndLongTextIsCut(t *testing.T) {
	s := alert.Open(home.At(t.TempDir()))
	for _, a := range []alert.Alert{{}, {Key: "a/../b"}, {Key: alert.Test, Agent: "../a"}} {
		if _, err := s.Raise(a); err == nil || s.Record(a, "x") == nil {
			t.Errorf("%+v was stored", a)
		}
	}
	raise(t, s, alert.Alert{Key: alert.Test, Reason: "\x00" + strings.Repeat("é", alert.MaxReason), Detail: strings.Repeat("x", 1<<20)}, true)
	a := listed(t, s.List, 1)[0]
	if len(a.Reason) > alert.MaxReason || !strings.HasPrefix(a.Reason, "é") || strings.ContainsRune(a.Reason, utf8.RuneError) || len(a.Detail) != alert.MaxDetail {
		t.Fatalf("got %q and %d bytes of detail", a.Reason, len(a.Detail))
	}
}

func TestWatchReportsNewsButNotOutcomes(t *testing.T) {
	s := alert.Open(home.At(t.TempDir()))
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	// Each report says how many alerts are open, and holds Watch until it is taken.
	reports, done := make(chan int), make(chan error, 1)
	go func() {
		done <- s.Watch(ctx, func() {
			active, _ := s.Active()
			select {
			case reports <- len(active):
			case <-ctx.Done():
			}
		})
	}()
	expect := func(open int) {
		t.Helper()
		select {
		case got := <-reports:
			if got != open {
				t.Fatalf("reported with %d open, want %d", got, open)
			}
		case err := <-done:
			t.Fatalf("no report: %v", err)
		}
	}
	expect(0)
	raise(t, s, loop, true)
	expect(1)
	for range 5 {
		_, err := s.Tell(listed(t, s.Active, 1)[0], alert.Bell, alert.Telling{})
		check(t, err)
	}
	check(t, s.Resolve(loop.Agent, loop.Key))
	expect(0)
	check(t, os.Remove(s.Path("open")))
	expect(0)
	raise(t, s, loop, true)
	expect(1)
	stop()
	check(t, <-done)
}

func TestTheManualExplainsEveryKey(t *testing.T) {
	source, err := os.ReadFile("alert.go")
	check(t, err)
	page, err := os.ReadFile("../../docs/alerts.md")
	check(t, err)
	keys := regexp.MustCompile(` Key = "(.*)"`).FindAllSubmatch(source, -1)
	if len(keys) == 0 {
		t.Fatal("found no key")
	}
	for _, key := range keys {
		if !strings.Contains(string(page), "| `"+string(key[1])+"` |") {
			t.Errorf("docs/alerts.md lacks %s", key[1])
		}
	}
}

func TestPruneForgetsOnlyOldHistory(t *testing.T) {
	s := alert.Open(home.At(t.TempDir()))
	raise(t, s, loop, true)
	check(t, s.Record(loop, "still to be told"))
	check(t, s.Keep(alert.NewTest("over")))
	for want, offset := range []time.Duration{-time.Hour, time.Hour} {
		if forgotten, err := s.Prune(time.Now().Add(offset)); err != nil || forgotten != want {
			t.Fatalf("forgot %d, %v", forgotten, err)
		}
		listed(t, s.List, 3-want)
	}
}
