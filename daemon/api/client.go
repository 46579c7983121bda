package api

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
)

// Client calls roused. It never retries; every call is safe to repeat, a send
// if it has a key.
type Client struct{ Socket }

// NewClient returns a client for the daemon's socket.
func NewClient(path string) Client { return Client{NewSocket("the daemon", path)} }

func agentPath(name AgentName, tail string) string {
	return "/agents/" + url.PathEscape(string(name)) + tail
}

func messagePath(id MessageID, tail string) string {
	return "/messages/" + url.PathEscape(string(id)) + tail
}

// Health describes the daemon.
func (c Client) Health(ctx context.Context) (Health, error) {
	return Call[Health](ctx, c.Socket, http.MethodGet, "/health", None{})
}

// Register lets an agent be sent messages.
func (c Client) Register(ctx context.Context, name AgentName) error {
	_, err := Call[None](ctx, c.Socket, http.MethodPut, agentPath(name, ""), None{})
	return err
}

// Forget undoes Register. It fails with Conflict while the agent has unfinished work.
func (c Client) Forget(ctx context.Context, name AgentName) error {
	_, err := Call[None](ctx, c.Socket, http.MethodDelete, agentPath(name, ""), None{})
	return err
}

// Agents lists what is owed to each agent, by name.
func (c Client) Agents(ctx context.Context) ([]Agent, error) {
	return Call[[]Agent](ctx, c.Socket, http.MethodGet, "/agents", None{})
}

// Send stores a message, and returns once it is on disk.
func (c Client) Send(ctx context.Context, to AgentName, send Send) (Receipt, error) {
	if err := send.Validate(); err != nil {
		return Receipt{}, err
	}
	return Call[Receipt](ctx, c.Socket, http.MethodPost, agentPath(to, "/messages"), send)
}

// Queue lists the first limit unsettled messages of an agent.
func (c Client) Queue(ctx context.Context, name AgentName, limit int) (Queue, error) {
	return Call[Queue](ctx, c.Socket, http.MethodGet, agentPath(name, "/messages?limit="+strconv.Itoa(limit)), None{})
}

// Message reads a message. With until set to Received or Answered, it first
// waits for the message to get that far or to settle.
func (c Client) Message(ctx context.Context, id MessageID, until State) (Message, error) {
	query := ""
	if until != "" {
		query = "?wait=" + url.QueryEscape(string(until))
	}
	return Call[Message](ctx, c.Socket, http.MethodGet, messagePath(id, query), None{})
}

// Cancel withdraws a message. One whose turn is running is cancelled once the
// watcher has stopped that turn, so the reply may still be unsettled.
func (c Client) Cancel(ctx context.Context, id MessageID) (Message, error) {
	return Call[Message](ctx, c.Socket, http.MethodPost, messagePath(id, "/cancel"), None{})
}

// Interrupt stops the agent's open turn, and waits a few seconds for its end.
// A repeat may stop the turn after it.
func (c Client) Interrupt(ctx context.Context, name AgentName) (Interruption, error) {
	return Call[Interruption](ctx, c.Socket, http.MethodPost, agentPath(name, "/interrupt"), None{})
}

// Sync stores facts about an agent and returns its Order as it stands after
// them. It registers an agent that the daemon does not know.
func (c Client) Sync(ctx context.Context, name AgentName, facts []Fact) (Order, error) {
	return Call[Order](ctx, c.Socket, http.MethodPost, agentPath(name, "/sync"), Sync{Facts: facts})
}

// Claim asks leave to paste. It fails with Conflict if d is no longer ordered.
func (c Client) Claim(ctx context.Context, name AgentName, d Delivery) (Claim, error) {
	return Call[Claim](ctx, c.Socket, http.MethodPost, agentPath(name, "/claim"), d)
}

// Changes calls connected once the daemon listens for changes, then changed for
// each agent whose Order may be new. It returns when the stream ends.
func (c Client) Changes(ctx context.Context, connected func(), changed func(AgentName)) error {
	body, err := open(ctx, c.Socket, http.MethodGet, "/changes", None{})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	connected()
	for stream := json.NewDecoder(body); ; {
		var change Change
		if err := stream.Decode(&change); err != nil {
			return c.unreachable(ctx, err)
		}
		changed(change.Agent)
	}
}
