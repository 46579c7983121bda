package client

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/meter"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/tmux"
)

// Status is the output of `rouse status --json`. What is down or unknown is null.
type Status struct {
	Daemon  *api.Health       `json:"daemon"`
	Watcher *supervise.Health `json:"watcher"`
	// These say why a process that exists does not answer.
	DaemonFrozen  *api.Frozen `json:"daemonFrozen,omitempty"`
	WatcherFrozen *api.Frozen `json:"watcherFrozen,omitempty"`
	// WatcherStale is set when the watcher's heartbeat is too old.
	WatcherStale     bool          `json:"watcherStale"`
	WatcherHeartbeat time.Time     `json:"watcherHeartbeat,omitzero"`
	Agents           []AgentStatus `json:"agents"`
	Alerts           []AlertStatus `json:"alerts"`
}

// AgentStatus is one agent of a Status.
type AgentStatus struct {
	Name        api.AgentName    `json:"name"`
	Dir         string           `json:"dir"`
	Parent      api.AgentName    `json:"parent,omitempty"`
	Kind        kinds.Name       `json:"kind"`
	State       supervise.State  `json:"state"`
	PID         *int             `json:"pid"`
	Pane        *tmux.PaneID     `json:"pane"`
	Session     kinds.Session    `json:"session"`
	Verdict     liveness.Verdict `json:"verdict"`
	Reason      liveness.Reason  `json:"reason"`
	Queued      *int             `json:"queued"`
	Open        api.MessageID    `json:"open,omitempty"`
	Respawns    int              `json:"respawns"`
	Tokens      meter.Reading    `json:"tokens"`
	SuspendedBy brake.Cause      `json:"suspendedBy,omitempty"`
	Waiting     liveness.Wait    `json:"waitingFor,omitempty"`
	Problem     string           `json:"problem,omitempty"`

	Report supervise.Report `json:"-"`
}

// AlertStatus is an open alert.
type AlertStatus struct {
	Agent  api.AgentName `json:"agent,omitempty"`
	Key    alert.Key     `json:"key"`
	Reason string        `json:"reason"`
}

// Status reads what it can from each process, and the rest from the files.
func (c Client) Status(ctx context.Context) (Status, error) {
	s := Status{Agents: []AgentStatus{}, Alerts: []AlertStatus{}, WatcherHeartbeat: signals.ModTime(c.Home.WatcherHeartbeat())}
	s.WatcherStale = !s.WatcherHeartbeat.IsZero() && time.Since(s.WatcherHeartbeat) > home.HeartbeatStale
	owed := map[api.AgentName]*api.Agent{}
	var daemon sync.WaitGroup
	daemon.Go(func() {
		health, err := Briefly(ctx, c.Daemon.Health)
		if s.DaemonFrozen = api.FrozenOf(err); err == nil {
			s.Daemon = &health
			agents, _ := Briefly(ctx, c.Daemon.Agents)
			for _, a := range agents {
				owed[a.Name] = &a
			}
		}
	})
	overview, err := Briefly(ctx, c.Watcher.Overview)
	if s.WatcherFrozen = api.FrozenOf(err); err == nil {
		s.Watcher = &overview.Health
	}
	reports := make(map[api.AgentName]*supervise.Report, len(overview.Agents))
	for i := range overview.Agents {
		reports[overview.Agents[i].Name] = &overview.Agents[i]
	}
	names, err := record.Names(c.Home)
	daemon.Wait()
	for _, name := range names {
		if reports[name] == nil {
			r, err := supervise.Unwatched(c.Home, name)
			if errors.Is(err, fs.ErrNotExist) {
				// It has gone since it was listed, as a child does.
				continue
			} else if err != nil {
				r.Problem = err.Error()
			}
			reports[name] = &r
		}
		s.Agents = append(s.Agents, Describe(*reports[name], owed[name]))
	}
	open, _ := alert.Open(c.Home).Active()
	for _, a := range open {
		s.Alerts = append(s.Alerts, AlertStatus{a.Agent, a.Key, a.Reason})
	}
	return s, err
}

// Describe joins what is true of an agent with what it is owed, if that is known.
func Describe(r supervise.Report, owed *api.Agent) AgentStatus {
	a := AgentStatus{
		Name: r.Name, Dir: r.Spec.Dir, Parent: r.Spec.Parent, Kind: r.Spec.Kind, State: r.State, Session: r.Session, Respawns: r.Respawns,
		Verdict: r.Decision.Verdict, Reason: r.Decision.Reason, Waiting: r.Decision.Wait, Problem: r.Problem, Report: r,
		Tokens: r.Tokens, SuspendedBy: r.Brake.By,
	}
	if r.PID != 0 {
		a.PID, a.Pane = new(r.PID), new(r.Pane)
	}
	if owed != nil {
		a.Queued, a.Open = &owed.Queued, owed.Open
	}
	return a
}
