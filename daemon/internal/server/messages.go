package server

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/fleet"
	"rouse/daemon/internal/slow"
	"rouse/daemon/internal/store"
)

const interruptWait = 5 * time.Second

func agent(r *http.Request) api.AgentName   { return api.AgentName(r.PathValue("name")) }
func message(r *http.Request) api.MessageID { return api.MessageID(r.PathValue("id")) }

// Messages returns the routes for agents, their messages and their turns.
func Messages(s *store.Store, remote *fleet.Fleet, monitor *slow.Monitor) Routes {
	return Routes{
		"GET /agents":           bodiless(func(*http.Request) ([]api.Agent, error) { return s.Agents() }),
		"PUT /agents/{name}":    bodiless(func(r *http.Request) (api.None, error) { return api.None{}, s.Register(agent(r)) }),
		"DELETE /agents/{name}": bodiless(func(r *http.Request) (api.None, error) { return api.None{}, s.Forget(agent(r)) }),
		"POST /agents/{name}/messages": api.Handle(func(r *http.Request, send api.Send) (api.Receipt, error) {
			return s.Send(agent(r), send)
		}),
		"GET /agents/{name}/messages": limited(func(r *http.Request, limit int) (api.Queue, error) { return s.Queue(agent(r), limit) }),
		"POST /agents/{name}/interrupt": bodiless(func(r *http.Request) (api.Interruption, error) {
			ctx, cancel := context.WithTimeout(r.Context(), interruptWait)
			defer cancel()
			return s.Interrupt(ctx, agent(r))
		}),
		"POST /agents/{name}/sync": api.Handle(func(r *http.Request, sync api.Sync) (api.Order, error) {
			return s.Sync(agent(r), sync.Facts)
		}),
		"POST /agents/{name}/claim": api.Handle(func(r *http.Request, d api.Delivery) (claim api.Claim, err error) {
			err = monitor.SlowStep("the start of a turn of "+string(agent(r)), func() (err error) {
				claim, err = s.Claim(agent(r), d)
				return err
			})
			return claim, err
		}),
		"GET /messages/{id}": bodiless(func(r *http.Request) (api.Message, error) {
			until := api.State(r.URL.Query().Get("wait"))
			if m, err := s.Message(r.Context(), message(r), until); api.KindOf(err) != api.NotFound {
				return m, err
			}
			return remote.Message(r.Context(), message(r), until)
		}),
		"POST /messages/{id}/cancel": bodiless(func(r *http.Request) (api.Message, error) {
			if m, err := s.Cancel(message(r)); api.KindOf(err) != api.NotFound {
				return m, err
			}
			return remote.Cancel(message(r))
		}),
		"GET /changes": changes(s),
	}
}

func changes(s *store.Store) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		// The stream ends only when one side goes away, which the other sees.
		_ = s.FollowOrders(r.Context(), func(agents map[api.AgentName]struct{}) error {
			for name := range agents {
				if err := json.NewEncoder(w).Encode(api.Change{Agent: name}); err != nil {
					return err
				}
			}
			return http.NewResponseController(w).Flush()
		})
	}
}
