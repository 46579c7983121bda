package server

import (
	"net/http"
	"strconv"

	"rouse/daemon/api"
	"rouse/daemon/internal/workflow"
)

// Workflows returns the routes for workflows.
func Workflows(engine *workflow.Engine) Routes {
	id := func(r *http.Request) api.WorkflowID { return api.WorkflowID(r.PathValue("id")) }
	return Routes{
		"POST /workflows":             api.Handle(func(_ *http.Request, run api.RunWorkflow) (api.Workflow, error) { return engine.Run(run) }),
		"GET /workflows":              limited(func(_ *http.Request, limit int) ([]api.Workflow, error) { return engine.List(limit) }),
		"GET /workflows/{id}":         bodiless(func(r *http.Request) (api.Workflow, error) { return engine.Workflow(id(r)) }),
		"GET /workflows/{id}/result":  bodiless(func(r *http.Request) (api.Workflow, error) { return engine.Wait(r.Context(), id(r)) }),
		"POST /workflows/{id}/cancel": bodiless(func(r *http.Request) (api.Workflow, error) { return engine.Cancel(r.Context(), id(r)) }),
		"POST /workflows/{id}/retry": api.Handle(func(r *http.Request, retry api.RetryWorkflow) (api.Workflow, error) {
			return engine.Retry(id(r), retry)
		}),
		"GET /workflows/{id}/steps/{name}": bodiless(func(r *http.Request) (api.Step, error) {
			return engine.Step(id(r), api.StepName(r.PathValue("name")))
		}),
		"GET /workflows/{id}/changes": bodiless(func(r *http.Request) (api.Workflow, error) {
			after, err := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
			if err != nil {
				return api.Workflow{}, api.Errorf(api.Invalid, "after must be the version that was last seen, or 0")
			}
			return engine.Changes(r.Context(), id(r), after)
		}),
	}
}
