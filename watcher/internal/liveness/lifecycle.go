package liveness

import (
	"time"

	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/turns"
)

// Mode is how a process comes by its session.
type Mode string

// The modes.
const (
	// Begin starts a session that holds no conversation yet.
	Begin  Mode = "begin"
	Resume Mode = "resume"
	// Replace starts a new session, which takes the old one's place once ready.
	Replace Mode = "replace"
)

// Starts is the back-off between processes.
type Starts struct {
	// Failures counts the starts in a row that failed or did not last.
	Failures int `json:"failures,omitempty"`
	// Refusals counts the resumes in a row that the agent itself gave up on.
	Refusals int `json:"refusals,omitempty"`
	// Kills counts the processes in a row that a signal ended soon after their start.
	Kills     int       `json:"kills,omitempty"`
	NotBefore time.Time `json:"notBefore,omitzero"`
}

const (
	// maxRefusals is how often a session may fail to resume before a fresh one
	// is tried.
	maxRefusals = 3
	// crashLoop is how many failed starts in a row call for a person.
	crashLoop = 3
	// killLoop is how many such kills are taken for a fault, like a segfault, and
	// no longer for somebody's doing.
	killLoop = 50
	// lasting is how long a process must live for its start to have held.
	lasting = 30 * time.Second
	// statusWait is how long a box must be up to count as ready with no status.
	statusWait = time.Second
)

// lifecycle decides while there is no live process to judge.
func (a *Agent) lifecycle(f Facts, now time.Time) (Decision, bool) {
	switch {
	case a.Down != "":
		d := Decision{Judgement: Judgement{Verdict: Stopped, Reason: a.Down}, Wait: WaitStopped}
		if a.Run != nil {
			d.Action = End
		}
		a.Gates = nil
		return d, true
	case f.Brake != "":
		return a.suspended(f, now), true
	case a.Run == nil && f.Held:
		return Decision{Judgement: Judgement{Verdict: Waiting, Reason: AwaitingWord}, Wait: WaitStart}, true
	case a.Run == nil && now.Before(a.Starts.NotBefore):
		return Decision{Judgement: Judgement{Verdict: Waiting, Reason: StartBackoff, Due: a.Starts.NotBefore}, Wait: WaitStart}, true
	case a.Run == nil:
		return Decision{Judgement: Judgement{Verdict: Waiting, Reason: Starting}, Action: Start, Wait: WaitStart}, true
	case f.Process.Gone:
		return respawn(ProcessExited), true
	}
	return Decision{}, false
}

// starting decides until the agent is ready. A paste sent any sooner is cut.
func (a *Agent) starting(f Facts, now time.Time) (Decision, bool) {
	run := a.Run
	since(&a.watch.boxSince, f.Pane.Box != kinds.NoBox, now)
	if f.Pane.Box != kinds.NoBox && (f.Pane.Status != kinds.NoStatus || lasted(a.watch.boxSince, statusWait, now)) {
		run.ReadyAt, run.Asking, run.OldError = now, false, run.Mode == Resume
		a.Starts.Refusals, a.KeepSession = 0, false
		if run.Mode == Replace {
			a.Trouble.Remedy = NoRemedy
			a.Turns.Forgotten(now)
		}
		return Decision{}, false
	}
	if f.Pane.Dialog != kinds.NoDialog {
		run.Asking, run.ProgressAt = true, now
		gate, _ := a.updateGates(f, now)
		return Decision{Judgement: gate.judgement(), Wait: WaitDialog}, true
	}
	if f.Pane.Reading == ReadOK && !f.Pane.Blank && lasted(run.ProgressAt, statusWait, now) {
		// The dialog was answered, and the start has gone on.
		run.Asking, a.Gates = false, nil
	}
	due := later(run.StartedAt, run.ProgressAt).Add(a.Config.Watcher.StartTimeout)
	if !now.Before(due) && f.Pane.Reading == ReadOK && !a.personActive(f, now) {
		return respawn(StartTimeout), true
	}
	return Decision{Judgement: Judgement{Verdict: Waiting, Reason: Starting, Due: due}, Wait: WaitStart}, true
}

// NextMode says how to start, given whether the session holds a conversation.
func (a *Agent) NextMode(conversation bool) Mode {
	switch {
	case !conversation:
		return Begin
	case a.Starts.Refusals >= maxRefusals && !a.KeepSession || a.Trouble.Remedy == FreshSession:
		return Replace
	}
	return Resume
}

