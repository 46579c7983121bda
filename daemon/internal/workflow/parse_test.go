package workflow

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

func parse(text string) (Plan, error) {
	return Parse(api.WorkflowFile{Path: "dir/nightly.yaml", Content: []byte(text)})
}

const clean = `steps:
  build:
    timeout: 90s
    idempotent: true
    run: |
      make
      docker inspect -f '{{.Id}}' app
  test:
    run: "true"
  review:
    needs: [build, test]
    prompt: Read ${{ steps.build.output }} and {{ user.name }}
`

func TestFileIsReadAsPeopleSaveAndTypeIt(t *testing.T) {
	want := Plan{Name: "nightly", Concurrency: 4, Steps: []Step{
		{Name: "build", Run: "make\ndocker inspect -f '{{.Id}}' app", Timeout: 90 * time.Second, Idempotent: true},
		{Name: "test", Run: "true"},
		{Name: "review", Needs: []int{0, 1}, Prompt: Template{{Text: "Read "}, {Use: AsText, Step: 0}, {Text: " and {{ user.name }}"}}},
	}}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":               clean,
		"BOM and CRLF":        "\ufeff" + with("\n", "\r\n"),
		"UTF-16":              testkit.Call(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)).OK(t),
		"no-break spaces":     with("    ", "\u00a0\u00a0\u00a0\u00a0"),
		"markers":             "---\n\n# why\n" + clean + "\n\n---\n",
		"letter case":         with("steps", "Steps", "timeout", "TIMEOUT", "[build", "[BUILD", "90s", "90S"),
		"other spellings":     with("90s", "90", "idempotent: true", "idempotent: Yes", `"true"`, "true", "${{ steps.build.output }}", "{{steps.build.output}}"),
		"needs with a comma":  with("[build, test]", "test, build"),
		"needs as lines":      with("[build, test]", "\n      - build\n      - test"),
		"needs that are used": with("[build, test]", "test"),
		"comments":            with(`"true"`, "&same true # it passes", "90s", "90s  #about"),
		"a list":              with("  build:", "  - name: build", "  test:", "  - name: test", "  review:", "  - name: review"),
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, "plan", testkit.Call(parse(text)).OK(t), want) })
	}
}

func chain(steps int) string {
	var text strings.Builder
	text.WriteString("steps:\n  s0: {run: x}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&text, "  s%d: {run: x, needs: s%d}\n", i, i-1)
	}
	return text.String()
}

func TestFileThatCouldNotRunToItsEndIsRefusedWithTheCause(t *testing.T) {
	const a = "steps:\n  a: {run: x}\n"
	bomb := "steps:\n  s: {prompt: &big " + strings.Repeat("x", 1<<20) + "}\n  a: {prompt: *big}\n  b: {prompt: *big}\n  c: {prompt: *big}"
	for text, words := range map[string]string{
		"":                             "nightly.yaml:1: the workflow has no steps",
		"jobs: {}":                     `unknown key "jobs": the nearest valid key is steps`,
		"concurrency: 0\n" + a:         "from 1 to 64",
		"steps:\n\ta: {run: x}":        ":2: this line is indented with a tab",
		"steps:\n- run: x":             "needs a name",
		a + "  A: {run: x}":            ":3: step a is given twice, first on line 2",
		a + "  ../b: {run: x}":         "is not allowed",
		a + "  b:":                     "takes either run",
		a + "  b: {run: x, prompt: y}": "takes either run",
		a + "  b: {shell: x}":          "the nearest valid key is run",
		a + "  b: {run: x, timout: 1}": "the nearest valid key is timeout",
		a + "  b: {run: x, needs: aa}": `:3: step b needs "aa", but there is no such step: the nearest is a`,
		a + "  b: {run: x, needs: b}":  "b needs b",
		a + "  b: {run: x, needs: [a, c]}\n  c: {run: x, needs: d}\n  d: {prompt: '${{ steps.c.output }}'}": ":4: these steps form a cycle, so none could start: c needs d needs c",
		a + "  b: {run: x, timeout: 1h30}":                  `bad value "1h30" for timeout`,
		a + "  b: {run: x, idempotent: maybe}":              "give true or false",
		a + "  b: {run: x, worktree: true}":                 "cannot have a worktree",
		a + "  b: {run: x, dir: ~/src}":                     "nothing in it is expanded",
		a + "  b: {run: x, env: {A-B: c}}":                  "which a shell cannot read",
		a + "  b: {prompt: x, env: {A: b}}":                 "cannot have env or dir",
		a + "  b: {prompt: '${{ steps.z.output }}'}":        `uses the output of "z"`,
		a + "  b: {prompt: '${{ needs.a.outputs.text }}'}":  "write ${{ steps.a.output }}",
		a + "  b: {prompt: '{{ a }}'}":                      "write ${{ steps.a.output }}",
		a + "  b:\n    run: echo ${{ steps.a.output }}":     "env:\n      VALUE: ${{ steps.a.output }}\n    run: echo \"$VALUE\"",
		a + "  b:\n    run: echo '{{a.output}}'":            "would run as code",
		a + "  b:\n    run: echo ${{ env.X }}":              "would run as code",
		a + "  b:\n    run: ! grep x y":                     "put it in quotes",
		a + "  b:\n    run: echo caf\xe9":                   "save the file as UTF-8",
		a + "  b:\n    prompt: Fix issue #12 gently":        `drop "#12 gently" from prompt`,
		a + "  b:\n    run:\n      rm -r old\n      ls src": "write `run: |`",
		chain(api.MaxSteps + 1):                             "over the limit of 1000 steps",
		bomb:                                                "with its aliases written out",
	} {
		testkit.Call(parse(text)).Fails(t, api.Invalid, words)
	}
}

