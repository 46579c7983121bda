package delegation_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/testkit"
)

func TestChildExistsFromItsTaskToItsAnswer(t *testing.T) {
	r := newRig(t)
	task := r.delegate(parent, "count the files")
	child := task.Agent.Child
	testkit.Equal(t, "word", r.order(child).Child, &api.Child{Parent: parent})
	paste := r.paste(child).says("count the files")
	r.boot()
	paste.land().die(true)
	r.paste(child).says("cut short").answer("42")
	testkit.Equal(t, "output", string(r.task(task).Output), "42")
	testkit.Equal(t, "order", r.order(child), api.Order{})
	r.typed(child, "t-late")
	testkit.Equal(t, "agents", len(testkit.Call(r.store.Agents()).OK(t)), 1)
}

func TestChildThatWaitsForItsOwnChildIsNotFinished(t *testing.T) {
	r := newRig(t)
	task := r.delegate(parent, "outer")
	turn := r.paste(task.Agent.Child).land()
	inner := r.delegate(task.Agent.Child, "inner")
	turn.answer("I am waiting")
	testkit.Equal(t, "state", r.task(task).State, api.TaskRunning)
	r.paste(inner.Agent.Child).answer("INNER")
	r.paste(task.Agent.Child).says("INNER").answer("OUTER")
	r.paste(parent).says("OUTER").omits("waiting")
}

func TestChildThatWaitsForBackgroundWorkIsNotFinished(t *testing.T) {
	r := newRig(t)
	task := r.delegate(parent, "build")
	child := task.Agent.Child
	waiting := api.Fact{Kind: api.TurnAnswered, Text: "it is running", Background: true}
	first := r.paste(child).land().tell(waiting)
	testkit.Equal(t, "waits", r.task(task).Agent.Background, true)
	r.nothingOrdered(parent)

	first.tell(api.Fact{Kind: api.BackgroundLost})
	r.paste(child).says("no notice of it will come").land().tell(waiting)
	r.nothingOrdered(child)
	r.typed(child, "t-notice").answer("BUILT")
	r.paste(parent).says("BUILT").omits("it is running")
}

func TestFailedChildIsAResultToo(t *testing.T) {
	r := newRig(t)
	task := r.delegate(parent, "doomed")
	r.paste(task.Agent.Child).tell(api.Fact{Kind: api.TurnFailed, Text: "no such model"})
	r.paste(parent).says(fmt.Sprintf("Task %s: failed.", task.ID), "no such model")
}

func TestFifthChildWaitsForRoom(t *testing.T) {
	r := newRig(t)
	var tasks []api.Task
	for i := range 6 {
		tasks = append(tasks, r.delegate(parent, fmt.Sprint("work ", i)))
	}
	testkit.Equal(t, "fifth", r.order(tasks[4].Agent.Child).Child, nil)
	r.paste(tasks[1].Agent.Child).answer("done")
	testkit.Equal(t, "states", []api.TaskState{r.task(tasks[4]).State, r.task(tasks[5]).State}, []api.TaskState{api.TaskRunning, api.TaskQueued})
}

func TestDelegationStopsThreeDeep(t *testing.T) {
	r := newRig(t)
	from := parent
	for range api.MaxDepth {
		from = r.delegate(from, "deeper").Agent.Child
	}
	testkit.Call(r.Delegate(t.Context(), api.Delegate{Parent: from, Prompt: "deeper"})).Fails(t, api.TooLarge, "3 delegations deep")
}

func TestCancelTakesTheDescendants(t *testing.T) {
	r := newRig(t)
	top, sibling := r.delegate(parent, "top"), r.delegate(parent, "sibling")
	r.paste(top.Agent.Child).land()
	family := []api.Task{top}
	for i := range 5 {
		family = append(family, r.delegate(top.Agent.Child, fmt.Sprint("middle ", i)))
	}
	family = append(family, r.delegate(family[1].Agent.Child, "leaf"))
	testkit.Call(r.Cancel(t.Context(), top.ID)).OK(t)
	for _, task := range family {
		testkit.Equal(t, "state", r.task(task).State, api.TaskCancelled)
		testkit.Equal(t, "order", r.order(task.Agent.Child), api.Order{})
	}
	r.paste(parent).says("<child-output", fmt.Sprintf("Task %s: cancelled.", top.ID))
	r.paste(sibling.Agent.Child).answer("done")
	testkit.Call(r.Cancel(t.Context(), sibling.ID)).Fails(t, api.Conflict, "already ended")
}

func TestInterruptedDelegationIsRecoveredAndNotMadeAgain(t *testing.T) {
	r := newRig(t)
	r.send("go")
	turn := r.paste(parent).land()
	r.delegate(parent, "known to the model")
	calls := []api.ToolCall{
		call(api.DelegateTool, `{"prompt":"fix \"a\"\nand b"}`), call(api.DelegateTool, `{"prompt":"never arrived"}`),
		call("Bash", "make deploy; rouse delegate 'check it'"),
	}
	task := r.delegate(parent, "fix \"a\"\nand b")
	r.delegate(parent, "check it")
	turn.die(true, calls...)
	resumed := r.paste(parent).says("went through, as task "+string(task.ID), "never arrived", "make deploy").
		omits(calls[0].Input).omits("known to the model").land()

	repeat := api.Delegate{Parent: parent, Prompt: task.Agent.Prompt, Inside: true}
	again := testkit.Call(r.Delegate(t.Context(), repeat)).OK(t)
	testkit.Equal(t, "repeat", again.Existing && again.Task.ID == task.ID, true)
	resumed.answer("")
	r.send("do it again")
	r.paste(parent).land()
	testkit.Equal(t, "repeat in another turn", testkit.Call(r.Delegate(t.Context(), repeat)).OK(t).Existing, false)
}

