package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"rouse/daemon/proc"
	"rouse/watcher/e2e/poll"
)

// Control is the directory through which a test drives one agent, across all its
// launches. The empty one belongs to a stand-in that nobody drives.
type Control string

// EventKind says what the stand-in saw or did.
type EventKind string

// The kinds of event, with what their Text holds.
const (
	Started      EventKind = "started"       // "fresh" or "resume"
	Overlapped   EventKind = "overlapped"    // nothing; the launch before still ran at this start
	Ready        EventKind = "ready"         // nothing
	Switched     EventKind = "switched"      // nothing; Revision is in force
	Pasted       EventKind = "pasted"        // one bracketed piece
	Swallowed    EventKind = "swallowed"     // nothing
	EnterIgnored EventKind = "enter-ignored" // nothing
	Escaped      EventKind = "escaped"       // nothing
	DialogOpened EventKind = "dialog-opened" // the Dialog
	DialogKey    EventKind = "dialog-key"    // the key or paste
	Enqueued     EventKind = "enqueued"      // a prompt entered during a turn
	Refused      EventKind = "refused"       // the prompt
	Prompted     EventKind = "prompted"      // the prompt of a turn that began
	Called       EventKind = "called"        // the command
	Answered     EventKind = "answered"      // the answer
	Failed       EventKind = "failed"        // the Failure
	Commanded    EventKind = "commanded"     // a slash or shell command
	Signalled    EventKind = "signalled"     // the signal
	Exited       EventKind = "exited"        // the status
)

// Event is one line of the log.
type Event struct {
	Kind EventKind
	Text string `json:",omitempty"`
	At   time.Time
	// Launch counts the starts, from 1.
	Launch   int
	Process  proc.ID
	Session  string
	Revision int
}

type switches struct {
	Revision int
	Every    Faults
	ByLaunch map[int]Faults
}

// Args returns the arguments that put a stand-in under this control.
func (c Control) Args() []string { return []string{"--control", string(c)} }

// Set replaces the faults of the running launch and all later ones, except those
// given to SetLaunch. It returns once they are in force.
func (c Control) Set(ctx context.Context, faults Faults) error {
	return c.change(ctx, func(s *switches) { s.Every = faults })
}

// SetLaunch replaces the faults of one launch, running or still to come.
func (c Control) SetLaunch(ctx context.Context, launch int, faults Faults) error {
	return c.change(ctx, func(s *switches) { s.ByLaunch[launch] = faults })
}

func (c Control) change(ctx context.Context, edit func(*switches)) error {
	next := c.switches()
	next.Revision++
	edit(&next)
	if err := renameio.WriteFile(c.path("faults.json"), encode(next), 0o600); err != nil {
		return err
	}
	// A launch reads the file after it logs its start, so a later one needs no signal.
	starts := c.Events(Started)
	if len(starts) == 0 {
		return nil
	}
	running := starts[len(starts)-1].Process
	return errors.Join(running.Signal(syscall.SIGUSR1), poll.Until(ctx, func() bool {
		return running.Gone() || slices.ContainsFunc(c.Events(Switched), func(e Event) bool { return e.Revision >= next.Revision })
	}))
}

func (c Control) switches() switches {
	current := switches{ByLaunch: map[int]Faults{}}
	if data, err := os.ReadFile(c.path("faults.json")); err == nil {
		_ = json.Unmarshal(data, &current)
	}
	return current
}

// Events returns the log so far: the given kinds of event, or all.
func (c Control) Events(kinds ...EventKind) []Event {
	return slices.DeleteFunc(readLines[Event](c.path("events.jsonl")), func(e Event) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, e.Kind)
	})
}

// Await returns the events of one kind, once there are at least count.
func (c Control) Await(ctx context.Context, kind EventKind, count int) ([]Event, error) {
	var events []Event
	err := poll.Until(ctx, func() bool {
		events = c.Events(kind)
		return len(events) >= count
	})
	if err != nil {
		return events, fmt.Errorf("the stand-in logged %q %d times, not %d: %w", kind, len(events), count, err)
	}
	return events, nil
}

// path is empty without a directory, so that every use of it fails quietly.
func (c Control) path(name string) string {
	if c == "" {
		return ""
	}
	return filepath.Join(string(c), name)
}
