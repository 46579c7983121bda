package liveness

import (
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/turns"
)

// State is what the watcher must remember of an agent across its own restarts.
type State struct {
	// Down says why the agent is to stay stopped. It is empty if it should run.
	Down Reason `json:"down,omitempty"`
	// Run is nil between two processes.
	Run      *Run   `json:"run,omitempty"`
	Starts   Starts `json:"starts,omitzero"`
	Respawns int    `json:"respawns"`
	// KeepSession is set from a requested respawn until a start succeeds. The
	// session worked a moment ago, so a failure to resume it is the program's.
	KeepSession bool         `json:"keepSession,omitempty"`
	Turns       turns.Ledger `json:"turns"`
	Trouble     Trouble      `json:"trouble,omitzero"`
	// Gates are the causes that are present, also those past their ceiling.
	Gates  []Gate `json:"gates,omitempty"`
	Excuse Excuse `json:"excuse,omitzero"`
	// Overridden is the last anchor that the idle-pane guard counted.
	Overridden time.Time `json:"overridden,omitzero"`
}

// Run is what is known of one process of the agent.
type Run struct {
	StartedAt time.Time `json:"startedAt"`
	ReadyAt   time.Time `json:"readyAt,omitzero"`
	Mode      Mode      `json:"mode"`
	// Credentials is the mtime of the login that it started with.
	Credentials time.Time `json:"credentials,omitzero"`
	// Hooked is set once a hook has fired, and Quit once one says so.
	Hooked bool `json:"hooked,omitempty"`
	Quit   bool `json:"quit,omitempty"`
	// Asking is set while a dialog holds up the start.
	Asking bool `json:"asking,omitempty"`
	// OldError is set while the login error on screen is known to be a past one.
	OldError bool `json:"oldError,omitempty"`

	ProgressAt time.Time `json:"progressAt"`
	// TypedAt is the last key other than a probe, and EscapedAt the Escape that
	// is to cure a hang.
	TypedAt   time.Time `json:"typedAt,omitzero"`
	EscapedAt time.Time `json:"escapedAt,omitzero"`
	// BlockedSince is when a paste began to wait for what perhaps only a person can end.
	BlockedSince time.Time `json:"blockedSince,omitzero"`
	// StuckSince is since when a paste has lain in the box or on the terminal
	// with nothing to excuse it.
	StuckSince time.Time `json:"stuckSince,omitzero"`
	// Taken is the anchor of the last paste that the transcript holds.
	Taken time.Time `json:"taken,omitzero"`
	// Misses counts the pastes in a row that never showed.
	Misses int `json:"misses,omitempty"`
}

// Agent decides for one agent. Decide assumes that its action will be taken,
// so State and Files must be stored before it is.
type Agent struct {
	Name   api.AgentName
	Config config.Monitor
	State
	Files Files

	watch watch
}

// Absorb takes in the agent's events; see turns.Ledger.Fold for their order.
func (a *Agent) Absorb(hooks, transcript []kinds.Event, now time.Time) {
	if a.Run == nil || len(hooks)+len(transcript) == 0 {
		return
	}
	a.Turns.Fold(hooks, transcript)
	a.Run.Hooked = a.Run.Hooked || len(hooks) > 0
	a.Run.ProgressAt, a.watch.idleSince = now, time.Time{}
	for _, event := range hooks {
		a.Run.Quit = a.Run.Quit || event.Kind == kinds.Quit
		a.noteService(event, now)
	}
	for _, event := range transcript {
		// A call's line may lag behind the hook of a later failure. An answer's
		// cannot, and stands in for a Stop hook that was lost.
		if !a.Run.Hooked || event.Kind == kinds.Answered {
			a.noteService(event, now)
		}
	}
	a.noteVerified()
}