func TestTheExamplesInTheManualParse(t *testing.T) {
	page := testkit.Call(os.ReadFile("../../../docs/workflows.md")).OK(t)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	testkit.Equal(t, "there are examples", len(examples) > 0, true)
	for _, example := range examples {
		testkit.Call(parse(string(example[1]))).OK(t)
	}
}

// play runs a plan on a board. end picks one of the running steps, and its fate.
func play(t testkit.T, plan Plan, end func(running int) (int, api.RunState)) []api.RunState {
	b, states := newBoard(plan), make([]api.RunState, len(plan.Steps))
	for i := range states {
		b.set(i, api.RunPending)
	}
	for running := []int{}; ; {
		for i, ready := b.take(); ready; i, ready = b.take() {
			if states[i] != "" || slices.ContainsFunc(plan.Steps[i].Needs, func(need int) bool { return states[need] != api.RunSucceeded }) {
				t.Fatalf("step %d started out of turn, at %v", i, states)
			}
			states[i], running = api.RunRunning, append(running, i)
		}
		if len(running) != b.running || b.running > plan.Concurrency {
			t.Fatalf("%v run, which the board counts as %d", running, b.running)
		}
		if len(running) == 0 {
			return states
		}
		at, state := end(len(running))
		b.set(running[at], state)
		states[running[at]] = state
		running = slices.Delete(running, at, at+1)
	}
}

func TestExactlyTheStepsWhoseNeedsSucceededRunOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := Plan{Concurrency: rapid.IntRange(1, 4).Draw(t, "concurrency"), Steps: make([]Step, rapid.IntRange(1, 12).Draw(t, "steps"))}
		for i := range plan.Steps {
			plan.Steps[i].Needs = rapid.SliceOfNDistinct(rapid.IntRange(0, len(plan.Steps)-1), 0, 2, rapid.ID).Draw(t, "needs")
		}
		allRan := !slices.Contains(play(t, plan, func(int) (int, api.RunState) { return 0, api.RunSucceeded }), "")
		testkit.Equal(t, "free of cycles", plan.cycle() == nil, allRan)
		states := play(t, plan, func(running int) (int, api.RunState) {
			return rapid.IntRange(0, running-1).Draw(t, "next"), rapid.SampledFrom([]api.RunState{api.RunSucceeded, api.RunSucceeded, api.RunFailed}).Draw(t, "fate")
		})
		for i, step := range plan.Steps {
			blocked := slices.ContainsFunc(step.Needs, func(need int) bool { return states[need] != api.RunSucceeded })
			testkit.Equal(t, fmt.Sprint("step ", i, " was left out"), states[i] == "", blocked)
		}
	})
}

func FuzzAcceptedFileCanRunToItsEnd(f *testing.F) {
	for _, seed := range []string{clean, chain(3), "steps:\n- &a {name: a, run: x, env: {A: '${{ steps.b.file }}'}}\n- {name: b, prompt: y, needs: [[*a]]}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := parse(text)
		if err != nil {
			testkit.Call(plan, err).Fails(t, api.Invalid, "nightly.yaml")
			return
		}
		testkit.Equal(t, "a step never starts", slices.Contains(play(t, plan, func(int) (int, api.RunState) { return 0, api.RunSucceeded }), ""), false)
	})
}
