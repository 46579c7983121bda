package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
)

var seed = flag.Uint64("seed", 1, "seed of the messages and kills in the kill test")

const (
	stormMessages = 200
	// stormBacklog is how many messages wait behind the one in flight.
	stormBacklog = 3
	// A message that is lost three times fails, by design.
	maxAgentKills = 2
)

// stormMessage is one message of the kill test, and the kills planned for its turn.
type stormMessage struct {
	sample
	answer, call string
	kills        []kill
	id           api.MessageID
	agentKills   int
}

type kill struct {
	// from is a stage of the turn, so that the kills cover it on a machine of any speed.
	from                   stage
	after                  time.Duration
	agent, watcher, daemon bool
}

type stage int

const (
	dueToGo stage = iota
	received
	calling
	stages
)

func planStorm(random *rand.Rand) []stormMessage {
	messages := make([]stormMessage, stormMessages)
	for i, place := range random.Perm(stormMessages) {
		m := &messages[place]
		m.answer = "done"
		if i < len(hazards) {
			m.sample = hazards[i]
		} else {
			m.answer = fmt.Sprintf("answer %03d is here", place)
			text := stormText(i-len(hazards), place) + " [[slow 10ms]] [[say " + m.answer + "]]"
			if random.IntN(3) == 0 {
				m.call = fmt.Sprintf("call-%03d", place)
				text += " [[run echo " + m.call + " >> calls; sleep 0.2]]"
			}
			m.sample = verbatim(text)
		}
		for random.IntN(4) == 0 || m.call != "" && len(m.kills) == 0 && random.IntN(3) == 0 {
			victims := []int{1, 1, 1, 2, 2, 4, 4, 3, 5, 6, 7}[random.IntN(11)]
			m.kills = append(m.kills, kill{
				from:  stage(random.IntN(int(stages))),
				after: time.Duration(random.Float64() * random.Float64() * float64(300*time.Millisecond)),
				agent: victims&1 != 0, watcher: victims&2 != 0, daemon: victims&4 != 0,
			})
		}
	}
	return messages
}

func stormText(kind, number int) string {
	switch {
	case kind < 3:
		var text strings.Builder
		for line := 0; text.Len() < 100_000; line++ {
			fmt.Fprintf(&text, "message %03d line %04d %s\n", number, line, strings.Repeat("lorem ipsum ", 5))
		}
		return text.String()
	case kind%3 == 0:
		return fmt.Sprintf("message %03d\n\n  has an indented line,\nanother,\nand a last one", number)
	case kind%3 == 1:
		return fmt.Sprintf("message %03d: naïve Ελληνικά 日本語 한국어 🙂", number)
	}
	return fmt.Sprintf("message %03d on one line", number)
}

func TestEveryMessageSurvivesRandomKillsExactlyOnce(t *testing.T) {
	t.Parallel()
	t.Run("claude", func(t *testing.T) {
		r := world(t)
		weatherStorm(t, r, r.NewClaude("main").Up())
	})
	t.Run("codex", func(t *testing.T) {
		r := world(t)
		weatherStorm(t, r, r.NewCodex("main").UpTrusted())
	})
}

func weatherStorm(t *testing.T, r *rig.Rig, agent *rig.Agent) {
	checkTraps := layTraps(t, r, agent)
	s := storm{Rig: r, agent: agent, messages: planStorm(rand.New(rand.NewPCG(*seed, 0)))}
	for i := range s.messages {
		for ; s.sent < min(i+1+stormBacklog, stormMessages); s.sent++ {
			s.messages[s.sent].id = agent.Send(s.messages[s.sent].text)
		}
		for _, planned := range s.messages[i].kills {
			s.strike(i, planned)
		}
		m := s.messages[i]
		equal(t, "the answer to "+string(m.id), r.AwaitMessage(m.id, api.Answered).Answer, m.answer)
	}

	prompts := agent.Surviving().Prompts()
	originals := slices.DeleteFunc(slices.Clone(prompts), func(prompt string) bool {
		return strings.Contains(strings.Join(rig.Frames([]string{prompt}), ""), ".")
	})
	t.Logf("seed %d: killed the agent %d times, the watcher %d and the daemon %d; %d continuations, %d calls cut",
		*seed, s.agentKills, s.watcherKills, s.daemonKills, len(prompts)-len(originals), strings.Count(strings.Join(prompts, ""), "Bash call"))
	if min(s.agentKills, s.watcherKills, s.daemonKills) < 10 || len(prompts) == len(originals) {
		t.Error("the kills were too few, or never broke a turn")
	}
	frames := rig.Frames(prompts)
	equal(t, "frames that are distinct", len(slices.Compact(slices.Sorted(slices.Values(frames)))), len(frames))
	var ids []api.MessageID
	for _, m := range s.messages {
		ids = append(ids, m.id)
	}
	framed(t, originals, ids...)
	if len(originals) != stormMessages {
		t.Fatalf("the conversation has %d prompts that are no continuation, want %d", len(originals), stormMessages)
	}
	for i, m := range s.messages {
		m.check(t, originals[i])
		s.checkCall(t, m)
	}
	checkTraps()
}

type storm struct {
	*rig.Rig
	agent    *rig.Agent
	messages []stormMessage
	sent     int

	agentKills, watcherKills, daemonKills int
}

// strike kills some of the three processes at once, at a moment of the turn of
// message i or soon after.
func (s *storm) strike(i int, planned kill) {
	daemon, watcher, agent := s.PID(home.Daemon), s.PID(home.Watcher), s.agent.PID()
	s.Await("the turn gets to its kill", func() bool { return s.reached(s.messages[i], planned.from) })
	<-time.After(planned.after)
	if planned.agent && s.mayKillAgent(i) && rig.Alive(agent) {
		s.agentKills++
		s.Kill(agent)
	}
	if planned.watcher {
		s.watcherKills++
		s.Kill(watcher)
	}
	if planned.daemon {
		s.daemonKills++
		s.Kill(daemon)
	}
}

func (s *storm) reached(m stormMessage, at stage) bool {
	switch state := s.Peek(m.id).State; {
	case at == dueToGo || state.Settled():
		return true
	case at == calling && m.call != "":
		return strings.Contains(rig.Read(s.agent.Path("calls")), m.call)
	default:
		return state == api.Received
	}
}

// mayKillAgent charges a kill to the open message, and to the next in case that
// starts meanwhile.
func (s *storm) mayKillAgent(open int) bool {
	for open < s.sent && s.Peek(s.messages[open].id).State.Settled() {
		open++
	}
	exposed := s.messages[open:min(open+2, s.sent)]
	if slices.ContainsFunc(exposed, func(m stormMessage) bool { return m.agentKills == maxAgentKills }) {
		return false
	}
	for i := range exposed {
		exposed[i].agentKills++
	}
	return true
}

// checkCall wants a call's effect once, or not at all if rouse says that the call was cut.
func (s *storm) checkCall(t *testing.T, m stormMessage) {
	t.Helper()
	if m.call == "" {
		return
	}
	cut := slices.ContainsFunc(s.Peek(m.id).Calls, func(call api.ToolCall) bool { return call.State == api.CallInterrupted })
	if runs := strings.Count(rig.Read(s.agent.Path("calls")), m.call); runs > 1 || runs == 0 && !cut {
		t.Errorf("%s of message %s ran %d times", m.call, m.id, runs)
	}
}
