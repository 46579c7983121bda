package top

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/supervise"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.Local)

func agent(name, parent api.AgentName, state supervise.State, reason liveness.Reason) Agent {
	a := Agent{Report: supervise.Report{Name: name, State: state}, Queued: new(0)}
	a.Spec.Parent, a.Spec.Dir, a.Decision.Verdict, a.Decision.Reason = parent, "/src", liveness.Healthy, reason
	return a
}

func idle(name, parent api.AgentName) Agent {
	return agent(name, parent, supervise.StateIdle, liveness.NoPasteYet)
}

func fleet(n int) Snapshot {
	s := Snapshot{At: noon}
	for i := range n {
		s.Agents = append(s.Agents, idle(api.AgentName(fmt.Sprintf("a%03d", i)), ""))
	}
	return s
}

func showing(s Snapshot) Model { return New(false).Resized(80, 24).Seen(s) }

// press presses keys by name, and returns what they asked for.
func press(m Model, keys ...string) (_ Model, actions []Action) {
	for _, key := range keys {
		var action Action
		text := key
		if utf8.RuneCountInString(key) > 1 {
			text = ""
		}
		if m, action = m.Pressed(key, text); action.Verb != "" {
			actions = append(actions, action)
		}
	}
	return m, actions
}

func shows(t *testing.T, m Model, texts ...string) {
	t.Helper()
	screen := strings.Join(m.View(), "\n")
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			t.Errorf("the screen lacks %q:\n%s", text, screen)
		}
	}
}

func asked(t *testing.T, got []Action, want ...Action) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the keys asked for %+v, not %+v", got, want)
	}
}