func TestOneKeyIsOneTask(t *testing.T) {
	r := newRig(t)
	request := api.Delegate{Parent: parent, Prompt: "work", Key: "k"}
	first := testkit.Call(r.Delegate(t.Context(), request)).OK(t)
	testkit.Equal(t, "id", testkit.Call(r.Delegate(t.Context(), request)).OK(t).Task.ID, first.Task.ID)
	request.Prompt = "other"
	testkit.Call(r.Delegate(t.Context(), request)).Fails(t, api.Conflict, "another request")
	testkit.Call(r.Delegate(t.Context(), api.Delegate{Parent: "nobody", Prompt: "x"})).Fails(t, api.NotFound, "nobody")
}

func TestPauseStartsNoChildAndTheNextBootDoes(t *testing.T) {
	r := newRig(t)
	r.delegate(parent, "before")
	var summary api.PauseSummary
	testkit.Check(t, r.db.WithWriteLock(func(tx *db.Tx) error { return r.Checkpoint(tx, &summary) }))
	testkit.Equal(t, "parked", summary.Parked, 1)
	during := r.delegate(parent, "during")
	testkit.Equal(t, "state", during.State, api.TaskQueued)
	r.boot()
	r.paste(during.Agent.Child).says("during")
}

func TestChildStartsOnlyInACheckedSandbox(t *testing.T) {
	r := newRig(t)
	task := testkit.Call(r.Delegate(t.Context(), api.Delegate{Parent: parent, Prompt: "edit", Worktree: true, Dir: testkit.Repo(t)})).OK(t).Task
	word := api.Child{Parent: parent, Dir: task.Agent.Sandbox.Path}
	for range 2 {
		word.Held = true
		testkit.Equal(t, "word", *r.order(task.Agent.Child).Child, word)
		testkit.Check(t, r.sandboxes.Reconcile(t.Context()))
		word.Held = false
		testkit.Equal(t, "word", *r.order(task.Agent.Child).Child, word)
		r.boot()
	}
	r.paste(task.Agent.Child).answer("edited")
	r.paste(parent).says("on the branch rouse/" + string(task.ID))
}

func TestTaskFailsWhenItsSandboxCannotBeMade(t *testing.T) {
	r := newRig(t)
	testkit.Call(r.Delegate(t.Context(), api.Delegate{Parent: parent, Prompt: "edit", Worktree: true, Dir: t.TempDir()})).Fails(t, api.Invalid, "needs a git repository")
	repo := testkit.Repo(t)
	task := testkit.Call(r.Delegate(t.Context(), api.Delegate{Parent: parent, Prompt: "edit", Worktree: true, Dir: repo})).OK(t).Task
	testkit.Check(t, os.RemoveAll(repo))
	for range 4 {
		_ = r.sandboxes.Reconcile(t.Context())
	}
	testkit.Equal(t, "state", r.task(task).State, api.TaskFailed)
	r.paste(parent).says("its worktree could not be made")
}

func TestPruneKeepsATaskWhoseResultIsOwed(t *testing.T) {
	r := newRig(t)
	answered := r.finished("ONE")
	r.paste(parent).answer("")
	owed := r.finished("TWO")
	testkit.Equal(t, "pruned", testkit.Call(r.Prune(t.Context(), time.Now().Add(time.Hour))).OK(t), 1)
	testkit.Call(r.Task(answered.ID)).Fails(t, api.NotFound, "no task")
	r.resultIs(owed, api.ResultOwed)
}

func TestChildThatAnswersDuringABootStillGetsTheResultThatItWaitsFor(t *testing.T) {
	r := newRig(t)
	task := r.delegate(parent, "outer")
	turn := r.paste(task.Agent.Child).land()
	r.paste(r.delegate(task.Agent.Child, "inner").Agent.Child).answer("INNER")
	resume := r.claim()
	turn.answer("I am waiting")
	resume()
	r.paste(task.Agent.Child).says("INNER").answer("OUTER")
	r.paste(parent).says("OUTER")
}

func TestEndOfATaskSettlesItsChildsMessagesWhileTheyAreHeld(t *testing.T) {
	r := newRig(t)
	task := r.delegate(parent, "work")
	extra := testkit.Call(r.store.Send(task.Agent.Child, api.Send{Text: "and this"})).OK(t).ID
	defer r.store.Hold(task.Agent.Child)()
	testkit.Call(r.Cancel(t.Context(), task.ID)).OK(t)
	testkit.Equal(t, "state", testkit.Call(r.store.Message(t.Context(), extra, "")).OK(t).State, api.Cancelled)
}

func TestChildThatCannotStartFailsItsTask(t *testing.T) {
	r := newRig(t)
	task := r.delegate(parent, "doomed")
	for _, agent := range []api.AgentName{parent, task.Agent.Child} {
		attempt{r: r, agent: agent}.tell(api.Fact{Kind: api.StartsFailed, Text: "no such program"})
	}
	testkit.Equal(t, "order", r.order(task.Agent.Child), api.Order{})
	r.paste(parent).says(fmt.Sprintf("Task %s: failed.", task.ID), "could not be started: no such program")
}

func TestBootCountsATaskAsResumedOnlyOnceItHasFinished(t *testing.T) {
	r := newRig(t)
	task := r.delegate(parent, "work")
	outcome := testkit.Call(testkit.Call(db.Write(r.db, r.Recover)).OK(t).Resume(t.Context())).OK(t)
	over, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Call(outcome(over)).Fails(t, api.Internal, "canceled")
	r.paste(task.Agent.Child).answer("done")
	testkit.Equal(t, "summary", testkit.Call(outcome(over)).OK(t), "1 resumed and finished")
}
