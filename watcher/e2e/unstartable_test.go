package e2e

import (
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestChildThatCanNeverStartFailsItsTaskAndItsParentIsTold(t *testing.T) {
	s := supervise(t, settings{"backoff_seconds": "0.02", "backoff_max_seconds": "0.1"})
	parent := s.NewStandIn("lead", standin.Faults{}).Up()
	// A child has its parent's arguments, and so its faults.
	parent.Set(standin.Faults{FailFresh: true})
	id := strings.TrimSpace(s.Rouse("delegate", "work"))
	awaitResultAnswered(s.Rig, id)
	task := readTask(s.Rig, id)
	if task.State != api.TaskFailed || !strings.Contains(task.Reason, "could not be started") || !strings.Contains(task.Reason, "already in use") {
		t.Errorf("the task is %s: %s", task.State, task.Reason)
	}
	equal(t, "times the parent was told", timesPrompted(parent.Transcript(), "could not be started"), 1)
	s.Await("the child to be forgotten", func() bool { return len(s.Status().Agents) == 1 })
}

// A start that says nothing stands for one whose last output tmux dropped.
func TestFailedStartThatLeftNoWordsIsTriedOnceMore(t *testing.T) {
	r := world(t)
	r.Configure(`
generic:
  shy:
    start: |
      [ -e tried ] || { touch tried; exit 3; }
      echo no such model
      until tmux capture-pane -p -t "$TMUX_PANE" | grep -q model; do :; done
      exit 3
    ready: '>'
  mute: {start: 'echo x >> starts; exit 4', ready: '>'}
`)
	up := func(program api.AgentName) (*rig.Agent, string) {
		agent := r.NewClaude(program)
		agent.Flags = []string{"--kind", "generic", "--program", string(program)}
		return agent, r.Try(agent.UpArgs()...).Stderr
	}
	_, said := up("shy")
	contains(t, "the error", said, "status 3 before it was ready\n  no such model")
	mute, said := up("mute")
	contains(t, "the error", said, "status 4 before it was ready")
	equal(t, "the starts", rig.Read(mute.Path("starts")), "x\nx\n")
}
