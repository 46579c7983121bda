package api

import (
	"context"
	"net/http"
)

// PluginName names a plugin. It is safe in a path.
type PluginName string

// Validate refuses a name that is unsafe in a path.
func (n PluginName) Validate() error {
	if !isName(string(n), lowerAlphabet) {
		return Errorf(Invalid, "plugin name %.80q is not allowed: use 1 to 64 letters, digits, - and _, starting with a letter or digit", n)
	}
	return nil
}

// PluginState is where a plugin stands.
type PluginState string

// The states of a plugin.
const (
	PluginActive      PluginState = "active"
	PluginReconciling PluginState = "reconciling"
	PluginDisabled    PluginState = "disabled"
	PluginBroken      PluginState = "broken"
	// PluginPending is a change on disk that the running daemon has not taken up.
	PluginPending PluginState = "pending"
)

// Plugin is an installed plugin, or a removed one that still runs.
type Plugin struct {
	Name        PluginName  `json:"name"`
	State       PluginState `json:"state"`
	Description string      `json:"description,omitempty"`
	// Problem says why it is broken or pending, or what of it failed last.
	Problem string `json:"problem,omitempty"`
	// ServicePID is set while its service runs.
	ServicePID int `json:"servicePid,omitempty"`
	// Backlog counts the events that its hooks have yet to finish.
	Backlog int `json:"backlog"`
}

// Plugins is the registry.
type Plugins struct {
	// Generation is the boot that built it, and 0 until it is built.
	Generation int64    `json:"generation"`
	Plugins    []Plugin `json:"plugins"`
}

// PluginAction is what a change does to a plugin.
type PluginAction string

// The actions.
const (
	InstallPlugin PluginAction = "install"
	RemovePlugin  PluginAction = "remove"
	EnablePlugin  PluginAction = "enable"
	DisablePlugin PluginAction = "disable"
)

// ChangePlugin asks for a change on disk, and for the restart that applies it.
type ChangePlugin struct {
	Action PluginAction `json:"action"`
	// Dir is the absolute folder to install. The other actions take Name.
	Dir  string      `json:"dir,omitempty"`
	Name PluginName  `json:"name,omitempty"`
	Mode RestartMode `json:"mode,omitempty"`
	User string      `json:"user,omitempty"`
}

// PluginChanged says that a change is on disk.
type PluginChanged struct {
	Name PluginName `json:"name"`
	// Restart is missing if the running daemon already has the plugin that way.
	Restart *RestartReply `json:"restart,omitempty"`
}

// Plugins lists the plugins by name.
func (c Client) Plugins(ctx context.Context) (Plugins, error) {
	return Call[Plugins](ctx, c.Socket, http.MethodGet, "/plugins", None{})
}

// ChangePlugin returns once the change is on disk, before the restart.
func (c Client) ChangePlugin(ctx context.Context, change ChangePlugin) (PluginChanged, error) {
	return Call[PluginChanged](ctx, c.Socket, http.MethodPost, "/plugins", change)
}
