package supervise

import (
	"strings"
	"sync/atomic"

	"rouse/daemon/api"
	"rouse/daemon/metric"
	"rouse/watcher/internal/liveness"
)

// counts is what this watcher has decided since it started.
type counts struct {
	verdicts, respawns metric.Family
	// unserved is why the metrics' address is not being served.
	unserved atomic.Pointer[string]
}

func newCounts() *counts {
	c := &counts{
		verdicts: metric.NewCounter("rouse_verdicts_total", "Times that an agent's verdict changed to this one.", "verdict", "reason"),
		respawns: metric.NewCounter("rouse_respawns_total", "Processes that were given up, to be started again.", "agent"),
	}
	c.respawns.Add(0, metric.Children)
	c.unserved.Store(new(""))
	return c
}

func (w *Watcher) metrics() api.Metrics {
	agents := metric.NewGauge("rouse_agents", "Agents in each state.", "agent", "state")
	holds := metric.NewGauge("rouse_holds", "Agents that are held, by the reason.", "reason")
	for _, reason := range []liveness.Reason{
		liveness.AuthHold, liveness.AuthTurnFailure, liveness.AuthExpired, liveness.APIUnreachable, liveness.UsageLimit, liveness.NeedsPerson,
	} {
		holds.Add(0, string(reason))
	}
	w.each(func(a *agent) {
		r := a.published.Load().Report
		agents.Add(1, metric.Agent(r.Name), string(r.State))
		w.counts.respawns.Add(0, metric.Agent(r.Name))
		if hold := r.Hold(); hold != "" {
			holds.Add(1, string(hold))
		}
	})
	alerts := metric.NewGauge("rouse_alerts_open", "Alerts whose cause still stands.", "key")
	open, _ := w.alerts.Active()
	for _, a := range open {
		alerts.Add(1, string(a.Key))
	}
	var text strings.Builder
	metric.Write(&text, agents, holds, alerts, w.counts.verdicts, w.counts.respawns)
	return api.Metrics{Text: text.String()}
}
