package liveness

import (
	"time"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/turns"
)

// Remedy is what must be done before a failed turn goes on.
type Remedy string

// The remedies.
const (
	NoRemedy     Remedy = ""
	CompactOnce  Remedy = "compact"
	FreshSession Remedy = "fresh-session"
	RestartOnce  Remedy = "restart"
)

// Trouble is the agent's run of failures since the model last served it.
type Trouble struct {
	Category kinds.Category `json:"category,omitempty"`
	Count    int            `json:"count,omitempty"`
	Hangs    int            `json:"hangs,omitempty"`
	Remedy   Remedy         `json:"remedy,omitempty"`
	// Emitted is set once an emit has failed. It is not continued, but more will come.
	Emitted bool `json:"emitted,omitempty"`
	// ServedAt is when the model last answered or called a tool.
	ServedAt    time.Time `json:"servedAt,omitzero"`
	CompactedAt time.Time `json:"compactedAt,omitzero"`
}

// pastReset leaves an agent that goes on by itself at a reset time to do so.
const pastReset = 5 * time.Second

func (a *Agent) noteService(event kinds.Event, now time.Time) {
	switch event.Kind {
	case kinds.Stopped, kinds.Answered:
		a.Trouble, a.Files.Failure = Trouble{ServedAt: now}, Marker{}
	case kinds.CallBegan:
		// The outage is over, though the turn may be long.
		a.Trouble.ServedAt = now
		if passes(a.Trouble.Category) {
			a.Trouble.Count = 0
		}
	case kinds.CallEnded, kinds.CallRecorded:
		a.Trouble.Hangs = 0
	default:
	}
}

// passes reports whether failures of this category end by themselves.
func passes(c kinds.Category) bool { return remedies[c] == nil }

// remedies are tried in this order, one for each failure in a row. The count
// stands until a turn succeeds, so they never loop.
var remedies = map[kinds.Category][]Remedy{
	kinds.ContextFull:  {CompactOnce, FreshSession},
	kinds.Config:       {RestartOnce},
	kinds.Conversation: {RestartOnce},
}

// mark records a failure, its remedy, and when to try again.
func (a *Agent) mark(end *turns.End, now time.Time) {
	failure := end.Failure
	if a.Trouble.Category != failure.Category {
		a.Trouble.Category, a.Trouble.Count = failure.Category, 0
	}
	if left := remedies[failure.Category]; a.Trouble.Count < len(left) {
		a.Trouble.Remedy = left[a.Trouble.Count]
	}
	a.Trouble.Count++
	a.Run.OldError = false
	// The file keeps microseconds, and must not read as older than a service.
	at := later(now, a.Trouble.ServedAt).Truncate(time.Microsecond).Add(time.Microsecond)
	marker := Marker{At: at, Category: failure.Category, Text: failure.Text}
	if cfg := a.Config.Watcher; passes(failure.Category) && failure.Category != kinds.Auth {
		marker.RetryAt = at.Add(doubled(cfg.RetryBackoff, cfg.BackoffMax, a.Trouble.Count))
	}
	// Read as of the failure: a watcher that was away must not wait for tomorrow's.
	if reset, named := ResetTime(failure.Text, earlier(end.At, now)); named && failure.Category == kinds.UsageLimit && reset.After(now) {
		marker.RetryAt = reset.Add(pastReset)
	}
	a.Files.Failure = marker
}

// failed settles a turn that the API refused or could not serve.
func (a *Agent) failed(t *turns.Turn, now time.Time) {
	failure := t.End.Failure
	a.mark(t.End, now)
	a.Trouble.Emitted = a.Trouble.Emitted || t.Origin == turns.FromEmit
	if !passes(failure.Category) && a.Trouble.Count > len(remedies[failure.Category]) {
		a.Turns.Fail(t, "the model's API rejects its turn ("+string(failure.Category)+"): "+failure.Text, now)
		return
	}
	a.Turns.Break(t, "a request to the model failed ("+string(failure.Category)+")", true, now)
}

// failure returns the marker, unless the model has served the agent since.
func (a *Agent) failure() Marker {
	if a.Trouble.ServedAt.After(a.Files.Failure.At) {
		return Marker{}
	}
	return a.Files.Failure
}

// afterFailure returns what the last failed turn still makes a paste wait for.
func (a *Agent) afterFailure(f Facts, now time.Time) Wait {
	marker := a.failure()
	lifted := f.Holds.lifted(marker)
	switch {
	case marker.Category == kinds.Auth && !lifted && f.Holds.Auth.Stands() && !f.Holds.onTrial(a.Name, marker):
		return WaitHold
	case lifted && a.Name != api.DefaultAgent && f.Holds.OrchestratorFirst:
		return WaitFirst
	case now.Before(marker.RetryAt) && (!lifted || a.Trouble.Count > 1):
		return WaitRetry
	}
	return ""
}

// remedy does what must come before the paste that is owed, or else that paste.
func (a *Agent) remedy(d Decision, f Facts, owed Action) Decision {
	loggedOut := a.failure().Category == kinds.Auth || f.Pane.LoggedOut
	switch {
	case a.Trouble.Remedy == CompactOnce:
		a.Trouble.Remedy, d.Action = NoRemedy, Compact
	case a.Trouble.Remedy == FreshSession:
		return respawn(ContextFull)
	case a.Trouble.Remedy == RestartOnce:
		return respawn(TurnRejected)
	case loggedOut && !f.Credentials.Equal(a.Run.Credentials):
		return respawn(CredentialsChanged)
	default:
		d.Action = owed
	}
	return d
}
