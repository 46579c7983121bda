package e2e

import (
	"strings"
	"testing"

	"rouse/daemon/api"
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
