// Package standin is a small offline agent that looks to rouse like Claude Code:
// the same arguments, screen, hooks, transcript and status file. It answers by
// model.Default. Started with --control DIR, it also shows faults on request and
// logs what it saw; see Control.
package standin

import (
	"time"
	// A machine may have no zone files.
	_ "time/tzdata"
)

// Faults are the ways in which the stand-in misbehaves. The zero value is healthy.
type Faults struct {
	// IgnoreEnter is how long Enter does nothing after a paste into an empty box.
	IgnoreEnter time.Duration
	// SwallowPastes is how many pastes vanish, with their Enter.
	SwallowPastes int
	// Frozen stops it reading its terminal, drawing and working.
	Frozen bool
	// Spin makes each turn show its spinner and do nothing else, while it is set.
	Spin         bool
	IgnoreEscape bool
	// IgnoreSignals makes it outlive HUP, TERM and its terminal.
	IgnoreSignals bool

	NoHooks      bool
	NoStatusFile bool
	NoTranscript bool

	// StartDelay passes before the first screen.
	StartDelay time.Duration
	// FailResume and FailFresh make that kind of start exit 1, after StartDelay.
	FailResume bool
	FailFresh  bool

	// LookBusy shows a spinner whatever is going on.
	LookBusy bool
	// StaleScreen is how long it looks busy after a start or a switch. Only the
	// screen tells when that is over.
	StaleScreen time.Duration
	// Retrying, such as "5/10", replaces the spinner with the line of an API retry.
	Retrying string
	// Blank draws nothing.
	Blank bool
	// Suggestion is dim text in an empty box.
	Suggestion string

	// Dialog opens now. It stays until a key answers it or the faults change.
	Dialog Dialog
	// DialogAfterPaste opens once, just after the next paste. An Enter that came
	// in one read with the paste is lost, so the text stays in the box.
	DialogAfterPaste Dialog

	// RefusePrompts drops each prompt after its submit hook, without a word.
	RefusePrompts bool
	FailTurns     Failure
	// Online makes each step of a turn call the API at ANTHROPIC_BASE_URL, and fail as that does.
	Online bool
	// ResetAt and ResetZone, an IANA name, are what a Limit failure says.
	ResetAt   time.Time
	ResetZone string
}

// Dialog is a question that takes the place of the input box.
type Dialog string

// The dialogs. The two limit menus differ in which option Enter would pick.
const (
	Permission        Dialog = "permission"
	Question          Dialog = "question"
	Login             Dialog = "login"
	LimitWaitFirst    Dialog = "limit-wait-first"
	LimitUpgradeFirst Dialog = "limit-upgrade-first"
)

// Failure is a way for a turn to fail.
type Failure string

// The failures.
const (
	Auth       Failure = "auth"
	LoggedOut  Failure = "logged-out"
	Overloaded Failure = "overloaded"
	Transport  Failure = "transport"
	Limit      Failure = "limit"
	TooLong    Failure = "too-long"
)

// failureReports are Claude Code's category and words for each failure. The limit
// of a subscription cannot be provoked offline, so its wording is not verified.
var failureReports = map[Failure]struct{ category, text string }{
	Auth:       {"authentication_failed", "Invalid API key · Fix external API key"},
	LoggedOut:  {"authentication_failed", "Not logged in · Please run /login"},
	Overloaded: {"server_error", "API Error: 529 Overloaded. This is a server-side issue, usually temporary — try again in a moment."},
	Transport:  {"server_error", "API Error: Connection refused — a firewall or proxy may be blocking it (ECONNREFUSED)"},
	Limit:      {"rate_limit", "You've hit your session limit"},
	TooLong:    {"invalid_request", "Prompt is too long · compacted, but the request is still about 1.2m tokens, over the 1m context limit"},
}

func (f Faults) report(failure Failure) (category, text string) {
	report := failureReports[failure]
	if zone, err := time.LoadLocation(f.ResetZone); err == nil && failure == Limit && !f.ResetAt.IsZero() {
		report.text += " · resets " + f.ResetAt.In(zone).Format("3:04pm") + " (" + zone.String() + ")"
	}
	return report.category, report.text
}
