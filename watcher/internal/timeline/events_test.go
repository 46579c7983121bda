package timeline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"rouse/daemon/home"
)

func eventLine(at time.Time, id string) string {
	return fmt.Sprintf(`{"time":%q,"msg":"m","event":{"event":"task.started","id":%q}}`+"\n", at.Format(time.RFC3339Nano), id)
}

func TestResumingFromACursorMissesAndRepeatsNothing(t *testing.T) {
	for seed := range uint64(10) {
		random, h, start := rand.New(rand.NewPCG(seed, 0)), home.At(t.TempDir()), time.Now().Add(-time.Hour)
		want, got := map[byte][]string{}, map[byte][]string{}
		cursor := CursorAt(time.Time{})
		// resume handles at most so many events, as a script that is then killed.
		resume := func(most int) {
			must(t, NewEvents(h, cursor).Past(func(e Event) {
				if most--; most >= 0 {
					text, _ := e.Cursor.MarshalText()
					must(t, cursor.UnmarshalText(text))
					got[e.ID[0]] = append(got[e.ID[0]], e.ID)
				}
			}))
		}
		for n := range 60 {
			program := []home.Program{home.Daemon, home.Watcher}[random.IntN(2)]
			// The times are in no order, as with late writers and a clock that steps.
			id, at := fmt.Sprint(program, n), start.Add(time.Duration(random.Int64N(int64(time.Minute))))
			write(t, h, program, line(1, "noise")+eventLine(at, id))
			want[id[0]] = append(want[id[0]], id)
			if program == home.Watcher && random.IntN(6) == 0 {
				rotate(t, h, int64(n))
			}
			resume(random.IntN(3))
		}
		resume(60)
		for log, ids := range want {
			if !slices.Equal(got[log], ids) {
				t.Fatalf("seed %d:\n got %v\nwant %v", seed, got[log], ids)
			}
		}
	}
}

func TestACursorThatRotationHasOutrunIsKnown(t *testing.T) {
	h := home.At(t.TempDir())
	for n := range int64(home.KeptLogs) {
		if NewEvents(h, CursorAt(time.Unix(5, 0))).Outrun() {
			t.Fatalf("outrun with %d parts, none of them dropped", n)
		}
		write(t, h, home.Watcher, line(10+n, "a"))
		rotate(t, h, n)
	}
	if !NewEvents(h, CursorAt(time.Unix(5, 0))).Outrun() || NewEvents(h, CursorAt(time.Unix(11, 0))).Outrun() {
		t.Error("only a cursor before the oldest record is outrun")
	}
}

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{"@1-2", "@", "@-1-2", "@9223372036854775807-0", "@1-2-3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var cursor, again Cursor
		if cursor.UnmarshalText([]byte(text)) == nil {
			written, _ := cursor.MarshalText()
			if err := again.UnmarshalText(written); err != nil || again != cursor {
				t.Errorf("%q became %s: %v", text, written, err)
			}
		}
	})
}
