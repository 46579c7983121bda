package server

import (
	"net/http"

	"rouse/daemon/api"
	"rouse/daemon/internal/fleet"
)

// Hosts returns the routes that reach other hosts.
func Hosts(f *fleet.Fleet) Routes {
	return Routes{
		"GET /hosts": bodiless(func(r *http.Request) (api.Fleet, error) { return f.Status(r.Context()) }),
		"POST /hosts/{host}/agents/{name}/messages": api.Handle(func(r *http.Request, send api.Send) (api.Receipt, error) {
			return f.Send(r.PathValue("host"), agent(r), send)
		}),
	}
}
