//go:build capture

package claude

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"rouse/watcher/e2e/rig"
	"rouse/watcher/internal/kinds"
)

// TestRealArrival checks on the real agent what the properties of Paste assume.
func TestRealArrival(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var mixed strings.Builder
	for range 600 {
		mixed.WriteString(hazards[random.IntN(len(hazards))])
	}
	for name, text := range map[string]string{
		"1MiB":        strings.Repeat("one word after another, and so on", 1<<15)[:1<<20],
		"lines":       strings.Repeat("a line\n", 100_000),
		"images":      strings.Repeat("DIR/logo.png\n", 500),
		"allimages":   strings.Repeat("DIR/logo.png\n'DIR/logo.png' DIR/logo.p\\ng\n", 10_000),
		"escaped":     "x\nDIR/logo.p\\ng\nDIR/logo.p\\ng\nDIR/logo.p\\ng\ny",
		"tabs":        strings.Repeat("\tx", 1000),
		"focus":       strings.Repeat("[I", 1000) + "x" + strings.Repeat("[O", 1000) + "x" + strings.Repeat("[O", 1000),
		"joiners":     "👩\u200d💻 می\u200cخواهم ❤\ufe0f",
		"hidden":      strings.Repeat("DIR/logo.p\u200dng\nDIR/logo.png\u200d\nDIR/logo.png\u3164\n", 3) + "z",
		"100KB":       strings.Repeat("a line of ordinary length, such as most messages have a lot of\n", 1600),
		"mostpieces":  strings.Repeat(strings.Repeat("x", maxUnfolded/maxPieces/2-1)+"\n", 2*maxPieces-10),
		"mixedfolded": strings.Repeat(mixed.String(), 30) + "z",
		"mixed":       mixed.String() + "z",
	} {
		t.Run(name, func(t *testing.T) {
			s := sit(t, views[0])
			var logo bytes.Buffer
			s.Must(png.Encode(&logo, image.NewGray(image.Rect(0, 0, 8, 8))))
			s.Rig.Write(s.Path("logo.png"), logo.String())
			text = strings.ReplaceAll(text, "DIR", s.Dir)
			start, paste := time.Now(), Kind{}.Paste("m-1", text, s.rows)
			s.Pane.Write(paste + "\r")
			enters, last := 1, time.Now()
			s.Await("the model is asked", func() bool {
				if time.Since(last) > 5*time.Second {
					s.Pane.Write("\r")
					enters, last = enters+1, time.Now()
				}
				return strings.Contains(rig.Read(s.Path("hooks")), "UserPromptSubmit")
			})
			request := s.AwaitRequest(kinds.LastLine("m-1"))
			got, folded := request.Messages.Prompt(), strings.Contains(paste, ownRequest)
			t.Logf("%d bytes in %v, %d Enters, folded %t", len(text), time.Since(start).Round(time.Millisecond), enters, folded)
			want := escapeMentions(kinds.Inert(text))
			if folded {
				want = markImageNames(want)
			}
			if want = strings.ReplaceAll(want, "\t", "    "); name == "hidden" {
				// The agent drops invisible characters that join nothing.
				want = strings.NewReplacer("\u200d", "", "\u3164", "").Replace(want)
			}
			if !strings.Contains(got, want) || strings.Contains(got, "<pasted_content") != folded || strings.Contains(fmt.Sprint(request.Messages), "[Image") {
				at := 0
				for got = strings.TrimPrefix(got, "[rouse m-1]\n"); at < min(len(got), len(want)) && got[at] == want[at]; {
					at++
				}
				t.Errorf("from byte %d it is %+.100q, not %+.100q", at, got[max(0, at-10):], want[max(0, at-10):])
			}
		})
	}
}
