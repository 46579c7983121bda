package signals

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newSet returns the files of an agent "a", and their home.
func newSet(t *testing.T) (Set, home.Home) {
	t.Helper()
	h := home.At(t.TempDir())
	s := Of(h, "a")
	must(t, s.Create())
	return s, h
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func TestTouchAndEchoCount(t *testing.T) {
	s, h := newSet(t)
	shell(t, h.Dir, `echo 100.25 >a-last-paste.ts; printf '\357\273\277s1\r\n' >a-session-id; echo ' 3' >a-idle-override-count
		touch -d @100.000000001 a-heartbeat; touch -d @102 a-paste-received; touch -d @103 transcript; touch -d @104 results
		touch -d @105 a-unresponsive-since; touch -d @106 a-resubmit-attempted; touch -d @107 a-fresh-spawn.last
		echo '{"ts": 108, "category": "Auth", "recovery": "operator"}' >turn-failure/a.json`)
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	want := liveness.Files{
		Anchor: time.Unix(100, 25e7), Overrides: 3, Unresponsive: at(105), Resubmitted: at(106), FreshSpawn: at(107),
		Signals: liveness.Signals{Heartbeat: time.Unix(100, 1), PasteReceived: at(102), Transcript: at(103), ToolResults: at(104)},
		Failure: liveness.Marker{At: at(108), Category: kinds.Auth},
	}
	if got := s.Read(kinds.Places{Transcript: h.Path("transcript"), ToolResults: h.Path("results")}); got != want || s.Session() != "s1" {
		t.Errorf("got %+v and %q\nwant %+v", got, s.Session(), want)
	}
	for _, ts := range []string{``, `"ts": "108",`, `"ts": "2027-01-01T00:00:00Z",`, `"ts": null,`} {
		shell(t, h.Dir, `echo '{`+ts+`"category": "auth"}' >turn-failure/a.json; touch -d @108 turn-failure/a.json`)
		if got := s.Read(kinds.Places{}).Failure; got != want.Failure {
			t.Errorf("with %s the marker is %+v", ts, got)
		}
	}
}

func TestWhatIsWrittenIsReadBackAndThenRemoved(t *testing.T) {
	s, h := newSet(t)
	none, now := s.Read(kinds.Places{}), time.Unix(1800000000, 123456000)
	all := liveness.Files{
		Anchor: now, Overrides: 2, Unresponsive: now.Add(1), Resubmitted: now.Add(2), FreshSpawn: now.Add(3),
		Failure: liveness.Marker{At: now, RetryAt: now.Add(time.Hour), Category: kinds.UsageLimit, Text: "later"},
	}
	must(t, s.Write(none, all))
	if got := s.Read(kinds.Places{}); got != all {
		t.Errorf("got %+v\nwant %+v", got, all)
	}
	must(t, s.Write(all, none))
	if left, _ := filepath.Glob(h.Path("a-*")); len(left) > 0 || s.Read(kinds.Places{}) != none {
		t.Errorf("left %q, and %+v", left, s.Read(kinds.Places{}))
	}
}

func TestOnlyWholeLinesAreTakenAndEachOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "transcript")
	var offset int64
	for i, step := range [][2]string{{"one\ntw", "one\n"}, {"one\ntwo\n", "two\n"}, {"one\n", ""}, {"one\nnew\n", "new\n"}} {
		must(t, os.WriteFile(path, []byte(step[0]), 0o600))
		var got string
		var err error
		offset, err = Lines(path, offset, func(line []byte) bool { got += string(line); return true })
		if err != nil || got != step[1] {
			t.Errorf("step %d gave %q, %v", i, got, err)
		}
	}
}

func FuzzEpoch(f *testing.F) {
	for _, text := range []string{"0", "1800000000,5", "1.", "-1", "1e9", "99999999999.9999999999"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := ParseEpoch(text)
		if back, _ := ParseEpoch(FormatEpoch(at)); err != nil && !at.IsZero() || at.After(time.Unix(1, 0)) && !back.Equal(at.Truncate(time.Microsecond)) {
			t.Fatalf("got %v, %v, and then %v", at, err, back)
		}
	})
}
