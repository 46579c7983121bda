package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"rouse/daemon/api"
	"rouse/daemon/internal/delegation"
	"rouse/daemon/internal/sandbox"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/tasks"
)

func task(r *http.Request) api.TaskID { return api.TaskID(r.PathValue("id")) }

// keeper holds the tasks of one kind.
type keeper interface {
	Task(api.TaskID) (api.Task, error)
	Wait(context.Context, api.TaskID) (api.Task, error)
	Cancel(context.Context, api.TaskID) (api.Task, error)
}

// Tasks returns the routes for shell tasks, and those that serve agent tasks too.
func Tasks(shell *tasks.Runner, agents *delegation.Delegator) Routes {
	either := func(serve func(keeper, *http.Request) (api.Task, error)) http.HandlerFunc {
		return bodiless(func(r *http.Request) (api.Task, error) {
			switch delegated, err := agents.Has(task(r)); {
			case err != nil:
				return api.Task{}, err
			case delegated:
				return serve(agents, r)
			}
			return serve(shell, r)
		})
	}
	return Routes{
		"POST /tasks": api.Handle(func(_ *http.Request, run api.RunTask) (api.Task, error) { return shell.Run(run) }),
		"GET /tasks": limited(func(_ *http.Request, limit int) ([]api.Task, error) {
			all, err := shell.List(limit)
			delegated, listErr := agents.List(limit)
			all = append(all, delegated...)
			slices.SortFunc(all, func(a, b api.Task) int { return cmp.Compare(b.ID, a.ID) })
			return all[:min(limit, len(all))], errors.Join(err, listErr)
		}),
		"GET /tasks/{id}":         either(func(k keeper, r *http.Request) (api.Task, error) { return k.Task(task(r)) }),
		"GET /tasks/{id}/result":  either(func(k keeper, r *http.Request) (api.Task, error) { return k.Wait(r.Context(), task(r)) }),
		"POST /tasks/{id}/cancel": either(func(k keeper, r *http.Request) (api.Task, error) { return k.Cancel(r.Context(), task(r)) }),
	}
}

// Delegations returns the routes that only agent tasks have.
func Delegations(d *delegation.Delegator, s *store.Store, sandboxes *sandbox.Manager) Routes {
	return Routes{
		"POST /delegations": api.Handle(func(r *http.Request, request api.Delegate) (api.Delegated, error) {
			return d.Delegate(r.Context(), request)
		}),
		"POST /agents/{name}/printed": api.Handle(func(r *http.Request, p api.Printed) (api.None, error) {
			return api.None{}, s.Printed(agent(r), p.Source)
		}),
		"GET /sandboxes": bodiless(func(*http.Request) ([]api.Sandbox, error) { return sandboxes.List() }),
		"POST /tasks/{id}/sandbox/remove": api.Handle(func(r *http.Request, remove api.RemoveSandbox) (api.None, error) {
			return api.None{}, sandboxes.Remove(r.Context(), task(r), remove.Force)
		}),
	}
}
