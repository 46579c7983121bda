package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/daemon/internal/platform"
)

// A host asks its watcher within glance, so as to answer within requestLimit.
const (
	glance       = 3 * time.Second
	requestLimit = 5 * time.Second
)

// answerRequests serves the two questions that are never stored.
func (f *Fleet) answerRequests(s *session) error {
	_, pingErr := s.conn.Subscribe(subject("ping", f.self, "*"), func(m *nats.Msg) { _ = m.Respond(nil) })
	_, err := s.conn.Subscribe(subject("status", f.self, "*"), func(m *nats.Msg) {
		from, _ := senderOf(m.Subject)
		host := api.Host{Problem: f.noAccount(from)}
		if authority, bound := f.authority(from); bound {
			host = f.describe(s.ctx, authority)
		}
		reply, _ := json.Marshal(host) // Strings and numbers cannot fail.
		_ = m.Respond(reply)           // Whoever asked sees no answer.
	})
	return errors.Join(pingErr, err)
}

func (f *Fleet) request(ctx context.Context, s *session, kind string, host api.HostName) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	return s.conn.RequestWithContext(ctx, subject(kind, host, f.self), nil)
}

func (f *Fleet) reachable(s *session, host api.HostName) bool {
	_, err := f.request(s.ctx, s, "ping", host)
	return err == nil
}

// describe lists the agents that someone may message.
func (f *Fleet) describe(ctx context.Context, authority platform.Authority) api.Host {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	host := api.Host{Version: home.Version}
	agents, err := f.hub.Store.Agents()
	if err != nil {
		host.Problem = err.Error()
	}
	// What the watcher does not say stays unknown.
	var watched struct{ Agents []api.HostAgent }
	output, _ := f.hub.Ask(ctx, "status", "--json")
	_ = json.Unmarshal([]byte(output), &watched)
	seen := map[api.AgentName]api.HostAgent{}
	for _, a := range watched.Agents {
		seen[a.Name] = a
	}
	for _, a := range agents {
		if authority.MayMessage(a.Name) {
			host.Agents = append(host.Agents, api.HostAgent{Name: a.Name, State: seen[a.Name].State, Verdict: seen[a.Name].Verdict, Queued: a.Queued})
		}
	}
	return host
}

// Status asks every host that has ever joined, has an account here, or is owed a message.
func (f *Fleet) Status(ctx context.Context) (api.Fleet, error) {
	if f.self == "" {
		return api.Fleet{}, errOff
	}
	owed, err := f.unsettled()
	known := map[api.HostName]int{f.self: 0}
	for _, account := range f.hub.Accounts() {
		for _, host := range account.Senders()[config.OnNATS] {
			known[api.HostName(host)] = 0
		}
	}
	s, problem := f.link()
	if s != nil {
		listing, cancel := context.WithTimeout(ctx, requestLimit)
		defer cancel()
		consumers := s.stream.ConsumerNames(listing)
		for name := range consumers.Name() {
			if host, err := api.ParseHost(name); err == nil {
				known[host] = 0
			}
		}
		problem = consumers.Err()
	}
	for _, host := range owed {
		known[host.Name] = host.Unsettled
	}
	fleet := api.Fleet{Self: f.self, Hosts: make([]api.Host, len(known))}
	if problem != nil {
		fleet.Problem = problem.Error()
	}
	var asking sync.WaitGroup
	for i, name := range slices.Sorted(maps.Keys(known)) {
		asking.Go(func() {
			host := f.ask(ctx, s, name)
			host.Name, host.Unsettled = name, known[name]
			fleet.Hosts[i] = host
		})
	}
	asking.Wait()
	return fleet, cmp.Or(err, context.Cause(ctx))
}

func (f *Fleet) ask(ctx context.Context, s *session, name api.HostName) (host api.Host) {
	switch {
	case name == f.self:
		return f.describe(ctx, platform.Authority{Owner: true})
	case s == nil:
		return api.Host{Problem: "it cannot be asked from here"}
	}
	reply, err := f.request(ctx, s, "status", name)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return api.Host{Problem: "it is not connected"}
	case err != nil || json.Unmarshal(reply.Data, &host) != nil:
		return api.Host{Problem: "it does not answer"}
	}
	return host
}
