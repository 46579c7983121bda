package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func emitted(agent *rig.Agent) (texts []string) {
	for _, prompt := range agent.Saw(standin.Prompted) {
		if _, rest, found := strings.Cut(prompt, "state="); found {
			texts = append(texts, strings.Fields(rest)[0])
		}
	}
	return texts
}

// emitting returns a world, and what sets the emit command's output and waits
// until that has been read.
func emitting(t *testing.T, more settings) (*supervised, *rig.Agent, func(string)) {
	s := supervise(t, settings{"monitor.emit_command": "cat state && echo >> runs", "monitor.interval_seconds": "0.2"}, more)
	agent := s.NewStandIn("main", standin.Faults{}).Up()
	return s, agent, func(state string) {
		s.Write(agent.Path("new"), fmt.Sprintf("state=%s\n", state))
		s.Must(os.Rename(agent.Path("new"), agent.Path("state")))
		runs := len(rig.Read(agent.Path("runs")))
		s.Await("the emit command has run", func() bool { return len(rig.Read(agent.Path("runs"))) >= runs+3 })
	}
}

func TestOnlyTheNewestChangedEmitIsPasted(t *testing.T) {
	s, agent, emit := emitting(t, nil)
	emit("a")
	agent.AwaitEvents(standin.Answered, 1)
	s.restart(home.Watcher)
	emit("a")

	command, open := s.gate(agent)
	agent.Send("[[run " + command + "]]")
	s.awaitGateReached(agent)
	emit("b")
	emit("c")
	open()
	agent.AwaitEvents(standin.Answered, 3)
	emit("c")
	equal(t, "the emits", emitted(agent), []string{"a", "c"})
	none(t, "prompts entered during a turn", agent.Saw(standin.Enqueued))
}

func TestUnchangedEmitIsRepeatedAtTheFullStateHeartbeat(t *testing.T) {
	s, agent, emit := emitting(t, settings{"monitor.full_state_emit_interval_seconds": "2", "monitor.full_state.safety_floor_seconds": "3"})
	began := time.Now()
	emit("same")
	if took := agent.AwaitEvents(standin.Prompted, 3)[2].At.Sub(began); took < 2*4*time.Second {
		t.Errorf("two heartbeats of 4 s took %v", took)
	}
	equal(t, "the emits", emitted(agent)[:3], []string{"same", "same", "same"})
	s.leftAlone(0, agent)
}

func TestOutageThatOnlyEmitsMeetIsOneAlert(t *testing.T) {
	s, agent, emit := emitting(t, settings{"retry_backoff_seconds": "0.2", "backoff_max_seconds": "0.2"})
	agent.Set(standin.Faults{FailTurns: standin.Overloaded})
	for i, state := range []string{"a", "b"} {
		emit(state)
		agent.AwaitEvents(standin.Failed, i+1)
		s.Never("the alert is resolved", overOnePass, func() bool { return len(s.posted()) > 1 })
	}
	agent.Set(standin.Faults{})
	emit("c")
	s.oneEpisode(alert.APIFailing)
}
