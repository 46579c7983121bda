package supervise

import (
	"context"
	"net/http"
	"net/url"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
)

// Client calls a watcher. Every call is safe to repeat.
type Client struct{ api.Socket }

// NewClient returns a client for the watcher of a home.
func NewClient(h home.Home) Client { return Client{api.NewSocket("the watcher", h.WatcherSocket())} }

func agentPath(name api.AgentName) string { return "/agents/" + url.PathEscape(string(name)) }

// Health describes the watcher.
func (c Client) Health(ctx context.Context) (Health, error) {
	return api.Call[Health](ctx, c.Socket, http.MethodGet, "/health", api.None{})
}

// Overview reports on all agents.
func (c Client) Overview(ctx context.Context) (Overview, error) {
	return api.Call[Overview](ctx, c.Socket, http.MethodGet, "/agents", api.None{})
}

// Report reports on one agent.
func (c Client) Report(ctx context.Context, name api.AgentName) (Report, error) {
	return api.Call[Report](ctx, c.Socket, http.MethodGet, agentPath(name), api.None{})
}

// Up starts an agent, and returns once it is ready or needs a person.
func (c Client) Up(ctx context.Context, name api.AgentName, up Up) (Report, error) {
	return api.Call[Report](ctx, c.Socket, http.MethodPost, agentPath(name)+"/up", up)
}

// Down stops an agent, and returns once its process is gone.
func (c Client) Down(ctx context.Context, name api.AgentName) (Report, error) {
	return api.Call[Report](ctx, c.Socket, http.MethodPost, agentPath(name)+"/down", api.None{})
}

// Forget removes a stopped agent, unless it has something unfinished.
func (c Client) Forget(ctx context.Context, name api.AgentName) error {
	_, err := api.Call[api.None](ctx, c.Socket, http.MethodDelete, agentPath(name), api.None{})
	return err
}

// HeedBrake returns once an agent stands as its brake says.
func (c Client) HeedBrake(ctx context.Context, name api.AgentName) (Report, error) {
	return api.Call[Report](ctx, c.Socket, http.MethodPost, agentPath(name)+"/brake", api.None{})
}

// Respawn replaces an agent's process once it is idle, and returns when the new one is ready.
func (c Client) Respawn(ctx context.Context, name api.AgentName, request Respawn) (Report, error) {
	return api.Call[Report](ctx, c.Socket, http.MethodPost, agentPath(name)+"/respawn", request)
}

// Answer returns once the dialog has closed. A repeat is refused.
func (c Client) Answer(ctx context.Context, id alert.ID, answer Answer) (Answered, error) {
	return api.Call[Answered](ctx, c.Socket, http.MethodPost, "/alerts/"+url.PathEscape(string(id))+"/answer", answer)
}

// Metrics returns the watcher's own metrics.
func (c Client) Metrics(ctx context.Context) (api.Metrics, error) {
	return api.Call[api.Metrics](ctx, c.Socket, http.MethodGet, "/metrics", api.None{})
}
