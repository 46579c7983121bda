// Package workflow runs graphs of shell and agent steps. A step's start and end
// are stored in the very writes that start and end its task, so the journal is
// right after any crash.
package workflow

import (
	"slices"
	"time"

	"rouse/daemon/api"
)

// Plan is a workflow file once it has been checked.
type Plan struct {
	Name        string `json:"name"`
	Concurrency int    `json:"concurrency"`
	Steps       []Step `json:"steps"`
}

// Step has either Run or Prompt.
type Step struct {
	Name   api.StepName `json:"name"`
	Run    string       `json:"run,omitempty"`
	Prompt Template     `json:"prompt,omitempty"`
	// Needs are places in Plan.Steps, and include each step whose output it uses.
	Needs      []int               `json:"needs,omitempty"`
	Env        map[string]Template `json:"env,omitempty"`
	Dir        string              `json:"dir,omitempty"`
	Timeout    time.Duration       `json:"timeout,omitempty"`
	Idempotent bool                `json:"idempotent,omitempty"`
	Worktree   bool                `json:"worktree,omitempty"`
}

func (s Step) forAgent() bool { return s.Prompt != nil }

// dependents is the reverse of Needs.
func (p Plan) dependents() [][]int {
	dependents := make([][]int, len(p.Steps))
	for i, step := range p.Steps {
		for _, need := range step.Needs {
			dependents[need] = append(dependents[need], i)
		}
	}
	return dependents
}

// cycle returns steps that each need the next, the first again as the last.
func (p Plan) cycle() []int {
	var path []int
	seen, cleared := make([]bool, len(p.Steps)), make([]bool, len(p.Steps))
	var loops func(int) bool
	loops = func(i int) bool {
		if cleared[i] {
			return false
		}
		if path = append(path, i); seen[i] {
			path = path[slices.Index(path, i):]
			return true
		}
		if seen[i] = true; slices.ContainsFunc(p.Steps[i].Needs, loops) {
			return true
		}
		path, cleared[i] = path[:len(path)-1], true
		return false
	}
	for i := range p.Steps {
		if loops(i) {
			return path
		}
	}
	return nil
}

// board decides which steps may start. Each change costs only as much as the
// step has dependents.
type board struct {
	concurrency int
	dependents  [][]int
	states      []api.RunState
	// unmet counts the needs of each step that have not succeeded.
	unmet []int
	// ready may hold steps that are no longer pending.
	ready   []int
	running int
}

func newBoard(p Plan) *board {
	b := &board{concurrency: p.Concurrency, dependents: p.dependents(), states: make([]api.RunState, len(p.Steps))}
	for _, step := range p.Steps {
		b.unmet = append(b.unmet, len(step.Needs))
	}
	return b
}

// set takes note of a step's state. Success is final.
func (b *board) set(i int, state api.RunState) {
	before := b.states[i]
	if before == state {
		return
	}
	if b.states[i] = state; before == api.RunRunning {
		b.running--
	}
	switch {
	case state == api.RunRunning:
		b.running++
	case state == api.RunPending && b.unmet[i] == 0:
		b.ready = append(b.ready, i)
	case state == api.RunSucceeded:
		for _, next := range b.dependents[i] {
			if b.unmet[next]--; b.unmet[next] == 0 {
				b.ready = append(b.ready, next)
			}
		}
	}
}

// take returns a step to start, and counts it as running. With none to take and
// none running, the workflow is over.
func (b *board) take() (int, bool) {
	for len(b.ready) > 0 && b.running < b.concurrency {
		i := b.ready[0]
		if b.ready = b.ready[1:]; b.states[i] == api.RunPending {
			b.set(i, api.RunRunning)
			return i, true
		}
	}
	return 0, false
}