// Launched records that a process is about to start.
func (a *Agent) Launched(mode Mode, credentials, now time.Time) {
	a.Run = &Run{StartedAt: now, ProgressAt: now, Mode: mode, Credentials: credentials}
	a.watch = watch{aloneSince: a.watch.aloneSince}
	if mode != Replace && a.Trouble.Remedy != CompactOnce {
		a.Trouble.Remedy = NoRemedy
	}
	if mode == Begin {
		a.Turns.Forgotten(now)
	}
	// A paste to the last process is no stimulus to this one.
	a.Files = a.Files.unmarked()
	a.Files.Anchor = time.Time{}
}

// Up records that the user wants the agent running, and has perhaps mended it.
func (a *Agent) Up() {
	a.Starts.NotBefore = time.Time{}
	if a.Down != "" {
		a.Down, a.Starts, a.Trouble, a.Files.Failure = "", Starts{}, Trouble{}, Marker{}
		a.KeepSession = false
	}
}

// Exit is how a process ended.
type Exit struct {
	// Code is its exit status. It is nil after a signal, and when nobody saw it.
	Code *int `json:"code,omitempty"`
}

// own reports whether the process chose to exit. A shell's way of passing on a
// signal is a status above 128.
func (e Exit) own() bool { return e.Code != nil && *e.Code < 128 }

var breakReasons = map[Reason]string{
	ProcessExited:      "your process ended and was started again",
	TargetAbsent:       "your terminal was lost, so you were started again",
	Frozen:             "your process froze and was started again",
	TurnHung:           "it made no progress for a long time, so you were started again",
	TakenDown:          "you were stopped, and have been started again",
	ParentDown:         "you were stopped, and have been started again",
	PersonQuit:         "you were stopped, and have been started again",
	Suspended:          turns.SuspendedReason,
	Requested:          "you were started again on request",
	CredentialsChanged: "you were started again with a new login",
}

// Quits reports whether an exit was a person's doing: by command, or by turning
// down a dialog at the start. With no hooks, a clean exit is all there is to see.
func (a *Agent) Quits(why Reason, exit Exit) bool {
	run := a.Run
	clean := exit.own() && *exit.Code == 0 && !run.ReadyAt.IsZero()
	return why == ProcessExited && (run.Quit || exit.own() && run.Asking || clean && !run.Hooked)
}

// Ended records that the process is gone and its last events are absorbed. It
// returns why, which for an exit may turn out to be that a person quit.
func (a *Agent) Ended(why Reason, exit Exit, now time.Time) Reason {
	run, ready := a.Run, !a.Run.ReadyAt.IsZero()
	if a.Quits(why, exit) {
		why, a.Down = PersonQuit, PersonQuit
	}
	reason, named := breakReasons[why]
	if !named {
		reason = "you did not respond, so you were started again"
	}
	for _, t := range a.Turns.Open {
		if t.End != nil && t.End.Kind == kinds.Failed {
			a.mark(t.End, now)
		}
	}
	a.Turns.Died(reason, a.Down != "" || why == CredentialsChanged || why == Suspended || why == Requested, now)
	a.Run = nil
	if a.Down != "" {
		a.Turns.Release("the agent was stopped", now)
		return why
	}
	if why == Suspended {
		return why
	}
	a.Respawns++
	a.KeepSession = a.KeepSession || why == Requested
	switch {
	case !ready:
		a.Starts.Failures++
		if run.Mode == Replace {
			// A fresh session fails too, so the old one is not at fault.
			a.Starts.Refusals = 0
		} else if run.Mode == Resume && (exit.own() || why == StartTimeout) {
			a.Starts.Refusals++
		}
	case why == ProcessExited && !lasted(run.ReadyAt, lasting, now) && (exit.own() || a.Starts.Kills >= killLoop):
		a.Starts.Failures++
	case why == ProcessExited && !lasted(run.ReadyAt, lasting, now):
		a.Starts = Starts{Kills: a.Starts.Kills + 1}
	default:
		a.Starts = Starts{}
	}
	a.backOff(now)
	return why
}

// StartFailed records that no process could be started at all.
func (a *Agent) StartFailed(now time.Time) {
	a.Run = nil
	a.Starts.Failures++
	a.backOff(now)
}

// backOff lets the first retry go at once: one failure is no loop.
func (a *Agent) backOff(now time.Time) {
	if a.Starts.Failures > 1 {
		a.Starts.NotBefore = now.Add(doubled(a.Config.Watcher.Backoff, a.Config.Watcher.BackoffMax, a.Starts.Failures-1))
	}
}

// noteStartHeld forgets the failed starts once one has lasted, or was served.
func (a *Agent) noteStartHeld(now time.Time) {
	if a.Run != nil && !a.Run.ReadyAt.IsZero() && (lasted(a.Run.ReadyAt, lasting, now) || a.Trouble.ServedAt.After(a.Run.ReadyAt)) {
		a.Starts = Starts{}
	}
}
