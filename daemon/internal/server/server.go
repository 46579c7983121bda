// Package server maps the daemon's HTTP routes to the packages that do the work.
package server

import (
	"net/http"
	"strconv"

	"rouse/daemon/api"
)

const defaultLimit = 100

// Routes are handlers by their http.ServeMux pattern.
type Routes map[string]http.HandlerFunc

// Handler serves all the given routes.
func Handler(groups ...Routes) http.Handler {
	mux := http.NewServeMux()
	for _, routes := range groups {
		for pattern, handler := range routes {
			mux.Handle(pattern, handler)
		}
	}
	mux.Handle("/", bodiless(func(r *http.Request) (api.None, error) {
		return api.None{}, api.Errorf(api.NotFound, "the daemon has no route %s %s", r.Method, r.URL.Path)
	}))
	return mux
}

func bodiless[Out any](serve func(*http.Request) (Out, error)) http.HandlerFunc {
	return api.Handle(func(r *http.Request, _ api.None) (Out, error) { return serve(r) })
}

func limited[Out any](list func(r *http.Request, limit int) (Out, error)) http.HandlerFunc {
	return bodiless(func(r *http.Request) (none Out, err error) {
		text := r.URL.Query().Get("limit")
		if text == "" {
			return list(r, defaultLimit)
		}
		limit, err := strconv.Atoi(text)
		if err != nil || limit < 0 {
			return none, api.Errorf(api.Invalid, "the limit %q is not a whole number of 0 or more", text)
		}
		return list(r, limit)
	})
}
