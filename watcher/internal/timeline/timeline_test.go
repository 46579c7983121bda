package timeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/home"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, h home.Home, p home.Program, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(h.LogFile(p)), 0o700))
	file, err := os.OpenFile(h.LogFile(p), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, errors.Join(err, file.Close()))
}

// line is a record whose message is its time.
func line(second int64, agent string) string {
	return fmt.Sprintf(`{"time":%q,"msg":"%d","agent":%q}`+"\n", time.Unix(second, 0).Format(time.RFC3339), second, agent)
}

func rotate(t *testing.T, h home.Home, n int64) {
	t.Helper()
	must(t, os.Rename(h.LogFile(home.Watcher), h.Path("log", fmt.Sprintf("watcher-%09d.log", n))))
}

func messages(t *testing.T, r *Reader) (all []string) {
	t.Helper()
	entries, err := r.Past()
	must(t, err)
	for _, entry := range entries {
		all = append(all, entry.Message)
	}
	return all
}

func TestThePastIsOneSequenceAcrossProgramsAndRotations(t *testing.T) {
	h := home.At(t.TempDir())
	write(t, h, home.Watcher, line(1, "a")+line(3, "ab")+"{\"cut\n")
	rotate(t, h, 1)
	write(t, h, home.Watcher, line(4, "a"))
	rotate(t, h, 2)
	write(t, h, home.Watcher, line(6, "a")+`{"half`)
	write(t, h, home.Daemon, line(2, "a")+`{"time":"1970-01-01T00:00:05Z","msg":"5"}`+"\n")
	for query, want := range map[Query]string{
		{}: "[1 2 3 4 5 6]", {Agent: "a"}: "[1 2 4 5 6]", {Agent: "ab"}: "[3 5]", {Last: 4}: "[3 4 5 6]", {Since: time.Unix(4, 0)}: "[4 5 6]",
	} {
		if got := fmt.Sprint(messages(t, NewReader(h, query))); got != want {
			t.Errorf("%+v: got %s, want %s", query, got, want)
		}
	}
}

func TestTheLoggersRecordsAreRead(t *testing.T) {
	h := home.At(t.TempDir())
	t.Setenv(home.DetachedVariable, "1")
	h.Logger(home.Watcher).Warn("mine", zap.String("agent", "a"))
	h.Logger(home.Daemon).Info("another's", zap.String("agent", "b"))
	if got := messages(t, NewReader(h, Query{Agent: "a", Since: time.Now().Add(-time.Minute)})); !slices.Equal(got, []string{"mine"}) {
		t.Errorf("got %q", got)
	}
}

func TestFollowingMissesAndRepeatsNothingAcrossRotations(t *testing.T) {
	h := home.At(t.TempDir())
	reader := NewReader(h, Query{Last: 1})
	if past := messages(t, reader); len(past) > 0 {
		t.Fatalf("an empty home has the past %q", past)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	const records = 600
	seen, done := make(chan string, 10*records), make(chan error, 1)
	go func() { done <- reader.Follow(ctx, func(e Entry) { seen <- e.Message }) }()
	expect := func(n int64) {
		select {
		case got := <-seen:
			if got != strconv.FormatInt(n, 10) {
				t.Fatalf("got record %s, want %d", got, n)
			}
		case err := <-done:
			t.Fatalf("record %d never came: %v", n, err)
		}
	}
	write(t, h, home.Watcher, line(0, "a"))
	expect(0)
	for n := int64(1); n < records; n++ {
		if n%3 == 0 {
			rotate(t, h, n)
		}
		write(t, h, home.Watcher, line(n, "a"))
	}
	for n := int64(1); n < records; n++ {
		expect(n)
	}
	cancel()
	must(t, <-done)
}

func TestNeitherACutLineNorAnOddFieldHidesARecord(t *testing.T) {
	h := home.At(t.TempDir())
	t.Setenv(home.DetachedVariable, "1")
	write(t, h, home.Watcher, line(1, "a")+line(2, "a")[:20])
	log := h.Logger(home.Watcher)
	log.Info("after the cut")
	log.Info("odd", zap.String("event", "raised"))
	if got := messages(t, NewReader(h, Query{})); !slices.Equal(got, []string{"1", "after the cut", "odd"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzNoDamageHidesTheRecordsAroundIt(f *testing.F) {
	f.Add(line(2, "a")[:30])
	f.Add(`{"time":"}` + "\n\x00}")
	f.Fuzz(func(t *testing.T, damage string) {
		h := home.At(t.TempDir())
		write(t, h, home.Daemon, line(1, "a")+damage+"\n"+line(3, "a"))
		if got := messages(t, NewReader(h, Query{Agent: "a"})); len(got) < 2 || got[0] != "1" || got[len(got)-1] != "3" {
			t.Errorf("got %q", got)
		}
	})
}
