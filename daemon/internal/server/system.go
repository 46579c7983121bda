package server

import (
	"context"
	"net/http"
	"time"

	"rouse/daemon/api"
)

// System is the daemon as a whole.
type System struct {
	Health      func() (api.Health, error)
	ApplyChange func(api.Restart) (api.RestartReply, error)
	Slow        func() []api.Interval
	Backup      func(ctx context.Context, path string) (api.Backup, error)
	Prune       func(ctx context.Context, before time.Time) (api.Pruned, error)
	Metrics     func() (api.Metrics, error)
	Check       func(context.Context) (api.Integrity, error)
}

// Routes returns the routes that ask about the daemon, or act on it.
func (s System) Routes() Routes {
	return Routes{
		"GET /health":          bodiless(func(*http.Request) (api.Health, error) { return s.Health() }),
		"GET /system/slow":     bodiless(func(*http.Request) ([]api.Interval, error) { return s.Slow(), nil }),
		"GET /system/metrics":  bodiless(func(*http.Request) (api.Metrics, error) { return s.Metrics() }),
		"GET /system/check":    bodiless(func(r *http.Request) (api.Integrity, error) { return s.Check(r.Context()) }),
		"POST /system/restart": api.Handle(func(_ *http.Request, change api.Restart) (api.RestartReply, error) { return s.ApplyChange(change) }),
		"POST /system/backup":  api.Handle(func(r *http.Request, to api.Backup) (api.Backup, error) { return s.Backup(r.Context(), to.Path) }),
		"POST /system/prune": api.Handle(func(r *http.Request, prune api.Prune) (api.Pruned, error) {
			if prune.Before.IsZero() {
				return api.Pruned{}, api.Errorf(api.Invalid, "a prune needs the time before which to forget")
			}
			return s.Prune(r.Context(), prune.Before)
		}),
	}
}
