package liveness

import (
	"cmp"
	"slices"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
)

// Holds are the outages, each one event for all agents.
type Holds struct {
	Auth Outage `json:"auth,omitzero"`
	API  Outage `json:"api,omitzero"`
	// OrchestratorFirst is set just after a hold, until the orchestrator goes on.
	OrchestratorFirst bool `json:"orchestratorFirst,omitempty"`
}

// Outage is one hold, or the end of the last one.
type Outage struct {
	// Since is zero when the hold does not stand.
	Since time.Time `json:"since,omitzero"`
	// LiftedAt makes void the failures before it.
	LiftedAt time.Time `json:"liftedAt,omitzero"`
	// Endpoint is the API that could not be reached.
	Endpoint string `json:"-"`
	// Trier has leave, since TrialAt, to try its login once.
	Trier   api.AgentName `json:"trier,omitempty"`
	TrialAt time.Time     `json:"trialAt,omitzero"`
	// Credentials is the newest login that has had its trial.
	Credentials time.Time `json:"credentials,omitzero"`
	// Affected are the agents whose success would prove the login mended.
	Affected []api.AgentName `json:"affected,omitempty"`
}

// Stands reports whether the outage is going on.
func (o Outage) Stands() bool { return !o.Since.IsZero() }

func (h Holds) lifted(m Marker) bool {
	return m.Category == kinds.Auth && h.Auth.LiftedAt.After(m.At) || m.Category == kinds.Transport && h.API.LiftedAt.After(m.At)
}

func (h Holds) onTrial(name api.AgentName, m Marker) bool {
	return h.Auth.Stands() && !h.API.Stands() && h.Auth.Trier == name && h.Auth.TrialAt.After(m.At)
}

// Member is what the holds need to know of one agent that should be running.
type Member struct {
	Name api.AgentName
	// Failure is the last failed turn, unless the agent was served since.
	Failure   Marker
	LoggedOut bool
	ServedAt  time.Time
	// Open is set when the agent is on a turn, and Owed when one is open or waits. A
	// paste that it has not taken only waits: nothing but a trial would move that on.
	Open, Owed bool
	// Emits is set when an emit has failed, so that the next is likely to.
	Emits bool
	// Attended is set when a person must act before it could try anything.
	Attended bool
	Endpoint string
	// NewLogin is the mtime of credentials that are newer than its process.
	NewLogin time.Time
}

// Member describes the agent to the holds.
func (a *Agent) Member(f Facts) Member {
	m := Member{
		Name: a.Name, Failure: a.failure(), ServedAt: a.Trouble.ServedAt, Endpoint: f.Endpoint,
		Open: a.Turns.Current() != nil, Owed: a.HasWork(f), Emits: a.Trouble.Emitted, Attended: a.Starts.Failures >= crashLoop,
	}
	for _, gate := range a.Gates {
		m.LoggedOut = m.LoggedOut || gate.Reason == AuthExpired
		m.Attended = m.Attended || gate.Reason == NeedsPerson || gate.Reason == AuthHold
	}
	if a.Run != nil && !f.Credentials.Equal(a.Run.Credentials) {
		m.NewLogin = f.Credentials
	}
	return m
}

// headStart is how long the others wait for the orchestrator after a hold.
const headStart = 5 * time.Second

// Step returns the holds as they stand now, given every agent that should run.
func (h Holds) Step(members []Member, cfg config.Watcher, now time.Time) Holds {
	h.Auth = h.stepAuth(members, cfg, now)
	h.API = h.stepAPI(members, now)
	h.OrchestratorFirst = now.Sub(later(h.Auth.LiftedAt, h.API.LiftedAt)) < headStart && slices.ContainsFunc(members, func(m Member) bool {
		return m.Name == api.DefaultAgent && m.Owed && !m.Open && h.lifted(m.Failure)
	})
	return h
}

// Reached records that the endpoint has answered a probe.
func (h Holds) Reached(now time.Time) Holds {
	h.API = Outage{LiftedAt: now}
	return h
}

func (h Holds) failing(members []Member, category kinds.Category) []Member {
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool {
		return (m.Failure.Category != category || h.lifted(m.Failure)) && (category != kinds.Auth || !m.LoggedOut)
	})
}

func (h Holds) stepAuth(members []Member, cfg config.Watcher, now time.Time) Outage {
	o := h.Auth
	// An agent with a key of its own proves nothing about the others' login.
	if o.Stands() && slices.ContainsFunc(members, func(m Member) bool {
		return slices.Contains(o.Affected, m.Name) && m.ServedAt.After(o.Since) && m.Failure.Category != kinds.Auth && !m.LoggedOut
	}) {
		return Outage{LiftedAt: now}
	}
	failing := h.failing(members, kinds.Auth)
	if !o.Stands() && now.Sub(o.LiftedAt) < headStart {
		// The others have yet to notice that the errors on their screens are old.
		failing = slices.DeleteFunc(failing, func(m Member) bool { return m.Failure.Category != kinds.Auth || h.lifted(m.Failure) })
	}
	if len(failing) == 0 {
		return Outage{LiftedAt: o.LiftedAt}
	}
	o.Since = cmp.Or(o.Since, now)
	for _, m := range failing {
		if !slices.Contains(o.Affected, m.Name) {
			o.Affected = append(slices.Clip(o.Affected), m.Name)
		}
	}
	able := slices.DeleteFunc(failing, func(m Member) bool { return !m.Owed || m.Open || m.Attended })
	if len(able) == 0 {
		return o
	}
	next := nextTrier(able, o.Trier)
	wait := cfg.AuthTrial
	if !next.NewLogin.IsZero() && !next.NewLogin.Equal(o.Credentials) {
		// Somebody has logged in, so there is no call to sit out the whole wait.
		wait = min(wait, cfg.RetryBackoff)
	}
	if lasted(later(o.Since, o.TrialAt), wait, now) {
		o.Trier, o.TrialAt, o.Credentials = next.Name, now, next.NewLogin
	}
	return o
}

// nextTrier begins with the orchestrator, and goes round by name. One that makes
// no use of its trial must not keep the others from theirs.
func nextTrier(able []Member, last api.AgentName) Member {
	slices.SortFunc(able, func(x, y Member) int { return cmp.Compare(x.Name, y.Name) })
	i := slices.IndexFunc(able, func(m Member) bool { return last == "" && m.Name == api.DefaultAgent || last != "" && m.Name > last })
	return able[max(i, 0)]
}

func (h Holds) stepAPI(members []Member, now time.Time) Outage {
	o, failing := h.API, h.failing(members, kinds.Transport)
	if o.Stands() && slices.ContainsFunc(members, func(m Member) bool { return m.ServedAt.After(o.Since) }) {
		return Outage{LiftedAt: now}
	}
	orchestrator := slices.ContainsFunc(failing, func(m Member) bool { return m.Name == api.DefaultAgent })
	switch {
	case len(failing) == 0:
		return Outage{LiftedAt: o.LiftedAt}
	case o.Stands() || orchestrator || len(failing) >= min(2, len(members)):
		o.Since, o.Endpoint = cmp.Or(o.Since, now), cmp.Or(o.Endpoint, failing[0].Endpoint)
	}
	return o
}
