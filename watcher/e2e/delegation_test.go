package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func readTask(r *rig.Rig, id string) api.Task { return rig.JSON[api.Task](r, "task show", id) }

func childOfTask(r *rig.Rig, id string) (child rig.AgentStatus) {
	r.Await("the child of "+id, func() bool {
		agents := r.Status().Agents
		i := slices.IndexFunc(agents, func(a rig.AgentStatus) bool { return a.Name == api.ChildName(api.TaskID(id)) && a.PID != 0 })
		if i >= 0 {
			child = agents[i]
		}
		return i >= 0
	})
	return child
}

func awaitResultAnswered(r *rig.Rig, id string) {
	r.Await("the result of "+id+" to be answered", func() bool { return readTask(r, id).Agent.Result == api.ResultAnswered })
}

func timesPrompted(conversation model.Conversation, text string) int {
	return strings.Count(strings.Join(conversation.Prompts(), "\n"), text)
}

func TestThreeChildrenDelegatedThroughMCPSurviveAReboot(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	jobs := []string{"job-a", "job-b", "job-c"}
	// The first child ends before the reboot, and the others after it.
	rebooted := make(chan struct{})
	r.Model.Use(func(request model.Request) model.Reply {
		first := request.Messages.Prompts()[0]
		for i, job := range jobs {
			if strings.Contains(first, "do "+job) && !strings.Contains(first, "[[tool") {
				reply := model.Reply{Text: "OUTCOME-" + job, Hold: rebooted}
				if i == 0 {
					reply.Hold = nil
				}
				return reply
			}
		}
		return model.Default(request)
	})
	parent := r.NewClaude("lead").Up()
	var directives string
	for _, job := range jobs {
		directives += fmt.Sprintf(`[[tool %s {"prompt":"do %s"}]] `, api.DelegateTool, job)
	}
	// The parent is cut down in a fourth call, with a result waiting behind its turn.
	id := parent.Send(directives + fmt.Sprintf("[[run touch %s; sleep 600]]", parent.Path("began")))
	var tasks []api.Task
	r.Await("one result and two children at work", func() bool {
		tasks = rig.JSON[[]api.Task](r, "task list")
		atWork := 0
		for _, job := range jobs[1:] {
			if slices.ContainsFunc(r.Model.Requests(), model.Asks("do "+job+"\n")) {
				atWork++
			}
		}
		return len(tasks) == 3 && tasks[2].State == api.TaskSucceeded && atWork == 2 && rig.Exists(parent.Path("began"))
	})
	var sessions []string
	for _, task := range tasks[:2] {
		session := childOfTask(r, string(task.ID)).Session
		r.Await("the child's transcript", func() bool { return timesPrompted(r.Transcript(session), "do job-") == 1 })
		sessions = append(sessions, session)
	}

	r.KillAll()
	close(rebooted)
	parent.Up()
	r.AwaitMessage(id, api.Answered)
	for _, task := range tasks {
		awaitResultAnswered(r, string(task.ID))
	}
	if now := rig.JSON[[]api.Task](r, "task list"); len(now) != 3 {
		t.Errorf("there are %d tasks", len(now))
	}
	childSessions := map[string]bool{}
	for _, request := range r.Model.Requests() {
		childSessions[request.Session] = true
	}
	if len(childSessions) != 1+len(jobs) {
		t.Errorf("the model saw %d sessions, so a child started twice", len(childSessions))
	}
	for _, session := range sessions {
		if prompts := r.Transcript(session); timesPrompted(prompts, "do job-") != 1 || timesPrompted(prompts, model.Continuation) != 1 {
			t.Errorf("a child was given %q", prompts.Prompts())
		}
	}
	surviving := parent.Surviving()
	for _, job := range jobs {
		if n := timesPrompted(surviving, "OUTCOME-"+job); n != 1 {
			t.Errorf("the result of %s is in the parent's conversation %d times", job, n)
		}
	}
	r.Await("the children's windows to close", func() bool { return r.Tmux("list-windows", "-a", "-F", "#{window_name}") == "lead" })
}

func TestChildFinishesWhileTheDaemonIsDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	daemon := r.Run(home.Daemon)
	r.Run(home.Watcher)
	parent := r.NewStandIn("lead", standin.Faults{}).Up()
	gate := parent.Path("gate")
	id := strings.TrimSpace(r.Rouse("delegate", fmt.Sprintf("[[run touch %[1]s.in; until [ -e %[1]s ]; do sleep 0.05; done]] %s [[say OUT COME]]", gate, strings.Repeat("pad ", 30))))
	child := childOfTask(r, id)
	r.Await("the child's call", func() bool { return rig.Exists(gate + ".in") })
	r.Kill(daemon)
	r.Write(gate, "")
	r.Await("the child's answer", func() bool { return len(r.Transcript(child.Session)) >= 4 })
	r.Await("the watcher to have seen its turn end", func() bool {
		return slices.ContainsFunc(r.Status().Agents, func(a rig.AgentStatus) bool { return a.Name == child.Name && a.State == "idle" })
	})
	r.Run(home.Daemon)
	awaitResultAnswered(r, id)
	if n := timesPrompted(parent.Transcript(), "OUT COME"); n != 1 {
		t.Errorf("the parent was given the result %d times", n)
	}
	r.Await("the child to go", func() bool { return !rig.Alive(child.PID) && len(r.Status().Agents) == 1 })
	equal(t, "the prompts that the child had", len(r.Transcript(child.Session).Prompts()), 1)
}

func TestResultThatDelegateWaitPrintsInThePaneIsNotPastedToo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	parent := r.NewStandIn("lead", standin.Faults{}).Up()
	r.NewStandIn("other", standin.Faults{}).Up()
	r.Write(parent.Path("prompt"), "[[say OUTCOME]]")
	parent.Ask(fmt.Sprintf("[[run %[1]s delegate --wait - <prompt >out]] [[run %[1]s delegate --to other x 2>refused]]", r.CLI))
	tasks := rig.JSON[[]api.Task](r, "task list")
	if len(tasks) != 1 || tasks[0].Agent.Parent != "lead" || rig.Read(parent.Path("out")) != "OUTCOME\n" {
		t.Fatalf("the tasks are %+v, and the command printed %q", tasks, rig.Read(parent.Path("out")))
	}
	awaitResultAnswered(r, string(tasks[0].ID))
	if refused := rig.Read(parent.Path("refused")); !strings.Contains(refused, "can only be the parent itself") {
		t.Errorf("naming another parent gave %q", refused)
	}
	parent.Ask("next")
	if n := timesPrompted(parent.Transcript(), "OUTCOME"); n != 0 {
		t.Errorf("the result was pasted %d times", n)
	}
}

func TestChildrenStopAndStartWithTheirParentAndEndWithTheirTask(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	parent := r.NewStandIn("lead", standin.Faults{}).Up()
	id := strings.TrimSpace(r.Rouse("delegate", "[[hold]] [[say RESUMED]]"))
	before := childOfTask(r, id)
	r.Await("the child's turn", func() bool { return len(r.Transcript(before.Session)) > 0 })
	r.Rouse("down")
	if rig.Alive(before.PID) {
		t.Fatal("the child outlived its parent's stop")
	}
	parent.Up()
	if answer := r.Rouse("task", "wait", id); strings.TrimSpace(answer) != "RESUMED" {
		t.Errorf("the task gave %q", answer)
	}

	id = strings.TrimSpace(r.Rouse("delegate", "[[hold]]"))
	cancelled := childOfTask(r, id)
	r.Rouse("task", "cancel", id)
	r.Await("the cancelled child to go", func() bool {
		return !rig.Alive(cancelled.PID) && !rig.Exists(r.Home.Path("agents", string(cancelled.Name)))
	})
}

func TestAfterARebootAChildWaitsForTheDaemonsWord(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	parent := r.NewStandIn("lead", standin.Faults{}).Up()
	id := strings.TrimSpace(r.Rouse("delegate", "[[hold]]"))
	child := childOfTask(r, id)
	r.KillAll()
	r.Run(home.Watcher)
	parent.PID()
	r.Await("the child to be held", func() bool {
		return slices.ContainsFunc(r.Status().Agents, func(a rig.AgentStatus) bool {
			return a.Name == child.Name && a.Reason == "awaiting-daemon" && a.PID == 0
		})
	})
	r.Run(home.Daemon)
	childOfTask(r, id)
}

