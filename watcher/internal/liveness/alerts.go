package liveness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rouse/daemon/alert"
	"rouse/watcher/internal/kinds"
)

// Alerts are the alerts that should be open, each with a reason that is safe to
// send out. Any other key of the same scope is to be resolved.
type Alerts map[alert.Key]string

// The keys that Agent.Alerts and Holds.Alerts speak for.
var (
	AgentAlertKeys = []alert.Key{alert.AuthHold, alert.NeedsPerson, alert.CrashLoop, alert.LongToolCall, alert.RespawnBlocked, alert.BudgetReached}
	FleetAlertKeys = []alert.Key{alert.AuthExpired, alert.APIUnreachable, alert.UsageLimit, alert.APIFailing}
)

// Alerts returns what the operator should know of the agent after d.
func (a *Agent) Alerts(d Decision, now time.Time) Alerts {
	cfg, alerts := a.Config.Watcher, Alerts{}
	for _, gate := range a.Gates {
		switch {
		case gate.Reason == AuthHold:
			alerts[alert.AuthHold] = "a login dialog is open"
		case gate.Reason == NeedsPerson && gate.Dialog && lasted(gate.Since, cfg.DialogAlert, now):
			alerts[alert.NeedsPerson] = "a dialog is waiting for an answer"
		}
	}
	if d.Wait != WaitDialog && d.Wait != "" && a.Run != nil && lasted(a.Run.BlockedSince, cfg.BlockedQueueAlert, now) {
		alerts[alert.NeedsPerson] = "a message is waiting for " + string(d.Wait)
	}
	if d.Verdict == Waiting && a.Run != nil && lasted(d.Due, cfg.BlockedQueueAlert, now) {
		alerts[alert.NeedsPerson] = "a respawn is overdue, but the pane cannot be read or is in use"
	}
	if a.Down == "" && a.Starts.Failures >= crashLoop {
		alerts[alert.CrashLoop] = "the agent keeps failing to start; rouse keeps trying"
	}
	if call, running := a.OldestCall(); running && lasted(call.StartedAt, cfg.LongToolCallAlert, now) && d.Wait != WaitDialog {
		alerts[alert.LongToolCall] = fmt.Sprintf("a tool call has run for over %s; it is left alone", cfg.LongToolCallAlert)
	} else if d.Wait == WaitTurn && len(a.Turns.Open) > 0 && lasted(a.Run.ProgressAt, cfg.LongToolCallAlert, now) {
		// It is no hang by the rules, or the screen that would show its end is misread.
		alerts[alert.LongToolCall] = fmt.Sprintf("a turn has shown no progress for over %s; it is left alone", cfg.LongToolCallAlert)
	}
	if d.Verdict == Blocked {
		alerts[alert.RespawnBlocked] = "the agent does not respond, and was respawned too recently to do so again"
	}
	return alerts
}

// Alerts returns what the operator should know of the outages.
func (h Holds) Alerts(members []Member, now time.Time) Alerts {
	alerts := Alerts{}
	// An episode lasts through its retries, until the model serves the agent.
	troubled := func(key alert.Key, category kinds.Category, held bool, what string) {
		var names []string
		for _, m := range members {
			if m.Failure.Category == category && (m.Owed || m.Emits || held || now.Before(m.Failure.RetryAt)) || category == kinds.Auth && m.LoggedOut {
				names = append(names, string(m.Name))
			}
		}
		if slices.Sort(names); len(names) > 0 {
			alerts[key] = what + " for " + strings.Join(names, ", ") + "; messages are kept"
		}
	}
	if h.Auth.Stands() {
		troubled(alert.AuthExpired, kinds.Auth, true, "the login has expired or is refused")
	}
	troubled(alert.APIUnreachable, kinds.Transport, h.API.Stands(), "the model's API cannot be reached")
	troubled(alert.UsageLimit, kinds.UsageLimit, false, "a usage limit is reached")
	troubled(alert.APIFailing, kinds.Transient, false, "the model's API is failing")
	return alerts
}

// GateAlert returns the alert by which the operator is told of a gate.
func GateAlert(gate Reason) alert.Key {
	if gate == AuthTurnFailure {
		return alert.AuthExpired
	}
	return alert.Key(gate)
}
