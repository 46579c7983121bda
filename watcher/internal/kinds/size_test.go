package kinds_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/claude"
	"rouse/watcher/internal/kinds/codex"
	"rouse/watcher/internal/signals"
)

func TestATranscriptCostsInProportionWhateverItsShape(t *testing.T) {
	const size, mostAllocated = 5 << 20, 20
	for kind, prompt := range map[kinds.Kind]string{
		claude.Kind{}: `{"type":"user","message":{"content":[{"type":"text","text":"%s"}]}}` + "\n",
		&codex.Kind{}: `{"type":"response_item","payload":{"type":"message","content":[{"text":"%s"}],` +
			`"internal_chat_message_metadata_passthrough":{"content_item_kinds":["user.text"]}}}` + "\n",
	} {
		line := func(unit string, n int) string { return fmt.Sprintf(prompt, strings.Repeat(unit, n)) }
		for _, c := range []struct {
			name, whole, torn string
			prompts           int
		}{
			{"short lines", strings.Repeat(line("x", 1<<10), size>>10), "", size >> 10},
			{"one line", line("x", size), "", 1},
			{"invalid UTF-8", line("ab\xff\xc3", size/4), "", 1},
			{"a torn last line", line("x", 1), line("x", size)[:size], 1},
			{"a torn line that others follow", line("x", size)[:size] + "\n" + line("x", 1), "", 1},
		} {
			path := filepath.Join(t.TempDir(), "transcript")
			if err := os.WriteFile(path, []byte(c.whole+c.torn), 0o600); err != nil {
				t.Fatal(err)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			prompts, began := 0, time.Now()
			offset, err := signals.Lines(path, 0, func(text []byte) bool {
				for _, e := range kind.Transcript(text) {
					if e.Kind == kinds.Prompted && utf8.ValidString(e.Text) {
						prompts++
					}
				}
				return true
			})
			runtime.ReadMemStats(&after)
			times := (after.TotalAlloc - before.TotalAlloc) / size
			t.Logf("%T, %s: %s, and %d times its size allocated", kind, c.name, time.Since(began).Round(time.Millisecond), times)
			if err != nil || prompts != c.prompts || offset != int64(len(c.whole)) || times > mostAllocated {
				t.Errorf("%T, %s: %d prompts up to offset %d, %v", kind, c.name, prompts, offset, err)
			}
			_ = os.Remove(path)
		}
	}
}
