package workflow

import (
	"fmt"
	"slices"
	"strings"

	"rouse/daemon/api"
)

// maxResultBytes is within what an agent is shown of one result.
const maxResultBytes = 64 << 10

// judge names the end of a workflow that nobody stopped.
func judge(steps []api.Step) (state api.RunState, reason string) {
	for _, state := range []api.RunState{api.RunFailed, api.RunInterrupted, api.RunCancelled} {
		if i := slices.IndexFunc(steps, func(s api.Step) bool { return s.State == state }); i >= 0 {
			return state, fate(steps[i])
		}
	}
	return api.RunSucceeded, ""
}

func fate(s api.Step) string {
	verb := "was " + string(s.State)
	if s.State == api.RunFailed {
		verb = "failed"
	}
	return strings.TrimSuffix(fmt.Sprintf("step %s %s: %s", s.Name, verb, s.Reason), ": ")
}

// title introduces a result to the agent that is owed it.
func title(w api.Workflow) string {
	text := fmt.Sprintf("Workflow %s (%q): %s.", w.ID, w.Name, w.State)
	if w.State != api.RunSucceeded {
		text += fmt.Sprintf(" `rouse workflow retry %s` would run the steps that did not succeed.", w.ID)
	}
	return text
}

// result says what went wrong, and gives the outputs of the final steps. One
// output and nothing else is given bare.
func result(w api.Workflow, outputs []api.Step) string {
	var blocks []string
	for _, step := range w.Steps {
		if step.State == api.RunFailed || step.State == api.RunInterrupted {
			blocks = append(blocks, strings.TrimSpace(fmt.Sprintf("== %s\n%s", fate(step), step.Log)))
		}
	}
	bare := len(blocks) == 0 && len(outputs) == 1
	for _, step := range outputs {
		block := strings.TrimRight(string(step.Output), "\n")
		if step.Dropped > 0 {
			block = fmt.Sprintf("[the first %d bytes were not kept]\n%s", step.Dropped, block)
		}
		if !bare {
			block = fmt.Sprintf("== %s\n%s", step.Name, block)
		}
		blocks = append(blocks, block)
	}
	text := strings.Join(blocks, "\n\n")
	if len(text) >= maxResultBytes {
		text = fmt.Sprintf("%s\n[cut here; `rouse workflow show %s STEP` prints all of a step's output]", text[:maxResultBytes], w.ID)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
