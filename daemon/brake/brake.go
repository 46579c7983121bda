// Package brake keeps which agents are suspended. It uses one file for each, so
// the command line, the watcher and the daemon need nothing of each other.
package brake

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

// Cause is who suspended an agent.
type Cause string

// The causes.
const (
	ByUser   Cause = "user"
	ByBudget Cause = "budget"
	// ByDamage stands in for a file that cannot be read: a brake fails closed.
	ByDamage Cause = "damage"
)

// State is one agent's brake.
type State struct {
	// By is empty unless the agent is suspended.
	By    Cause     `json:"by,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// RefilledAt is the last resume that followed a spent budget.
	RefilledAt time.Time `json:"refilledAt,omitzero"`
	// Past are the latest suspensions that have ended.
	Past []Span `json:"past,omitempty"`
}

// Span is one suspension.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

const keptSpans = 20

// On reports whether the agent is suspended.
func (s State) On() bool { return s.By != "" }

// Suspended is the state after a suspend. A spent budget outranks the user's
// word, since only the resume that follows it gives a new one.
func (s State) Suspended(by Cause, now time.Time) State {
	if !s.On() || s.By == ByDamage {
		s.By, s.Since = by, now
	} else if by == ByBudget {
		s.By = by
	}
	return s
}

// Resumed is the state after a resume.
func (s State) Resumed(now time.Time) State {
	if s.By == ByBudget {
		s.RefilledAt = now
	}
	if !s.Since.IsZero() {
		s.Past = slices.Concat(s.Past[max(0, len(s.Past)-keptSpans+1):], []Span{{s.Since, now}})
	}
	s.By, s.Since = "", time.Time{}
	return s
}

// Active returns for how much of the time since from the agent was not suspended.
func (s State) Active(from, now time.Time) time.Duration {
	active := now.Sub(from)
	after := func(t time.Time) time.Duration { return max(0, t.Sub(from)) }
	for _, span := range s.Past {
		active -= after(span.To) - after(span.From)
	}
	if s.On() {
		active -= after(now) - after(s.Since)
	}
	return active
}

// Brake is the file of one agent that the user started. It holds its children too.
type Brake struct {
	home home.Home
	name api.AgentName
	// Path is the file, for those who follow it.
	Path string
}

// Of returns an agent's brake. It touches no file.
func Of(h home.Home, name api.AgentName) Brake {
	return Brake{h, name, h.Path(string(name) + "-brake.json")}
}

// Read returns the state.
func (b Brake) Read() (s State) {
	text, err := os.ReadFile(b.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}
	}
	if err != nil || json.Unmarshal(text, &s) != nil {
		return State{By: ByDamage}
	}
	return s
}

// Suspend puts the brake on, and reports whether it was off.
func (b Brake) Suspend(by Cause) (changed bool, err error) {
	return b.change("suspend", func(s State) State { return s.Suspended(by, time.Now()) })
}

// Resume takes the brake off, and reports whether it was on.
func (b Brake) Resume() (changed bool, err error) {
	return b.change("resume", func(s State) State { return s.Resumed(time.Now()) })
}

func (b Brake) change(verb string, step func(State) State) (changed bool, err error) {
	if err := b.name.Validate(); err != nil {
		return false, err
	}
	if b.name.Task() != "" {
		return false, api.Errorf(api.Invalid, "%s is the child of a task: %s the agent that it works for, or cancel the task", b.name, verb)
	}
	lock := flock.New(b.home.Path("brakes.lock"))
	if err := lock.Lock(); err != nil {
		return false, fmt.Errorf("cannot %s agent %q: %w", verb, b.name, err)
	}
	defer func() { _ = lock.Unlock() }()
	before := b.Read()
	after := step(before)
	if after.By == before.By {
		return false, nil
	}
	text, err := json.Marshal(after)
	if err == nil {
		err = renameio.WriteFile(b.Path, text, 0o600, renameio.WithTempDir(b.home.Dir))
	}
	if err != nil {
		return false, fmt.Errorf("cannot %s agent %q: %w", verb, b.name, err)
	}
	return after.On() != before.On(), nil
}
