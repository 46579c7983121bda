package daemon

import (
	"fmt"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/internal/testkit"
)

func (w *world) suspend() { testkit.Call(brake.Of(w.home, "a").Suspend(brake.ByUser)).OK(w.t) }
func (w *world) resume()  { testkit.Call(brake.Of(w.home, "a").Resume()).OK(w.t) }

func TestSuspendedSchedulesFireOnceOnResumeAndTheirRunsGoOn(t *testing.T) {
	w := scheduling(t)
	held := w.schedule(hourly, forAgent(api.WorkMessage))
	free := w.schedule(hourly, command("true"))
	w.suspend()
	w.clock("01:00")
	w.awaitRuns(free, "01:00 succeeded")
	w.clock("02:00")
	w.awaitRuns(free, "01:00 succeeded, 02:00 succeeded")
	testkit.Equal(t, "runs while suspended", len(w.runs(held)), 0)
	w.resume()
	d, _ := w.next("a")
	cut := fact(api.TurnBroken, d)
	cut.Break = &api.Break{Reason: "suspended", Landed: true, Free: true, Suspended: true}
	w.sync(cut)
	w.reply("a", "done")
	w.awaitRuns(held, "01:00 succeeded")
}

func TestSuspendedWorkflowStartsNoStepAndItsChildDoesNotTimeOut(t *testing.T) {
	w := serving(t, setup{})
	starter := api.Starter{Agent: "a", Notify: true}
	timed := w.flowFor(starter, "steps: {ask: {prompt: think, timeout: 5s}}")
	w.stepRuns(timed, "ask", 1)
	w.suspend()
	held := w.flowFor(starter, "steps: {later: {run: touch ran}}")
	cancelled := w.flowFor(starter, "steps: {never: {run: touch ran}}")
	w.crash()
	w.start(setup{})
	w.flowEnds(w.flow("steps: {clock: {run: sleep 5.1}}"), api.RunSucceeded)
	testkit.Equal(t, "a step ran", exists(w.home.Path("ran")), false)
	testkit.Equal(t, "the child's step", testkit.Call(w.Step(w.ctx, timed, "ask")).OK(t).State, api.RunRunning)
	testkit.Call(w.CancelWorkflow(w.ctx, cancelled)).OK(t)
	w.resume()
	w.flowEnds(held, api.RunSucceeded)
	w.flowEnds(timed, api.RunFailed)
}

func TestCrashesDuringASuspensionSpendNoAttemptOfAWorkflow(t *testing.T) {
	w := serving(t, setup{})
	w.suspend()
	id := w.flowFor(api.Starter{Agent: "a", Notify: true}, "steps: {later: {run: 'true'}}")
	for range 5 {
		w.crash()
		w.start(setup{})
	}
	w.resume()
	w.flowEnds(id, api.RunSucceeded)
}

func TestMessageExpiresWhileTheDaemonIsDown(t *testing.T) {
	w := serving(t, setup{Tick: time.Hour})
	deadline := time.Now().Add(200 * time.Millisecond)
	id := testkit.Call(w.Send(w.ctx, "a", api.Send{Text: "x", ExpiresAt: deadline})).OK(t).ID
	w.crash()
	testkit.Until(t, "the deadline", func() bool { return time.Now().After(deadline) })
	w.start(setup{})
	testkit.Equal(t, "state", testkit.Call(w.Message(w.ctx, id, api.Answered)).OK(t).State, api.Cancelled)
}

func TestReportHasEachPieceOfWorkOnce(t *testing.T) {
	w := scheduling(t)
	w.sync(fact(api.TurnAnswered, w.begin("too old")))
	since := time.Now()
	w.sync(fact(api.TurnFailed, w.begin("doomed")))
	w.result(w.run("exit 3"))
	w.flowEnds(w.flow("name: nightly\nsteps: {a: {run: 'true'}, b: {run: 'true'}}"), api.RunSucceeded)
	child := testkit.Call(w.Delegate(w.ctx, api.Delegate{Parent: "a", Prompt: "look into it"})).OK(t).Task.Agent.Child
	d, _ := w.next(child)
	cut := fact(api.TurnBroken, d)
	cut.Break = &api.Break{Reason: "it died", Landed: true}
	testkit.Call(w.Sync(w.ctx, child, []api.Fact{cut})).OK(t)
	w.reply(child, "found it")
	schedule := w.schedule(hourly, command("true"))
	w.clock("01:00")
	w.awaitRuns(schedule, "01:00 succeeded")

	show := func(s api.Section) (lines []string) {
		for _, e := range s.Entries {
			lines = append(lines, fmt.Sprintf("%s|%s|%s", e.Subject, e.Title, e.Reason))
		}
		return lines
	}
	r := testkit.Call(w.Report(w.ctx, since, 10)).OK(t)
	testkit.Equal(t, "finished", show(r.Finished), []string{"workflow|nightly|", "task|look into it|", "scheduled run|true|"})
	testkit.Equal(t, "failed", show(r.Failed), []string{"message|doomed|", "task|sh -c exit 3|exit status 3"})
	testkit.Equal(t, "recovered", show(r.Recovered), []string{"task|look into it|it died"})
	r = testkit.Call(w.Report(w.ctx, since, 1)).OK(t)
	testkit.Equal(t, "the newest", show(r.Finished), []string{"scheduled run|true|"})
	testkit.Equal(t, "counts", r.Finished.Counts, map[api.Subject]int{api.SubjectWorkflow: 1, api.SubjectTask: 1, api.SubjectRun: 1})
}
