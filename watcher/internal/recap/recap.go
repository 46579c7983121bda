// Package recap adds what the watcher knows to the daemon's report of recent
// work. It does no I/O.
package recap

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/internal/explain"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

// The subjects that are not the daemon's.
const (
	SubjectRespawn api.Subject = "respawn"
	SubjectAlert   api.Subject = "alert"
	SubjectAgent   api.Subject = "agent"
	SubjectService api.Subject = "service"
)

// Facts are what a report is made from.
type Facts struct {
	Now, Since time.Time
	// Limit is the most entries in a section, but for what needs a person.
	Limit                   int
	Work                    api.Report
	Alerts                  []alert.Alert
	Agents                  []Agent
	DaemonDown, WatcherDown bool
}

// Agent is how one agent stands.
type Agent struct {
	Name     api.AgentName
	Child    bool
	State    supervise.State
	Problem  string
	Queued   int
	Respawns []record.Respawn
}

// Report is the output of `rouse report --json`.
type Report struct {
	Since time.Time `json:"since"`
	// Complete is false if something could not be read, such as the daemon.
	Complete    bool        `json:"complete"`
	NeedsPerson api.Section `json:"needsPerson"`
	api.Report
	Queued int `json:"queued"`
}

// Make sorts the facts into sections.
func Make(f Facts) Report {
	own := func(s api.Section) api.Section {
		counts := map[api.Subject]int{}
		maps.Copy(counts, s.Counts)
		return api.Section{Counts: counts, Entries: append([]api.ReportEntry{}, s.Entries...)}
	}
	r := Report{Since: f.Since, NeedsPerson: own(api.Section{})}
	r.Finished, r.Failed, r.Recovered = own(f.Work.Finished), own(f.Work.Failed), own(f.Work.Recovered)
	alerted := map[api.AgentName]bool{}
	for _, a := range f.Alerts {
		alerted[a.Agent] = alerted[a.Agent] || a.Open()
		r.addAlert(a)
	}
	for _, a := range f.Agents {
		r.Queued += a.Queued
		r.addRespawns(a)
		if need := a.need(); need != "" && !alerted[a.Name] {
			add(&r.NeedsPerson, api.ReportEntry{Subject: SubjectAgent, Agent: a.Name, At: f.Now, State: string(a.State), Reason: need})
		}
	}
	for i, down := range []bool{f.DaemonDown, f.WatcherDown} {
		if down && len(f.Agents) > 0 {
			add(&r.NeedsPerson, api.ReportEntry{Subject: SubjectService, ID: []string{"daemon", "watcher"}[i], At: f.Now, State: "down", Reason: "`rouse up` starts it"})
		}
	}
	for _, s := range []*api.Section{&r.NeedsPerson, &r.Finished, &r.Failed, &r.Recovered} {
		slices.SortStableFunc(s.Entries, func(a, b api.ReportEntry) int { return a.At.Compare(b.At) })
		if s != &r.NeedsPerson {
			s.Entries = s.Entries[max(0, len(s.Entries)-f.Limit):]
		}
	}
	return r
}

func add(s *api.Section, e api.ReportEntry) {
	s.Counts[e.Subject]++
	s.Entries = append(s.Entries, e)
}

// retold are the alerts about work that the daemon's report has already.
var retold = []alert.Key{alert.MessageFailed, alert.MessageSettled, alert.RunFailed, alert.RunInterrupted, alert.Test}

func (r *Report) addAlert(a alert.Alert) {
	e := api.ReportEntry{Subject: SubjectAlert, ID: string(a.Key), Agent: a.Agent, At: a.RaisedAt, State: "open", Reason: a.Reason}
	switch {
	case a.Open():
		add(&r.NeedsPerson, e)
	case slices.Contains(retold, a.Key):
	case a.OneOff:
		e.State = "raised"
		add(&r.NeedsPerson, e)
	default:
		e.At, e.State, e.Reason = a.ResolvedAt, "resolved", fmt.Sprintf("for %s, %s", explain.Span(a.ResolvedAt.Sub(a.RaisedAt)), a.Reason)
		add(&r.Recovered, e)
	}
}

func (r *Report) addRespawns(a Agent) {
	for _, respawn := range a.Respawns {
		to := &r.Recovered
		switch {
		case respawn.FailedStart:
			to = &r.Failed
		case respawn.Judgement.Reason == liveness.Requested:
			to = &r.Finished
		}
		e := api.ReportEntry{Subject: SubjectRespawn, Agent: a.Name, At: respawn.At, State: "respawned", Reason: explain.Cause(respawn.Judgement.Reason)}
		if respawn.FailedStart {
			e.State = "did not start"
		}
		add(to, e)
	}
}

// need says what only a person can do for the agent, if anything.
func (a Agent) need() string {
	switch {
	case a.Problem != "" && a.State != supervise.StateStopped, a.State == supervise.StateBlocked, a.State == supervise.StateBackoff:
		return cmp.Or(a.Problem, fmt.Sprintf("see `rouse why %s`", a.Name))
	case a.Child:
	case a.State == supervise.StateSuspended:
		return fmt.Sprintf("`rouse resume %s` goes on", a.Name)
	case a.State == supervise.StateStopped && a.Queued > 0:
		return fmt.Sprintf("its messages wait for `rouse up %s`", a.Name)
	}
	return ""
}
