package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestEachChildsWorkAndResultSurviveRandomKillsOnce(t *testing.T) {
	const rounds, tasksEach = 20, 3
	r := world(t)
	random := rand.New(rand.NewPCG(*seed, 0))
	parent := r.NewStandIn("lead", standin.Faults{}).Up()
	killAgent := func(child bool) {
		agents := slices.DeleteFunc(r.Status().Agents, func(a rig.AgentStatus) bool { return a.PID == 0 || (a.Name != parent.Name) != child })
		if len(agents) > 0 {
			// It may have ended by itself since. The world's pids are its own, and are not reused so soon.
			_ = syscall.Kill(agents[random.IntN(len(agents))].PID, syscall.SIGKILL)
		}
	}
	kills := []func(){
		func() { killAgent(true) },
		func() { killAgent(false) },
		func() { r.Kill(r.PID(home.Watcher)) },
		func() { r.Kill(r.PID(home.Daemon)) },
		func() { r.TryTmux("kill-server") },
	}
	for round := range rounds {
		var ids []string
		for n := round * tasksEach; n < (round+1)*tasksEach; n++ {
			// The padding keeps the directives out of the prompt's preview.
			prompt := fmt.Sprintf("%s [[run echo call-%d. >>calls]] [[slow 10ms]] [[say it is outcome-%d.]]", strings.Repeat("pad ", 25), n, n)
			ids = append(ids, strings.TrimSpace(r.Rouse("delegate", prompt)))
		}
		// Two kills spend no turn's whole budget.
		for range 2 {
			<-time.After(time.Duration(random.IntN(120)) * time.Millisecond)
			kills[random.IntN(len(kills))]()
		}
		for _, id := range ids {
			awaitResultAnswered(r, id)
			equal(t, "the state of task "+id, readTask(r, id).State, api.TaskSucceeded)
		}
	}
	conversation, calls := parent.Transcript(), rig.Read(parent.Path("calls"))
	for n := range rounds * tasksEach {
		equal(t, fmt.Sprint("the times that the parent got result ", n), timesPrompted(conversation, fmt.Sprintf("outcome-%d.", n)), 1)
		if ran := strings.Count(calls, fmt.Sprintf("call-%d.", n)); ran > 1 {
			t.Errorf("the call of task %d ran %d times", n, ran)
		}
	}
	r.Await("every child to be gone", func() bool {
		return len(r.Status().Agents) == 1 && r.TryTmux("list-windows", "-a", "-F", "#{window_name}").Stdout == "lead\n"
	})
}