// Decide judges the agent and picks the next action.
func (a *Agent) Decide(f Facts, now time.Time) Decision {
	a.noteStartHeld(now)
	if d, decided := a.lifecycle(f, now); decided {
		return d
	}
	f.Pane.OutputAt = a.watch.lastOutput(f.Pane.OutputAt, now)
	a.note(f, now)
	a.noteReceipt(f, now)
	if a.watch.absences >= a.Config.AgentDeadThreshold || a.Run.Misses >= a.Config.AgentDeadThreshold {
		return respawn(TargetAbsent)
	}
	if a.Run.ReadyAt.IsZero() {
		if d, starting := a.starting(f, now); starting {
			return d
		}
	}
	a.settle(f, now)
	if d, frozen := a.frozen(f, now); frozen {
		return d
	}
	if f.Respawn && a.RespawnWait(f, now) == "" {
		return respawn(Requested)
	}
	if a.shouldWake(f, now) {
		return Decision{Judgement: Judgement{Verdict: Waiting, Reason: Frozen}, Action: Continue, Wait: WaitScreen}
	}
	gate, gated := a.updateGates(f, now)
	var d Decision
	if gated {
		d.Judgement, a.Files = gate.judgement(), a.Files.unmarked()
	} else if d = a.judge(f, now); d.Action != DoNothing {
		return a.typing(d, now)
	}
	held := gated && !f.Holds.onTrial(a.Name, a.Files.Failure)
	if a.stuck(f, held || d.Verdict == Blocked, now) {
		return respawn(PasteStuck)
	}
	return a.typing(a.work(d, f, held, now), now)
}

func respawn(reason Reason) Decision {
	return Decision{Judgement: Judgement{Verdict: Respawn, Reason: reason}, Action: End}
}

// judge is what applies when no gate stands: a hang, then the ladder.
func (a *Agent) judge(f Facts, now time.Time) Decision {
	if d, hung := a.hung(f, now); hung {
		return d
	}
	if files := &a.Files; files.Anchor.Sub(a.Run.Taken).Abs() < time.Millisecond && files.Signals.After(files.Anchor) == "" && files.Age(a.Excuse, now) > a.Config.Watcher.Grace {
		// It reacted, whatever the mtimes say: the clock stepped back unseen.
		files.Anchor = time.Time{}
	}
	pasted := a.Turns.Pasted()
	unentered := pasted != nil && pasted.Pending() && pasted.Paste.Anchored && pasted.Paste.Enters == 0
	if unentered && (f.Pane.Reading == ReadFailed || f.Pane.Box == kinds.OurText) {
		// Enter is still to be pressed, so the agent has had nothing to react to.
		a.excuse(max(0, a.Files.Age(a.Excuse, now)))
	}
	var d Decision
	d.Judgement, a.Files = Step(a.Files, Rung{
		Excuse: a.Excuse, Pane: a.Pane(f, now), Retrying: f.Pane.Retrying != "",
		Pending: pasted != nil && pasted.Pending() && !pasted.Unwanted && !pasted.Command, Counted: a.Overridden.Equal(a.Files.Anchor),
	}, a.Config.Watcher, now)
	if d.Guard == Suppress {
		a.Overridden = a.Files.Anchor
	}
	switch {
	case d.Verdict == Respawn:
		d.Action = End
	case d.Verdict == Resubmit && a.Pane(f, now) == PaneIdle && f.Pane.Unread == 0:
		d.Action = a.repaste(pasted, f)
	}
	return d
}

func (a *Agent) typing(d Decision, now time.Time) Decision {
	switch d.Action {
	case Probe:
		a.watch.probedAt = now
	case Repaste, Enter, Clear, Escape, Dismiss, Compact:
		a.Run.TypedAt, a.watch.idleSince = now, time.Time{}
	default:
	}
	if d.Action == Compact {
		a.Trouble.CompactedAt = now
	}
	return d
}

func (a *Agent) settle(f Facts, now time.Time) {
	pane := a.Pane(f, now)
	view := turns.View{
		Idle: pane == PaneIdle || pane == PaneTyping, Box: f.Pane.Box,
		Quiet: a.quiet(f, a.Config.Watcher.ReceiptWait, now), Calm: a.quiet(f, calm, now),
	}
	pasted := a.Turns.Pasted()
	for _, t := range a.Turns.Settle(view, now) {
		a.failed(t, now)
	}
	if pasted != nil && pasted.Pending() && a.Turns.Pasted() == nil {
		// The paste was withdrawn, so there is nothing to react to.
		a.Files.Anchor = time.Time{}
	}
	if view.Idle && len(a.Turns.Open) == 0 {
		a.Run.EscapedAt = time.Time{}
	}
}
