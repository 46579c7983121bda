package limits

import (
	"fmt"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
)

func (w world) workflow(text string) rig.Result {
	w.t.Helper()
	return w.Begin(text, "workflow", "run", "--wait", "-")()
}

func (w world) workflowsStored() int { return len(rig.JSON[[]api.Workflow](w.Rig, "workflow list")) }

// steps has each step write one line to the file ran.
func steps(count int, body func(n int) string) string {
	var text strings.Builder
	text.WriteString("steps:\n")
	for n := range count {
		fmt.Fprintf(&text, "  s%d: {run: 'echo >>ran', %s}\n", n, body(n))
	}
	return text.String()
}

func TestWorkflowHas1000Steps64AtOnce(t *testing.T) {
	w := running(t)
	wide := func(int) string { return "" }
	w.refused(w.workflow(steps(1001, wide)), "1000 steps")
	w.refused(w.workflow("concurrency: 65\n"+steps(1, wide)), "64")
	equal(t, "the workflows stored", w.workflowsStored(), 0)
	w.Output(w.workflow("concurrency: 64\n" + steps(1000, wide)))
	equal(t, "the steps that ran", len(rig.Read(w.Path("ran"))), 1000)
}

func TestWorkflowFileHas4MiB(t *testing.T) {
	w := running(t)
	const quick = "steps: {one: {run: echo ran}}\n"
	w.refused(w.workflow(padded(quick, 4*miB+1)), "4 MiB")
	repeated := "steps:\n  s: &big {run: 'true " + strings.Repeat("x", 100*kiB) + "'}\n"
	for n := range 999 {
		repeated += fmt.Sprintf("  s%d: *big\n", n)
	}
	w.refused(w.workflow(repeated), "4 MiB")
	w.refusesHostileYAML(4*miB, []string{"steps:"}, w.workflow, "stdin")
	w.refusesHostileYAML(64*kiB, []string{"steps:\n a:\n  run: x\n  needs:", "steps:\n a:\n  run: x\n  env:"}, w.workflow, "stdin")
	equal(t, "the workflows stored", w.workflowsStored(), 0)
	equal(t, "whether the largest file ran", strings.Contains(w.Output(w.workflow(padded(quick, 4*miB))), "ran"), true)
}

func TestWorkflowFileHas250000Items(t *testing.T) {
	w := running(t)
	// Beside its comments the file has four colons and two braces.
	file := func(items int) string {
		return "name: many\nsteps: {one: {run: 'true'}}\n" + strings.Repeat("# x\n", items-6)
	}
	w.Output(w.workflow(file(250_000)))
	w.refused(w.workflow(file(250_001)), "250")
	// This is the most that the parser is given to hold.
	w.refused(w.workflow("steps: ["+strings.Repeat("a,", 250_000-2)+"]"), "stdin:1:")
}

func TestScriptAndOutputInAVariableHave120KiB(t *testing.T) {
	w := running(t)
	script := func(size int) string {
		return "steps: {one: {run: 'true " + strings.Repeat("x", size-len("true ")) + "'}}"
	}
	w.Output(w.workflow(script(120 * kiB)))
	w.refused(w.workflow(script(120*kiB+1)), "120 KiB")

	const passed = `
steps:
  make: {run: head -c %d /dev/zero | tr '\0' x}
  use:
    env: {TEXT: "${{ steps.make.%s }}"}
    run: %s | wc -c >got`
	failsFor := func(result rig.Result, cause string) {
		t.Helper()
		if said := result.Stdout + result.Stderr; result.Code != 1 || !strings.Contains(said, cause) {
			t.Errorf("want a failure that names %s, got exit code %d: %.600s", cause, result.Code, said)
		}
	}
	for reference, limit := range map[string]struct {
		size       int
		use, cause string
	}{"output": {120 * kiB, `printf %s "$TEXT"`, "120 KiB"}, "file": {miB, `cat "$TEXT"`, "1 MiB"}} {
		w.Output(w.workflow(fmt.Sprintf(passed, limit.size, reference, limit.use)))
		failsFor(w.workflow(fmt.Sprintf(passed, limit.size+1, reference, limit.use)), limit.cause)
		equal(t, "what the step got as "+reference, rig.Read(w.Path("got")), fmt.Sprintln(limit.size))
	}
}

func TestResultOfAWorkflowHolds64KiBOfOutput(t *testing.T) {
	w := running(t)
	const loud = `{run: head -c 1000000 /dev/zero | tr '\0' @}`
	if kept := strings.Count(w.Output(w.workflow("steps: {a: "+loud+", b: "+loud+"}")), "@"); kept > 64*kiB || kept < 32*kiB {
		t.Errorf("the result holds %d bytes of output", kept)
	}
}
