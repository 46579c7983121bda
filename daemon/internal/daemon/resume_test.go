package daemon

import (
	"bytes"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/testkit"
)

var diamondSteps = []api.StepName{"top", "left", "right", "bottom"}

// diamond notes each run of a step in the file of its name. While the file
// NAME.hold exists, the step hangs half way.
func diamond(idempotent bool) string {
	return fmt.Sprintf(`
steps:
  top: {idempotent: %[1]t, run: '%[2]s; echo t'}
  left: {idempotent: %[1]t, env: {A: "${{ steps.top.output }}"}, run: '%[2]s; echo "l($A)"'}
  right: {idempotent: %[1]t, env: {A: "${{ steps.top.output }}"}, run: '%[2]s; echo "r($A)"'}
  bottom: {idempotent: %[1]t, env: {A: "${{ steps.left.output }} ${{ steps.right.output }}"}, run: '%[2]s; echo "b($A)"'}`,
		idempotent, `echo >>$ROUSE_STEP; if test -e $ROUSE_STEP.hold; then `+endless("$ROUSE_STEP.pid")+"; fi")
}

// database opens the daemon's database, as another program would.
func (w *world) database() *sql.DB {
	database := testkit.Call(sql.Open("sqlite3", w.home.Database()+"?_busy_timeout=30000")).OK(w.t)
	w.t.Cleanup(func() { _ = database.Close() })
	return database
}

// resumeDiamond starts a daemon in the place of one that was killed, and sees the
// diamond through. It returns the journal as the kill left it.
func (w *world) resumeDiamond(run api.RunWorkflow, idempotent bool) map[api.StepName]api.RunState {
	t := w.t
	journal, cut := map[api.StepName]api.RunState{}, false
	for _, s := range testkit.Call(db.All(w.database(), func(s *api.Step) []any { return []any{&s.Name, &s.State} }, "SELECT name, state FROM workflow_steps")).OK(t) {
		journal[s.Name], cut = s.State, cut || s.State == api.RunRunning
	}
	w.start(setup{})
	id := testkit.Call(w.RunWorkflow(w.ctx, run)).OK(t).ID
	if cut && !idempotent {
		for _, step := range w.flowEnds(id, api.RunInterrupted).Steps {
			if journal[step.Name] == api.RunRunning {
				testkit.Equal(t, "a step that was cut", fmt.Sprint(step.State, " ", step.Attempts), "interrupted 1")
			}
			testkit.Equal(t, string(step.Name)+" ran again unasked", len(w.read(string(step.Name))) > 1, false)
		}
		testkit.Call(w.RetryWorkflow(w.ctx, id, api.RetryWorkflow{Env: run.Env})).OK(t)
	}
	testkit.Equal(t, "result", w.flowEnds(id, api.RunSucceeded).Result, "b(l(t) r(t))")
	for _, name := range diamondSteps {
		if runs := len(w.read(string(name))); runs != 1 && (runs != 2 || journal[name] != api.RunRunning) {
			t.Fatalf("%s was %q at the kill, and ran %d times", name, journal[name], runs)
		}
	}
	testkit.Equal(t, "results", strings.Count(w.reply("a", "thanks"), "b(l(t) r(t))"), 1)
	testkit.Equal(t, "more is owed", w.sync().Delivery, nil)
	w.crash()
	return journal
}

func (w *world) diamondRequest(idempotent bool, head string) api.RunWorkflow {
	run := w.flowRequest(head + diamond(idempotent))
	run.Starter = api.Starter{Agent: "a", Notify: true}
	return run
}

func TestDiamondKilledAtEitherSideOfEveryCommitRunsNoFinishedStepAgain(t *testing.T) {
	t.Parallel()
	for _, idempotent := range []bool{true, false} {
		// One at a time, no two steps share a commit, so every boundary is met.
		for _, concurrency := range []int{1, 2} {
			t.Run(fmt.Sprintf("idempotent=%t/concurrency=%d", idempotent, concurrency), func(t *testing.T) {
				t.Parallel()
				met := map[string]bool{}
				for side, killed := 1, true; killed; side++ {
					w := newWorld(t)
					run := w.diamondRequest(idempotent, fmt.Sprint("concurrency: ", concurrency))
					if !w.launch(setup{DieAt: side}) || w.Register(w.ctx, "a") != nil {
						continue
					}
					flow, err := w.RunWorkflow(w.ctx, run)
					if err == nil {
						_, err = w.WaitWorkflow(w.ctx, flow.ID)
					}
					killed = err != nil
					w.crash()
					met[fmt.Sprint(w.resumeDiamond(run, idempotent))] = true
				}
				// No workflow, no step begun, and each of four steps running and done.
				if concurrency == 1 {
					testkit.Equal(t, "journals met", len(met), 2+2*len(diamondSteps))
				}
			})
		}
	}
}

func TestDiamondKilledInsideEachStepRunsNoFinishedStepAgain(t *testing.T) {
	t.Parallel()
	for _, idempotent := range []bool{true, false} {
		for _, name := range diamondSteps {
			t.Run(fmt.Sprintf("idempotent=%t/%s", idempotent, name), func(t *testing.T) {
				w := serving(t, setup{})
				run := w.diamondRequest(idempotent, "")
				w.write(string(name)+".hold", "")
				testkit.Call(w.RunWorkflow(w.ctx, run)).OK(t)
				orphan := w.child(string(name) + ".pid")
				w.crash()
				testkit.Check(t, os.Remove(w.home.Path(string(name)+".hold")))
				testkit.Equal(t, "at the kill", w.resumeDiamond(run, idempotent)[name], api.RunRunning)
				testkit.Equal(t, "its runs", len(w.read(string(name))), 2)
				testkit.Equal(t, "the first run is gone", orphan.Gone(), true)
			})
		}
	}
}

