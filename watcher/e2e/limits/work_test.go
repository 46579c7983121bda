package limits

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestAtMost256TasksRun(t *testing.T) {
	w := running(t)
	ids := make([]api.TaskID, 256)
	w.repeat(len(ids), func(n int) error {
		task, err := w.daemon.RunTask(w.Context(), api.RunTask{Command: []string{"/bin/sleep", "600"}, Dir: w.Dir})
		ids[n] = task.ID
		return err
	})
	w.refused(w.Try("task", "run", "--", "touch", "ran"), "256")
	w.Rouse("task", "cancel", string(ids[0]))
	equal(t, "the output of the next", w.Rouse("task", "run", "--wait", "--", "echo", "room"), "room")
	equal(t, "whether the refused one ran", rig.Exists(w.Path("ran")), false)
	tasks := rig.JSON[[]api.Task](w.Rig, "task list", "--limit", "1000")
	equal(t, "those still running", len(slices.DeleteFunc(tasks, func(t api.Task) bool { return t.State != api.TaskRunning })), 255)
}

func TestTaskKeepsTheLastMiBOfMoreOutputThanMemory(t *testing.T) {
	w := running(t)
	task := rig.JSON[api.Task](w.Rig, "task run", "--wait", "--", fmt.Sprintf("head -c %d /dev/zero; printf end", usual.bytes))
	equal(t, "the output", string(task.Output), strings.Repeat("\x00", miB-3)+"end")
	equal(t, "the bytes dropped", task.Dropped, int64(usual.bytes)+3-miB)
}

// hold gives a task to a child that never finishes it.
func (w world) hold(parent api.AgentName) api.TaskID {
	w.t.Helper()
	return api.TaskID(w.Rouse("delegate", "--to", string(parent), "[[hold]]"))
}

func (w world) children() (names []api.AgentName) {
	for _, agent := range w.Status().Agents {
		if agent.Name.Task() != "" && agent.State == "busy" {
			names = append(names, agent.Name)
		}
	}
	return names
}

func TestDelegationGoes3Deep(t *testing.T) {
	w := running(t)
	parent := w.main.Name
	for range 3 {
		parent = api.ChildName(w.hold(parent))
		w.Await(string(parent)+" works", func() bool { return slices.Contains(w.children(), parent) })
	}
	w.refused(w.Try("delegate", "--to", string(parent), "deeper"), "3 delegations deep")
	result := w.Begin("steps: {one: {prompt: deeper}}", "workflow", "run", "--wait", "--to", string(parent), "-")()
	equal(t, "whether an agent step fails for that reason", result.Code == 1 && strings.Contains(result.Stdout, "3 delegations deep"), true)
	equal(t, "the tasks stored", len(rig.JSON[[]api.Task](w.Rig, "task list")), 3)
}

func TestFourChildrenWorkAndAParentHas1000OpenTasks(t *testing.T) {
	w := running(t)
	first := w.hold("main")
	w.repeat(999, func(n int) error {
		_, err := w.daemon.Delegate(w.Context(), api.Delegate{Parent: "main", Prompt: fmt.Sprint("[[hold]] ", n)})
		return err
	})
	w.refused(w.Try("delegate", "--to", "main", "one more"), "1000")
	check := func() {
		w.Await("four children work", func() bool { names := w.children(); return len(names) == 4 })
		states := map[api.TaskState]int{}
		for _, task := range rig.JSON[[]api.Task](w.Rig, "task list", "--limit", "2000") {
			states[task.State]++
		}
		equal(t, "the tasks running and waiting", [2]int{states[api.TaskRunning], states[api.TaskQueued]}, [2]int{4, 996})
	}
	check()
	w.Rouse("task", "cancel", string(first))
	w.hold("main")
	check()
}

func TestParentGets100KiBOfAResultAndTheTaskKeepsAll(t *testing.T) {
	w := running(t)
	answer := strings.Repeat("%", 100*kiB+1)
	// The result's title quotes the start of the prompt.
	id := w.Output(w.Begin(strings.Repeat("word ", 100)+"[[say "+answer+"]]", "delegate", "-")())
	equal(t, "the task's answer", w.Rouse("task", "wait", id), answer)
	// The child shares its parent's control, so the first prompt is the child's.
	told := w.main.AwaitEvents(standin.Prompted, 2)[1].Text
	equal(t, "the bytes that the parent got", strings.Count(told, "%"), 100*kiB)
	equal(t, "whether it is told of the rest", strings.Contains(told, "rouse task show "+id), true)
}

func TestHomeHas1000Schedules(t *testing.T) {
	w := running(t)
	w.repeat(1000, func(int) error {
		_, err := w.daemon.AddSchedule(w.Context(), api.AddSchedule{
			When: api.When{In: "9h", Zone: "UTC"}, Work: api.Work{Kind: api.WorkMessage, Text: "hello", Starter: api.Starter{Agent: "main"}, Dir: w.Dir},
		})
		return err
	})
	w.refused(w.Try("schedule", "add", "--in", "1s", "--send", "refused"), "1000 schedules")
	all := rig.JSON[[]api.Schedule](w.Rig, "schedule list")
	equal(t, "the schedules", len(all), 1000)
	w.Rouse("schedule", "remove", string(all[0].ID))
	w.Rouse("schedule", "add", "--in", "1s", "--send", "[[say on time]]")
	equal(t, "the first answer", w.main.AwaitEvents(standin.Answered, 1)[0].Text, "on time")
}

func TestDaemonKnows1000Agents(t *testing.T) {
	w := running(t)
	w.repeat(999, func(n int) error { return w.daemon.Register(w.Context(), api.AgentName(fmt.Sprint("agent", n))) })
	w.tooLarge(w.daemon.Register(w.Context(), "further"), "1000 agents; `rouse down --forget NAME`")
	w.Must(w.daemon.Forget(w.Context(), "agent1"))
	w.Must(w.daemon.Register(w.Context(), "further"))
	w.stillWorks()
}