func TestTheScreenShowsTheTreeHoldsCountdownsAlertsAndThePane(t *testing.T) {
	web, limited := agent("web", "", supervise.StateBusy, liveness.WithinGrace), agent("task-2", "web", supervise.StateHeld, liveness.UsageLimit)
	web.Queued, web.Tokens.Output, web.Turn = new(2), 1_200_000, &supervise.OpenTurn{Calls: []api.ToolCall{{Tool: "Bash", Input: "make\ntest", StartedAt: noon.Add(-65 * time.Second)}}}
	limited.Decision.Due = noon.Add(90 * time.Minute)
	asking := agent("api", "", supervise.StateBlocked, liveness.NeedsPerson)
	asking.Facts.Pane.Dialog = kinds.OtherDialog
	m := New(false).Resized(80, 13).Seen(Snapshot{
		At: noon, Alerts: []Alert{{Agent: "api", Key: "needs-person", Reason: "a dialog waits"}},
		Agents: []Agent{asking, idle("task-1", "web"), limited, idle("task-3", "task-1"), web},
	})
	m = m.Read(m.Subject(), "scrolled away\none\n\ntwo\nDo you want to proceed?\n\n")
	want := `rouse: api needs you, 1 alert, 1 busy, 1 held, 2 idle, 2 queued         12:00:00
! api: a dialog waits
   AGENT       STATE     QUEUE TOKENS  NOW
>! api         blocked       0      0  needs you: a dialog is open
   web         busy          2   1.2M  Bash for 1m05s: make test
   ├ task-1    idle          0      0
   │ └ task-3  idle          0      0
── api in /src ─────────────────────────────────────────────────────── 1 of 5 ──
scrolled away
one
two
Do you want to proceed?
↑↓ select  Enter attach  s send  i interrupt  w why  ? keys  q quit`
	if got := strings.Join(m.View(), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	m, _ = press(m, "tab")
	shows(t, m, ">! └ task-2    held          0      0  usage limit; goes on in 1h30m")
	if strings.Contains(strings.Join(m.View(), ""), "proceed") {
		t.Error("one agent's pane shows under another's name")
	}
}

func TestTheSelectionFollowsItsAgentAmongAHundred(t *testing.T) {
	s := fleet(100)
	m, _ := press(showing(s), "end", "pgup", "k")
	shows(t, m, ">  a086", " 87 of 100 ")
	s.Agents = s.Agents[50:]
	shows(t, m.Seen(s), ">  a086", " 37 of 50 ")
	shows(t, m.Seen(fleet(3)), ">  a002")
	shows(t, m.Seen(fleet(0)), "no agent yet")
}

func TestAMessageGoesToTheAgentThatItWasBegunFor(t *testing.T) {
	m, _ := press(showing(fleet(2)), "j", "s", "enter", "q", "é", "backspace", "i", " ", "x", "ctrl+w")
	m = m.Pasted("one\rtwo").Seen(fleet(1))
	shows(t, m, "To a001: qi one⏎two█")
	_, actions := press(m, "enter", "enter")
	asked(t, actions, Action{Send, "a001", "qi one\ntwo"})
}

func TestAMessageThatWasNotSentIsKept(t *testing.T) {
	m, first := press(showing(fleet(1)), "s", "h", "i", "enter")
	m = m.Done(first[0], "the disk is full", true)
	shows(t, m, "not sent", "the disk is full")
	_, second := press(m, "s", "enter")
	asked(t, second, first...)
}

func TestAPasteIsNeverKeysAndNeverOverTheLimit(t *testing.T) {
	m, actions := press(showing(fleet(1)).Pasted("iy\rq"), "s", "a")
	m = m.Pasted(strings.Repeat("x", api.MaxMessageBytes))
	shows(t, m, "over the limit")
	_, more := press(m, "enter")
	asked(t, append(actions, more...), Action{Send, "a000", "a"})
}

func TestOnlyAYInterrupts(t *testing.T) {
	_, actions := press(showing(fleet(2)), "i", "enter", "i", "n", "y", "j", "i", "y")
	asked(t, actions, Action{Verb: Interrupt, Agent: "a001"})
}

func TestWithTheDaemonDownOnlyAttachingWorks(t *testing.T) {
	s := fleet(1)
	s.DaemonDown, s.Agents[0].Queued = true, nil
	m, actions := press(showing(s), "i", "y", "s")
	shows(t, m, "daemon down", "idle          -", "needs the daemon")
	_, more := press(m, "enter")
	asked(t, append(actions, more...), Action{Verb: Attach, Agent: "a000"})
}

func TestALongWhyCanBeReadToItsEnd(t *testing.T) {
	m, _ := press(showing(fleet(1)), "w")
	m = m.Read(m.Subject(), "first\n"+strings.Repeat("more\n", 40)+"last")
	shows(t, m, "first", "PgDn for more")
	m, _ = press(m, "pgdown", "pgdown", "pgdown")
	shows(t, m, "last")
}

func TestTheLineSaysWhatIsDown(t *testing.T) {
	for want, s := range map[string]Snapshot{
		"rouse is down":         {DaemonDown: true, WatcherDown: true},
		"no agents":             {},
		"watcher stuck, 3 idle": {WatcherStale: true, Agents: fleet(3).Agents},
		"2 need you":            {Agents: []Agent{agent("a", "", supervise.StateHeld, liveness.AuthExpired), agent("b", "", supervise.StateBlocked, "")}},
	} {
		if got := s.Line(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzNoTextDrivesTheTerminalOrOverflowsIt(f *testing.F) {
	for seed, text := range []string{
		"\x1b]52;c;aGk=\a", "\x1b[2J\x1b[?1049l", "\u009b31m\x9b\xff", "a\rb\tc\bd\x7f", "\u202eabc\u2066",
		strings.Repeat("日本語👩‍👩‍👧", 40), strings.Repeat("line\n", 90), "",
	} {
		f.Add(text, uint64(seed))
	}
	keys := []string{"j", "k", "end", "pgdown", "pgup", "tab", "w", "?", "s", "i", "y", "enter", "esc"}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		random, m := rand.New(rand.NewPCG(seed, 0)), New(false)
		for range 60 {
			s := fleet([]int{0, 1, 7, 100}[random.IntN(4)])
			for i := range s.Agents {
				s.Agents[i].Spec.Dir, s.Agents[i].Problem = text, text
			}
			s.Problem, s.Alerts = text, slices.Repeat([]Alert{{Key: text, Reason: text}}, random.IntN(6))
			width, height := 1+random.IntN(100), 1+random.IntN(30)
			m, _ = press(m.Resized(width, height).Seen(s), keys[random.IntN(len(keys))])
			if m = m.Read(m.Subject(), text).Pasted(text); random.IntN(4) == 0 {
				m = m.Done(Action{}, text, true)
			}
			rows := m.View()
			if len(rows) > height {
				t.Fatalf("%d rows in %d", len(rows), height)
			}
			for _, row := range rows {
				acts := strings.ContainsFunc(row, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) })
				if acts || !utf8.ValidString(row) || ansi.StringWidth(row) > width {
					t.Fatalf("at %dx%d: %q", width, height, row)
				}
			}
		}
	})
}