func TestStepRunsAgainOnlyOnceItsOrphanIsGone(t *testing.T) {
	w := serving(t, setup{})
	id := w.flow(`
steps:
  a:
    idempotent: yes
    run: |
      if test -e pid; then cat left; exit; fi
      exec >/dev/null 2>&1
      trap 'sleep 0.3; echo gone >left; exit' TERM
      echo $$ >pid
      while :; do sleep 0.01 || :; done`)
	w.child("pid")
	w.crash()
	w.start(setup{})
	testkit.Equal(t, "result", w.flowEnds(id, api.RunSucceeded).Result, "gone")
}

func TestPauseParksAWorkflowAndAdmitsNoStep(t *testing.T) {
	w := serving(t, setup{})
	id := w.flow("steps: {a: {run: '" + untilGo + "; echo a >>ran'}, b: {needs: a, run: echo b >>ran}}")
	w.stepRuns(id, "a", 1)
	w.signal(syscall.SIGTERM)
	testkit.Until(t, "the checkpoint", func() bool {
		_, err := w.RunWorkflow(w.ctx, w.flowRequest("steps: {a: {run: 'true'}}"))
		return api.KindOf(err) == api.Unavailable
	})
	w.write("go", "")
	testkit.Equal(t, "exit status", w.exit(), 0)
	testkit.Equal(t, "ran before the exit", w.read("ran"), "a\n")
	w.start(setup{})
	testkit.Equal(t, "parked", w.health().LastPause.Parked > 0, true)
	w.flowEnds(id, api.RunSucceeded)
	testkit.Equal(t, "ran", w.read("ran"), "a\nb\n")
}

func TestResumeGetsThreeAttemptsWhichNoPauseSpends(t *testing.T) {
	hasty := setup{SettleLimit: time.Millisecond}
	w := serving(t, hasty)
	id := w.flow("steps: {a: {idempotent: true, run: exec sleep 600}}")
	const pauses = 4
	for attempt := 1; attempt <= pauses+4; attempt++ {
		if w.stepRuns(id, "a", attempt); attempt <= pauses {
			w.signal(syscall.SIGTERM)
			w.exit()
		} else {
			w.crash()
		}
		w.start(hasty)
	}
	flow := w.flowEnds(id, api.RunFailed)
	testkit.Equal(t, "reason", flow.Reason, "it was not resumed: the daemon crashed again after each of 3 attempts")
	testkit.Equal(t, "attempts", flow.Steps[0].Attempts, pauses+4)
	w.warns("fails, since it was not resumed")
	testkit.Equal(t, "warnings", w.logged("got no further after its last resume"), 2)
	testkit.Equal(t, "errors", w.logged("fails, since it was not resumed"), 1)
}

func TestWorkflowThatMayNotResumeFailsWithTheReason(t *testing.T) {
	t.Parallel()
	for reason, meanwhile := range map[string]func(*world){
		"turned off by workflows.enabled": func(w *world) { w.write("config.yaml", "workflows: {enabled: no}") },
		`there is no agent named "a"`:     func(w *world) { testkit.Call(w.database().Exec("DELETE FROM agents WHERE name = 'a'")).OK(w.t) },
	} {
		t.Run(reason, func(t *testing.T) {
			w := serving(t, setup{})
			const yaml = "steps: {a: {idempotent: true, run: exec sleep 600}, ask: {prompt: p}, b: {needs: a, run: touch ran}}"
			run := w.flowRequest(yaml)
			run.Starter.Agent = "a"
			id := w.flowFor(run.Starter, yaml)
			w.stepRuns(id, "a", 1)
			w.stepRuns(id, "ask", 1)
			w.crash()
			meanwhile(w)
			w.start(setup{})
			flow := w.flowEnds(id, api.RunFailed)
			says(t, flow.Reason, reason)
			testkit.Equal(t, "steps", states(flow), "a interrupted, ask cancelled, b skipped")
			_, err := w.RunWorkflow(w.ctx, run)
			says(t, fmt.Sprint(err), reason)
		})
	}
}

func TestStepsKeepTheStartersEnvironmentInMemoryAndItsPathAndHomeOverAReboot(t *testing.T) {
	w := serving(t, setup{})
	run := w.flowRequest(`steps: {a: {idempotent: true, run: 'echo "${#SECRET} $HOME ${PATH%%:*}" >>saw; ` + untilGo + `'}}`)
	run.Env = []string{"SECRET=hunter2", "ODD=\xff", "HOME=/home/starter", "PATH=/starter:" + os.Getenv("PATH")}
	id := testkit.Call(w.RunWorkflow(w.ctx, run)).OK(t).ID
	for attempt, reboot := range []bool{false, true} {
		testkit.Until(t, "the step", func() bool { return strings.Count(w.read("saw"), "\n") > attempt })
		if w.crash(); reboot {
			testkit.Check(t, os.RemoveAll(w.home.MemoryDir()))
			w.write("go", "")
		}
		w.start(setup{})
	}
	w.flowEnds(id, api.RunSucceeded)
	testkit.Equal(t, "saw", w.read("saw"), "7 /home/starter /starter\n7 /home/starter /starter\n0 /home/starter /starter\n")

	run.Key = ""
	w.flowEnds(testkit.Call(w.RunWorkflow(w.ctx, run)).OK(t).ID, api.RunSucceeded)
	w.awaitEmpty(w.home.MemoryDir())
	encoded := bytes.Trim(testkit.Call(run.Env.MarshalJSON()).OK(t), `"`)
	testkit.Check(t, filepath.WalkDir(w.home.Dir, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("hunter2")) || bytes.Contains(content, encoded) {
			t.Errorf("%s holds the environment", path)
		}
		return err
	}))
}