func TestRealChildWorksInItsWorktreeAndOutwaitsItsBackgroundJob(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	parent := r.NewClaude("lead")
	for _, args := range [][]string{{"init"}, {"-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m", "first"}} {
		r.Must(exec.CommandContext(r.Context(), r.LookPath("git"), append([]string{"-C", parent.Dir}, args...)...).Run())
	}
	r.Trust(parent.Dir)
	parent.Up()
	gate := parent.Path("gate")
	r.Model.Use(func(request model.Request) model.Reply {
		if request.Messages.Mentions("<task-notification>") && request.Messages.Mentions("delegated to you") {
			return model.Reply{Text: "ALL DONE"}
		}
		return model.Default(request)
	})
	job := fmt.Sprintf(`{"command":"touch made; until test -e %s; do sleep 0.05; done","run_in_background":true}`, gate)
	id := strings.TrimSpace(r.Rouse("delegate", "--worktree", strings.Repeat("pad ", 30)+"[[tool Bash "+job+"]] [[say still running]]"))
	r.Await("the child to wait for its job", func() bool { return readTask(r, id).Agent.Background })
	r.Write(gate, "")
	if answer := r.Rouse("task", "wait", id); strings.TrimSpace(answer) != "ALL DONE" {
		t.Errorf("the task gave %q", answer)
	}
	r.Await("the child is gone", func() bool { return len(r.Status().Agents) == 1 })
	made := filepath.Join(readTask(r, id).Agent.Sandbox.Path, "made")
	if kept := r.Try("sandbox", "remove", id); kept.Code != 1 || !rig.Exists(made) || rig.Exists(parent.Path("made")) {
		t.Errorf("removing a sandbox with work in it gave %+v", kept)
	}
	if r.Rouse("sandbox", "remove", "--force", id); rig.Exists(made) {
		t.Error("--force left the sandbox")
	}
}

func TestRealChildHasNoMorePermissionThanItsParentHasNow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	parent := r.NewClaude("lead")
	parent.Args = []string{"--permission-mode", "acceptEdits"}
	parent.Up()
	parent.Pane().AwaitText("accept edits on")
	parent.Pane().Write("\x1b[Z")
	parent.Pane().AwaitText("plan mode on")
	parent.Ask("hello")
	child := childOfTask(r, strings.TrimSpace(r.Rouse("delegate", "[[hold]]")))
	r.Await("the child to be in plan mode", func() bool { return strings.Contains(r.Tmux("capture-pane", "-p", "-t", child.Pane), "plan mode on") })
}

func TestRealAgentRunsAWorkflowAndWritesToAnotherThroughMCP(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	other := r.NewStandIn("other", standin.Faults{}).Up()
	parent := r.NewClaude("lead")
	parent.Args = []string{"--allowedTools", "mcp__rouse"}
	parent.Up()
	r.Write(parent.Path("flow.yaml"), "steps:\n  one:\n    run: echo ran >>log; echo FLOW OUTPUT\n")
	parent.Ask(`[[tool mcp__rouse__workflow_run {"file":"flow.yaml"}]] [[tool mcp__rouse__workflow_run {"file":"./flow.yaml"}]] ` +
		`[[tool mcp__rouse__send {"to":"other","text":"greetings"}]]`)
	r.AwaitRequest("FLOW OUTPUT")
	r.Await("the message", func() bool {
		return timesPrompted(other.Transcript(), "from the agent lead, not from the user:\ngreetings") == 1
	})
	workflows := rig.JSON[[]api.Workflow](r, "workflow list")
	if len(workflows) != 1 || rig.Read(parent.Path("log")) != "ran\n" {
		t.Fatalf("the workflows are %+v", workflows)
	}
	parent.Ask(fmt.Sprintf(`[[tool mcp__rouse__task_status {"id":%q}]]`, workflows[0].ID))
	if !parent.Conversation().Mentions("succeeded, with 1 of 1 steps done") {
		t.Error("the model was not told how the workflow stands")
	}
}
