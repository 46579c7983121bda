package supervise

import (
	"cmp"
	"context"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/meter"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/tmux"
)

// State is an agent in one word.
type State string

// The states.
const (
	StateStopped   State = "stopped"
	StateSuspended State = "suspended"
	StateStarting  State = "starting"
	// StateBackoff is between two failed starts.
	StateBackoff State = "backoff"
	StateIdle    State = "idle"
	StateBusy    State = "busy"
	// StateBlocked waits for a person, and StateHeld for an outage to end.
	StateBlocked State = "blocked"
	StateHeld    State = "held"
	// StateUnknown is a pane that cannot be read, or an agent with no watcher.
	StateUnknown State = "unknown"
)

// Report is what the watcher knows of an agent.
type Report struct {
	Name     api.AgentName `json:"name"`
	Spec     record.Spec   `json:"spec"`
	State    State         `json:"state"`
	PID      int           `json:"pid,omitempty"`
	Pane     tmux.PaneID   `json:"pane,omitempty"`
	Session  kinds.Session `json:"session,omitempty"`
	Respawns int           `json:"respawns"`
	// Down says why it is to stay stopped, also while its process is being ended.
	Down       liveness.Reason  `json:"down,omitempty"`
	Permission kinds.Permission `json:"permission,omitempty"`
	Tokens     meter.Reading    `json:"tokens"`
	// Brake is that of the agent that the user started, for a child too.
	Brake brake.State `json:"brake,omitzero"`
	// RespawnWait is what a requested respawn waits for, or would.
	RespawnWait liveness.Wait `json:"respawnWait,omitempty"`
	// FailedStarts counts those in a row.
	FailedStarts int `json:"failedStarts,omitempty"`
	// Problem is why the agent cannot be started, or supervised.
	Problem string `json:"problem,omitempty"`

	At       time.Time         `json:"at"`
	Decision liveness.Decision `json:"decision"`
	Facts    liveness.Facts    `json:"facts"`
	Files    liveness.Files    `json:"files"`
	Turn     *OpenTurn         `json:"turn,omitempty"`
	// Screen is given only in the report on a single agent.
	Screen string `json:"screen,omitempty"`
}

// Retired reports whether the agent is a child whose task and process have ended.
func (r Report) Retired() bool { return r.Down == liveness.TaskEnded && r.State == StateStopped }

// OpenTurn is the turn that an agent is on.
type OpenTurn struct {
	ID         api.TurnID     `json:"id"`
	StartedAt  time.Time      `json:"startedAt"`
	ProgressAt time.Time      `json:"progressAt"`
	Received   bool           `json:"received"`
	Calls      []api.ToolCall `json:"calls,omitempty"`
}

// published is a report, and a channel that closes when a newer one exists.
type published struct {
	Report
	outdated chan struct{}
}

func (a *agent) publish(f liveness.Facts, now time.Time) {
	r := Report{
		Name: a.name(), Spec: a.rec.Spec, State: a.state(f, now), Session: a.rec.Session,
		Respawns: a.mind.Respawns, FailedStarts: a.mind.Starts.Failures, Problem: a.describeProblem(),
		Down: a.mind.Down, Permission: a.rec.Permission, At: now, Decision: a.last, Facts: f, Files: a.mind.Files,
		Tokens: a.tokens, Brake: a.braked, RespawnWait: a.mind.RespawnWait(f, now),
	}
	if a.mind.Run != nil {
		r.PID, r.Pane = a.rec.Launch.Process.PID, a.rec.Launch.Pane
		if open := a.mind.Turns.Open; len(open) > 0 {
			t := open[len(open)-1]
			r.Turn = &OpenTurn{ID: t.Turn, StartedAt: t.StartedAt, ProgressAt: a.mind.Run.ProgressAt, Received: t.Received}
			for _, call := range t.Running() {
				r.Turn.Calls = append(r.Turn.Calls, call.ToolCall)
			}
		}
	}
	before := a.published.Load()
	a.amend(func(old *Report) { *old = r })
	if before != nil && before.Down != r.Down {
		for _, child := range a.w.descendants(a.name()) {
			child.wake()
		}
	}
	a.w.fleet.update(a.mind.Member(f), a.mind.Down == "" && !a.braked.On(), a.environment)
}

func (a *agent) amend(change func(*Report)) {
	next := &published{outdated: make(chan struct{})}
	old := a.published.Load()
	if old != nil {
		next.Report = old.Report
		defer close(old.outdated)
	}
	change(&next.Report)
	a.published.Store(next)
}

func (a *agent) describeProblem() string { return cmp.Or(a.problem, a.rec.Problem) }

func (a *agent) state(f liveness.Facts, now time.Time) State {
	pane := a.mind.Pane(f, now)
	switch {
	case a.mind.Run == nil && a.mind.Down != "":
		return StateStopped
	case a.braked.On() && (a.mind.Run == nil || a.last.Reason == liveness.Suspended && a.last.Action == liveness.DoNothing):
		return StateSuspended
	case a.mind.Run == nil && now.Before(a.mind.Starts.NotBefore):
		return StateBackoff
	case a.mind.Run != nil && pane == liveness.PaneBlocked:
		return StateBlocked
	case !a.ready():
		return StateStarting
	case pane == liveness.PaneBusy || len(a.mind.Turns.Open) > 0:
		return StateBusy
	case a.last.Reason.IsOutage() || a.last.Wait == liveness.WaitHold || a.last.Wait == liveness.WaitRetry:
		return StateHeld
	case pane == liveness.PaneTyping && f.Pane.Box == kinds.Draft:
		return StateBlocked
	case pane == liveness.PaneIdle || pane == liveness.PaneTyping:
		return StateIdle
	}
	return StateUnknown
}

// await returns the first report that done accepts.
func (a *agent) await(ctx context.Context, done func(Report) bool) (Report, error) {
	for {
		current := a.published.Load()
		if done(current.Report) {
			return current.Report, nil
		}
		select {
		case <-current.outdated:
		case <-ctx.Done():
			return Report{}, api.Errorf(api.Unavailable, "the watcher is stopping")
		}
	}
}

// settled reports whether a start has come to something, good or bad.
func (r Report) settled() bool {
	return r.Problem != "" && r.PID == 0 || r.State != StateStarting && r.State != StateBackoff && r.Decision.Verdict != liveness.Respawn
}

// Hold returns what an agent is held for, or "".
func (r Report) Hold() liveness.Reason {
	switch d := r.Decision; {
	case d.Reason.IsOutage() || d.Reason == liveness.AuthHold || d.Reason == liveness.NeedsPerson:
		return d.Reason
	case d.Wait == liveness.WaitHold && r.Facts.Holds.API.Stands():
		return liveness.APIUnreachable
	case d.Wait == liveness.WaitHold:
		return liveness.AuthTurnFailure
	}
	return ""
}
