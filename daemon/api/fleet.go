package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// HostName names one rouse in a fleet. It is safe in a NATS subject.
type HostName string

// ParseHost reads a host's name in either case.
func ParseHost(text string) (HostName, error) {
	if name := strings.ToLower(text); isName(name, lowerAlphabet) {
		return HostName(name), nil
	}
	return "", Errorf(Invalid, "host name %.80q is not allowed: use 1 to 64 letters, digits, - and _, starting with a letter or digit", text)
}

// Fleet is the hosts that this one knows of, by name.
type Fleet struct {
	Self HostName `json:"self"`
	// Problem says why this host is cut off.
	Problem string `json:"problem,omitempty"`
	Hosts   []Host `json:"hosts"`
}

// Host is what a host says of itself.
type Host struct {
	Name    HostName `json:"name"`
	Version string   `json:"version,omitempty"`
	// Problem says why its agents are not known.
	Problem string `json:"problem,omitempty"`
	// Unsettled counts this host's messages to it that have not ended.
	Unsettled int         `json:"unsettled"`
	Agents    []HostAgent `json:"agents,omitempty"`
}

// HostAgent is an agent in brief. State and Verdict are its watcher's.
type HostAgent struct {
	Name    AgentName `json:"name"`
	State   string    `json:"state,omitempty"`
	Verdict string    `json:"verdict,omitempty"`
	Queued  int       `json:"queued"`
}

// SendTo stores a message for an agent on a host, or on this one if host is empty.
func (c Client) SendTo(ctx context.Context, host HostName, to AgentName, send Send) (Receipt, error) {
	if host == "" {
		return c.Send(ctx, to, send)
	}
	if err := send.Validate(); err != nil {
		return Receipt{}, err
	}
	return Call[Receipt](ctx, c.Socket, http.MethodPost, "/hosts/"+url.PathEscape(string(host))+agentPath(to, "/messages"), send)
}

// Fleet asks every host for its agents.
func (c Client) Fleet(ctx context.Context) (Fleet, error) {
	return Call[Fleet](ctx, c.Socket, http.MethodGet, "/hosts", None{})
}
