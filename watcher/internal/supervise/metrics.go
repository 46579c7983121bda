package supervise

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/netutil"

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

// Metrics returns the watcher's own metrics.
func (c Client) Metrics(ctx context.Context) (api.Metrics, error) {
	return api.Call[api.Metrics](ctx, c.Socket, http.MethodGet, "/metrics", api.None{})
}

// scrapeLimit is how long each process has to give its metrics.
const scrapeLimit = 3 * time.Second

// Scrape returns the metrics of both processes. One that does not answer has
// only rouse_up, at 0.
func Scrape(ctx context.Context, daemon api.Client, watcher Client) string {
	var text strings.Builder
	up := metric.NewGauge("rouse_up", "Whether the process answered.", "process")
	read := func(process string, ask func(context.Context) (api.Metrics, error)) {
		ctx, cancel := context.WithTimeout(ctx, scrapeLimit)
		defer cancel()
		up.Add(0, process)
		if own, err := ask(ctx); err == nil {
			up.Add(1, process)
			text.WriteString(own.Text)
		}
	}
	read("daemon", daemon.Metrics)
	read("watcher", watcher.Metrics)
	metric.Write(&text, up)
	return text.String()
}

// serveMetrics serves the configured address, if any. A port that is taken must
// not stop the supervising, so it is only tried again.
func (w *Watcher) serveMetrics(ctx context.Context) error {
	address := string(w.config.Metrics.Listen)
	if address == "" {
		return nil
	}
	self := NewClient(w.home)
	defer self.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = io.WriteString(out, Scrape(r.Context(), w.daemon, self))
	})
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	for {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			w.counts.unserved.Store(new(""))
			w.log.Info("serving metrics", zap.Stringer("address", listener.Addr()))
			err = server.Serve(netutil.LimitListener(listener, maxScrapers))
		}
		if ctx.Err() == nil && *w.counts.unserved.Swap(new(err.Error())) == "" {
			w.log.Error("cannot serve metrics, and keeps trying", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(heartbeatEvery):
		}
	}
}

// maxScrapers keeps the port from using up the watcher's file descriptors.
const maxScrapers = 16
