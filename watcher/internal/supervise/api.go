package supervise

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
)

// Health describes a running watcher.
type Health struct {
	PID     int    `json:"pid"`
	Version string `json:"version"`
}

// Overview is a running watcher and its agents.
type Overview struct {
	Health
	Agents []Report `json:"agents"`
	// MetricsProblem is why metrics.listen is not being served.
	MetricsProblem string `json:"metricsProblem,omitempty"`
}

// serve answers the CLI until ctx ends.
func (w *Watcher) serve(ctx context.Context, listener net.Listener) error {
	name := func(r *http.Request) api.AgentName { return api.AgentName(r.PathValue("name")) }
	health := Health{PID: os.Getpid(), Version: home.Version}
	routes := http.NewServeMux()
	routes.Handle("GET /health", api.Handle(func(*http.Request, api.None) (Health, error) { return health, nil }))
	routes.Handle("GET /metrics", api.Handle(func(*http.Request, api.None) (api.Metrics, error) { return w.metrics(), nil }))
	routes.Handle("GET /agents", api.Handle(func(*http.Request, api.None) (Overview, error) {
		overview := Overview{Health: health, MetricsProblem: *w.counts.unserved.Load()}
		w.each(func(a *agent) { overview.Agents = append(overview.Agents, a.published.Load().Report) })
		return overview, nil
	}))
	routes.Handle("GET /agents/{name}", api.Handle(func(r *http.Request, _ api.None) (Report, error) {
		a, err := w.named(name(r))
		if err != nil {
			return Report{}, err
		}
		report := a.published.Load().Report
		report.Screen = report.Facts.Pane.Text
		return report, nil
	}))
	routes.Handle("POST /agents/{name}/up", api.Handle(func(r *http.Request, up Up) (Report, error) { return w.up(r.Context(), name(r), up) }))
	routes.Handle("POST /agents/{name}/down", api.Handle(func(r *http.Request, _ api.None) (Report, error) { return w.down(r.Context(), name(r)) }))
	routes.Handle("DELETE /agents/{name}", api.Handle(func(r *http.Request, _ api.None) (api.None, error) { return api.None{}, w.forget(r.Context(), name(r)) }))
	routes.Handle("POST /alerts/{id}/answer", api.Handle(func(r *http.Request, answer Answer) (Answered, error) {
		return w.answer(r.Context(), alert.ID(r.PathValue("id")), answer)
	}))
	routes.Handle("POST /agents/{name}/brake", api.Handle(func(r *http.Request, _ api.None) (Report, error) { return w.heedBrake(r.Context(), name(r)) }))
	routes.Handle("POST /agents/{name}/respawn", api.Handle(func(r *http.Request, request Respawn) (Report, error) {
		return w.respawn(r.Context(), name(r), request)
	}))

	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
