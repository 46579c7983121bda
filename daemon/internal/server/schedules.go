package server

import (
	"net/http"

	"rouse/daemon/api"
	"rouse/daemon/internal/schedule"
)

// Schedules returns the routes for schedules.
func Schedules(s *schedule.Scheduler) Routes {
	id := func(r *http.Request) api.ScheduleID { return api.ScheduleID(r.PathValue("id")) }
	return Routes{
		"POST /schedules":          api.Handle(func(r *http.Request, add api.AddSchedule) (api.Schedule, error) { return s.Add(r.Context(), add) }),
		"GET /schedules":           bodiless(func(*http.Request) ([]api.Schedule, error) { return s.List() }),
		"DELETE /schedules/{id}":   bodiless(func(r *http.Request) (api.Schedule, error) { return s.Remove(id(r)) }),
		"GET /schedules/{id}/runs": limited(func(r *http.Request, limit int) ([]api.ScheduledRun, error) { return s.Runs(id(r), limit) }),
	}
}
