package liveness

import (
	"time"

	"rouse/watcher/internal/kinds"
)

// The reasons for which the user has a healthy agent's process ended.
const (
	Suspended Reason = "suspended"
	Requested Reason = "requested"
)

// What a paste waits for because of them, and what a requested respawn can wait for.
const (
	WaitResume     Wait = "the agent to be resumed with `rouse resume`"
	WaitRespawn    Wait = "the respawn that was asked for"
	WaitBackground Wait = "the agent's background work to end"
)

// calm is how long an idle agent is given to finish writing its transcript.
const calm = 500 * time.Millisecond

// suspended decides while the brake is on. Only the end of the process stops its
// subagents and timers too. One that does nothing but hold a draft is spared.
func (a *Agent) suspended(f Facts, now time.Time) Decision {
	d := Decision{Judgement: Judgement{Verdict: Stopped, Reason: Suspended}, Wait: WaitResume}
	a.Gates = nil
	drafting := !f.Process.Gone && a.Pane(f, now) == PaneTyping && f.Pane.Box == kinds.Draft && len(a.Turns.Open) == 0 && a.Turns.Background == nil
	if a.Run != nil && !drafting {
		d.Action = End
	}
	return d
}

// RespawnWait returns what keeps a requested respawn from beginning, or "".
func (a *Agent) RespawnWait(f Facts, now time.Time) Wait {
	switch wait := a.keyboard(f, now); {
	case a.Run == nil || a.Run.ReadyAt.IsZero() && wait != WaitDialog:
		return WaitStart
	case wait != "":
		return wait
	case len(a.Turns.Open) > 0 || f.Pane.Box != kinds.EmptyBox || !a.quiet(f, calm, now):
		return WaitTurn
	case a.Turns.Background != nil:
		return WaitBackground
	}
	return ""
}
