package liveness

import (
	"slices"
	"time"

	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
)

// Gate is a cause for which an agent cannot work and a respawn would not help.
type Gate struct {
	Reason Reason    `json:"reason"`
	Since  time.Time `json:"since"`
	// Until is the ceiling, or zero for none.
	Until time.Time `json:"until,omitzero"`
	// Dialog is set when a dialog is the cause.
	Dialog bool `json:"dialog,omitempty"`
}

// Stands reports whether the gate is short of its ceiling.
func (g Gate) Stands(now time.Time) bool { return g.Until.IsZero() || now.Before(g.Until) }

func (g Gate) judgement() Judgement {
	return Judgement{Verdict: Healthy, Reason: g.Reason, Due: g.Until}
}

func authFailureGate(marker Marker, cfg config.Watcher) (Gate, bool) {
	return Gate{Reason: AuthTurnFailure, Since: marker.At, Until: marker.At.Add(cfg.TurnFailureGate)}, marker.Category == kinds.Auth
}

// updateGates finds the causes that are present, and returns the first gate
// that stands.
func (a *Agent) updateGates(f Facts, now time.Time) (Gate, bool) {
	before := a.Gates
	a.Gates = a.causes(f, now)
	i := slices.IndexFunc(a.Gates, func(g Gate) bool { return g.Stands(now) })
	if i >= 0 {
		// An outage is not charged to a turn that is retrying, but excuses no freeze.
		if a.Gates[i].Reason != NeedsPerson && a.watch.busy && a.watch.unreadSince.IsZero() {
			a.Run.ProgressAt = now
		}
		return a.Gates[i], true
	}
	// The agent could not react meanwhile, so the ladder starts over from grace.
	ended := func(g Gate) bool {
		return g.Stands(now) && !slices.ContainsFunc(a.Gates, func(present Gate) bool { return present.Reason == g.Reason })
	}
	if slices.ContainsFunc(before, ended) && !a.Files.Anchor.IsZero() && a.Files.Signals.After(a.Files.Anchor) == "" {
		a.excuse(max(0, a.Files.Age(a.Excuse, now)-a.Config.Watcher.Grace))
	}
	return Gate{}, false
}

func (a *Agent) excuse(d time.Duration) {
	if !a.Excuse.Anchor.Equal(a.Files.Anchor) {
		a.Excuse = Excuse{Anchor: a.Files.Anchor}
	}
	a.Excuse.Time += d
}

// causes returns the gates whose cause is present, in order.
func (a *Agent) causes(f Facts, now time.Time) []Gate {
	cfg, marker := a.Config.Watcher, a.failure()
	var gates []Gate
	// onScreen keeps a gate's start, and the gate itself through a failed reading.
	onScreen := func(gate Gate, present bool, ceiling *time.Duration) {
		i := slices.IndexFunc(a.Gates, func(g Gate) bool { return g.Reason == gate.Reason })
		if i >= 0 && f.Pane.Reading != ReadOK {
			gates = append(gates, a.Gates[i])
		} else if present {
			if gate.Since = now; i >= 0 && a.Gates[i].Dialog == gate.Dialog {
				gate.Since = a.Gates[i].Since
			}
			if ceiling != nil {
				gate.Until = gate.Since.Add(*ceiling)
			}
			gates = append(gates, gate)
		}
	}
	onScreen(Gate{Reason: AuthHold, Dialog: true}, f.Pane.Dialog == kinds.LoginDialog, &cfg.AuthHoldMax)
	login := len(gates) > 0 && gates[0].Stands(now)
	if gate, found := authFailureGate(marker, cfg); found && !f.Holds.lifted(marker) {
		gates = append(gates, gate)
	}
	onScreen(Gate{Reason: AuthExpired}, a.loggedOut(f), &cfg.AuthExpiredMax)
	if hold := f.Holds.API; hold.Stands() && (hold.Endpoint == f.Endpoint || marker.Category == kinds.Transport) {
		gates = append(gates, Gate{Reason: APIUnreachable, Since: hold.Since, Until: hold.Since.Add(cfg.APIHold.MaxHold)})
	}
	if marker.Category == kinds.UsageLimit && now.Before(marker.RetryAt) {
		gates = append(gates, Gate{Reason: UsageLimit, Since: marker.At, Until: marker.RetryAt})
	}
	dialog := f.Pane.Dialog != kinds.NoDialog && !login
	onScreen(Gate{Reason: NeedsPerson, Dialog: dialog}, dialog || !login && (f.Pane.Box == kinds.Draft || a.personActive(f, now)), nil)
	return gates
}

// loggedOut reports whether the screen shows a login error that is not old: not
// drawn again by a resume, and not from before the outage ended.
func (a *Agent) loggedOut(f Facts) bool {
	i := slices.IndexFunc(a.Gates, func(g Gate) bool { return g.Reason == AuthExpired })
	if i >= 0 && later(f.Holds.Auth.LiftedAt, a.Trouble.ServedAt).After(a.Gates[i].Since) || f.Holds.lifted(a.failure()) {
		a.Run.OldError = true
	} else if !f.Pane.LoggedOut && a.watch.busy {
		a.Run.OldError = false
	}
	return f.Pane.LoggedOut && !a.Run.OldError
}

// IsOutage reports whether the reason is a gate that no person at the pane holds.
func (r Reason) IsOutage() bool {
	return r == AuthTurnFailure || r == AuthExpired || r == APIUnreachable || r == UsageLimit
}
