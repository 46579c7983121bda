package server

import (
	"net/http"

	"rouse/daemon/api"
	"rouse/daemon/internal/tasks"
)

func task(r *http.Request) api.TaskID { return api.TaskID(r.PathValue("id")) }

// Tasks returns the routes for shell tasks.
func Tasks(runner *tasks.Runner) Routes {
	return Routes{
		"POST /tasks":             api.Handle(func(_ *http.Request, run api.RunTask) (api.Task, error) { return runner.Run(run) }),
		"GET /tasks":              limited(func(_ *http.Request, limit int) ([]api.Task, error) { return runner.List(limit) }),
		"GET /tasks/{id}":         bodiless(func(r *http.Request) (api.Task, error) { return runner.Task(task(r)) }),
		"GET /tasks/{id}/result":  bodiless(func(r *http.Request) (api.Task, error) { return runner.Wait(r.Context(), task(r)) }),
		"POST /tasks/{id}/cancel": bodiless(func(r *http.Request) (api.Task, error) { return runner.Cancel(r.Context(), task(r)) }),
	}
}
