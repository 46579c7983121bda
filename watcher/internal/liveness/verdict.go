// Package liveness decides what to do about an agent, from facts and a clock.
// It does no I/O: the caller observes, stores what changed, and then acts.
package liveness

import "time"

// Verdict is the judgement on an agent.
type Verdict string

// The verdicts.
const (
	Healthy   Verdict = "healthy"
	Waiting   Verdict = "waiting"
	Resubmit  Verdict = "resubmit"
	Interrupt Verdict = "interrupt"
	Respawn   Verdict = "respawn"
	Blocked   Verdict = "blocked-by-cooldown"
	Stopped   Verdict = "stopped"
)

// Reason is why a verdict was reached.
type Reason string

// The reasons of the ladder.
const (
	NoPasteYet       Reason = "no-paste-yet"
	PasteInvalid     Reason = "paste-ts-invalid"
	PasteZero        Reason = "paste-ts-zero"
	WithinGrace      Reason = "within-grace"
	PasteTooStale    Reason = "paste-too-stale"
	SignalPastPaste  Reason = "signal-past-paste"
	DeadThreshold    Reason = "dead-threshold"
	ResubmitFailed   Reason = "resubmit-failed"
	ResubmitPending  Reason = "resubmit-pending"
	UnstickExhausted Reason = "unstick-window-exhausted"
	UnstickWindow    Reason = "unstick-window"
	IdlePaneOverride Reason = "idle-pane-override"
)

// The reasons of direct evidence.
const (
	ProcessExited Reason = "process-exited"
	TargetAbsent  Reason = "target-absent"
	Frozen        Reason = "frozen"
	TurnHung      Reason = "turn-hung"
	PasteStuck    Reason = "paste-stuck"
	StartTimeout  Reason = "start-timeout"
)

// The reasons of the gates, in the order in which they are tried.
const (
	AuthHold        Reason = "auth-hold"
	AuthTurnFailure Reason = "auth-turn-failure"
	AuthExpired     Reason = "auth-expired"
	APIUnreachable  Reason = "api-unreachable"
	UsageLimit      Reason = "usage-limit"
	NeedsPerson     Reason = "needs-person"
)

// The reasons of starting and stopping.
const (
	Starting           Reason = "starting"
	StartBackoff       Reason = "start-backoff"
	TakenDown          Reason = "taken-down"
	PersonQuit         Reason = "person-quit"
	CredentialsChanged Reason = "credentials-changed"
	TurnRejected       Reason = "turn-rejected"
	ContextFull        Reason = "context-full"
)

// Action is the one thing to do next.
type Action string

// The actions.
const (
	DoNothing Action = ""
	// Start launches the agent, and End ends it with its tool calls.
	Start Action = "start"
	End   Action = "end"
	// Deliver claims and pastes the daemon's order. Nudge and Emit paste the
	// watcher's own text, and Repaste the last text once more.
	Deliver Action = "deliver"
	Nudge   Action = "nudge"
	Emit    Action = "emit"
	Repaste Action = "repaste"
	Enter   Action = "enter"
	Clear   Action = "clear"
	Escape  Action = "escape"
	// Dismiss is an Escape for a question, whose text is kept first.
	Dismiss Action = "dismiss"
	Compact Action = "compact"
	Probe   Action = "probe"
	// Continue sends SIGCONT.
	Continue Action = "continue"
)

// Judgement is a verdict with its grounds.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	Reason  Reason  `json:"reason"`
	// Signal is the strongest one that is newer than the anchor.
	Signal Signal `json:"signal,omitempty"`
	Guard  Guard  `json:"guard,omitempty"`
	// Due is when time alone will change the verdict, if it will.
	Due time.Time `json:"due,omitzero"`
}

// Decision is the outcome of one pass.
type Decision struct {
	Judgement
	Action Action `json:"action,omitempty"`
	// Wait says what holds up the next paste, if one is owed.
	Wait Wait `json:"wait,omitempty"`
}

func later(times ...time.Time) (latest time.Time) {
	for _, t := range times {
		if t.After(latest) {
			latest = t
		}
	}
	return latest
}

func earlier(x, y time.Time) time.Time {
	if y.Before(x) {
		return y
	}
	return x
}

// doubled returns the nth wait of a back-off, counting from 1.
func doubled(first, most time.Duration, n int) time.Duration {
	for ; n > 1 && first < most; n-- {
		first *= 2
	}
	return min(first, most)
}
