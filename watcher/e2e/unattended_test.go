package e2e

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
)

func TestWorkflowWithAgentStepsOutlivesTheDaemonAndReportsOnce(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	r.Write(agent.Path("flow.yaml"), `
steps:
  source: {run: echo "$WORD"}
  left: {prompt: "left half of ${{ steps.source.output }} [[say apples]]"}
  right: {prompt: "right half of ${{ steps.source.output }} [[say $(pears)]]"}
  join:
    env: {BOTH: "${{ steps.left.output }} and ${{ steps.right.output }}"}
    run: echo "$BOTH"`)
	release := holdTurn(r, "right half")
	id := r.In(agent.Dir).With("WORD=orchard").Rouse("workflow", "run", "flow.yaml", "--to", "main")
	follower := r.Begin("", "workflow", "show", "--wait", id)
	contains(t, "the child's prompt", r.AwaitRequest("right half").Messages.Prompt(), "<step-output step=\"source\">\norchard\n</step-output>")
	r.Kill(r.PID(home.Daemon))
	release()

	followed := follower()
	equal(t, "the result", r.Output(followed), "apples and $(pears)")
	contains(t, "the progress", followed.Stderr, "\nright   succeeded")
	for _, step := range rig.JSON[api.Workflow](r, "workflow show", id).Steps {
		equal(t, "attempts at "+string(step.Name), step.Attempts, 1)
	}
	r.AwaitRequest("Workflow " + id)
	equal(t, "results in the conversation", strings.Count(strings.Join(agent.Conversation().Prompts(), "\n"), "apples and $(pears)"), 1)
}

func TestAgentThatWaitsForItsOwnWorkflowIsNotToldAgain(t *testing.T) {
	r := world(t)
	agent := r.NewClaude("main").Up()
	r.Write(agent.Path("flow.yaml"), `steps: {a: {run: 'echo "own-output [$ROUSE_LAUNCH]"'}}`)
	agent.Ask("[[run " + rig.Program("rouse") + " workflow run --wait flow.yaml]]")
	conversation := agent.Conversation()
	equal(t, "the call printed it", conversation.Mentions("own-output []"), true)
	equal(t, "prompts", len(conversation.Prompts()), 1)
}

func TestWorkflowShowsLiveProgressOnlyInATerminal(t *testing.T) {
	r := world(t)
	r.Run(home.Daemon)
	r.Write(r.Path("flow.yaml"), "steps:\n  slow: {run: 'until test -e go; do sleep 0.01; done'}\n  bad: {needs: slow, run: 'echo why >&2; test -e fixed'}")
	shell := r.In(r.Dir).With("TERM=xterm")
	terminal, err := pty.Start(shell.Command(r.CLI, "workflow", "run", "--wait", "flow.yaml"))
	r.Must(err)
	defer terminal.Close()
	var screen strings.Builder
	for !strings.Contains(screen.String(), "0 of 2 done, 1 running") {
		_, err := io.CopyN(&screen, terminal, 1)
		r.Must(err)
	}
	r.Write(r.Path("go"), "")
	// A terminal whose program has gone reads as an error.
	_, _ = io.Copy(&screen, terminal)
	contains(t, "the screen", screen.String(), "\x1b[Jslow  succeeded")
	contains(t, "the screen", screen.String(), "== step bad failed: exit status 1\r\nwhy")

	id := string(rig.JSON[[]api.Workflow](r, "workflow list")[0].ID)
	equal(t, "the exit code of a failure", r.Try("workflow", "show", "--wait", id).Code, 1)
	r.Write(r.Path("fixed"), "")
	retried := shell.Try("workflow", "retry", id, "--wait")
	equal(t, "the exit code", retried.Code, 0)
	contains(t, "the lines", retried.Stderr, "(attempt 2)\n")
	equal(t, "escape sequences", strings.Count(retried.Stderr, "\x1b"), 0)
}

// scheduledRun returns the only run of a schedule, once it has begun.
func scheduledRun(r *rig.Rig, id string) api.ScheduledRun {
	var runs []api.ScheduledRun
	r.Await("the schedule has fired", func() bool {
		runs = rig.JSON[[]api.ScheduledRun](r, "schedule list", id)
		return len(runs) > 0
	})
	if len(runs) > 1 {
		r.T.Fatalf("it has fired more than once: %+v", runs)
	}
	return runs[0]
}

func TestScheduledMessageIsASuccessOnceItIsAnswered(t *testing.T) {
	r := world(t)
	r.NewClaude("main").Up()
	release := holdTurn(r, "the rounds")
	id := r.Rouse("schedule", "add", "--in", "1s", "--send", "do the rounds [[say all quiet]]")
	r.AwaitRequest("the rounds")
	run := scheduledRun(r, id)
	equal(t, "while the agent works", run.State, api.RunRunning)
	release()
	equal(t, "the answer", r.AwaitMessage(api.MessageID(run.Work), api.Answered).Answer, "all quiet")
	r.Await("the listing shows the success", func() bool { return strings.Contains(r.Rouse("schedule", "list"), "succeeded") })
	r.Rouse("schedule", "remove", id)
	none(t, "schedules", rig.JSON[[]api.Schedule](r, "schedule list"))
}

func TestScheduledRunKilledWithItsAgentIsInterruptedWithOneNotice(t *testing.T) {
	r := world(t)
	daemon := r.Run(home.Daemon)
	r.Run(home.Watcher)
	agent := r.NewClaude("main").Up()
	id := r.Rouse("schedule", "add", "--in", "1s", "--send", "[[run echo >>third]] [[stall]]")
	message := api.MessageID(scheduledRun(r, id).Work)
	r.AwaitMessage(message, api.Received)
	r.Await("a third is done", func() bool { return rig.Read(agent.Path("third")) != "" })
	r.Kill(daemon)
	killed := agent.Kill()
	r.Await("the agent is back and idle", func() bool {
		status := agent.Status()
		return status.PID != killed && status.State == "idle"
	})
	// Any other turn would get one after 3 s with no daemon.
	r.Never("a nudge", 6*time.Second, func() bool { return slices.ContainsFunc(r.Model.Requests(), model.Asks(model.Continuation)) })

	r.Run(home.Daemon)
	r.AwaitMessage(message, api.Interrupted)
	r.Await("the run is interrupted", func() bool { return scheduledRun(r, id).State == api.RunInterrupted })
	framed(t, agent.Conversation().Prompts(), message)
	equal(t, "side effects", rig.Read(agent.Path("third")), "\n")
	alerts := awaitAlerts(r)
	equal(t, "alerts", len(alerts), 1)
	equal(t, "the alert", alerts[0].Key, alert.RunInterrupted)
}
