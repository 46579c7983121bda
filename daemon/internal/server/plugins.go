package server

import (
	"net/http"

	"rouse/daemon/api"
	"rouse/daemon/internal/plugin"
)

// Plugins returns the routes that list and change plugins.
func Plugins(registry *plugin.Registry) Routes {
	return Routes{
		"GET /plugins": bodiless(func(*http.Request) (api.Plugins, error) { return registry.List() }),
		"POST /plugins": api.Handle(func(_ *http.Request, change api.ChangePlugin) (api.PluginChanged, error) {
			return registry.Change(change)
		}),
	}
}
