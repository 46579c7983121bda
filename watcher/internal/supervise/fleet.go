package supervise

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
)

// fleet keeps the holds, which are decided over all agents.
type fleet struct {
	w *Watcher
	// changed is signalled when the holds change.
	changed chan struct{}

	mu      sync.Mutex
	current liveness.Holds
	members map[api.AgentName]liveness.Member
	// routes are the environments of those who failed to reach each endpoint.
	routes map[string]kinds.Env
	alerts openAlerts
	lost   time.Duration
	// complete is set once every agent is a member; until then no hold may end.
	complete bool
}

func newFleet(w *Watcher) *fleet {
	f := &fleet{
		w: w, changed: make(chan struct{}, 1),
		members: map[api.AgentName]liveness.Member{}, routes: map[string]kinds.Env{},
		alerts: openAlerts{store: w.alerts, keys: liveness.FleetAlertKeys},
	}
	// The failure markers bring a lost hold back.
	f.current, _ = record.GetJSON[liveness.Holds](f.file())
	return f
}

func (f *fleet) file() string { return f.w.home.Path("holds.json") }

func (f *fleet) holds() liveness.Holds {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

func (f *fleet) update(m liveness.Member, wanted bool, env func() kinds.Env) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, known := f.members[m.Name]
	if known == wanted && (!wanted || old == m) {
		return
	}
	if delete(f.members, m.Name); wanted {
		f.members[m.Name] = m
	}
	if m.Failure.Category == kinds.Transport {
		f.routes[m.Endpoint] = env()
	}
	if f.complete {
		f.advance(f.current)
	}
}

// step lets time pass. Its first call says that all agents are members.
func (f *fleet) step() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.complete = true
	f.advance(f.current)
}

func (f *fleet) advance(from liveness.Holds) {
	now, lost := f.w.clock.now()
	members := slices.Collect(maps.Values(f.members))
	before := f.current
	f.current = from.Forgive(lost-f.lost).Step(members, f.w.config.Monitor.Watcher, now)
	f.lost = lost
	var detail []string
	for _, m := range members {
		if m.Failure.Text != "" {
			detail = append(detail, string(m.Name)+": "+m.Failure.Text)
		}
	}
	f.alerts.set(f.current.Alerts(members, now), strings.Join(detail, "\n"))
	if reflect.DeepEqual(before, f.current) {
		return
	}
	if err := errors.Join(record.PutJSON(f.file(), f.current), f.logAPIHold(before.API, now)); err != nil {
		f.w.log.Error("cannot save the holds", zap.Error(err))
	}
	if auth := f.current.Auth; !auth.TrialAt.IsZero() && !auth.TrialAt.Equal(before.Auth.TrialAt) {
		f.w.log.Info("one agent tries its login again", zap.String("agent", string(auth.Trier)))
	}
	signals.Wake(f.changed)
	f.w.wakeAll()
}

// logAPIHold adds the start or the end of an API hold to its ledger.
func (f *fleet) logAPIHold(before liveness.Outage, now time.Time) error {
	entry := "held"
	if before.Stands() == f.current.API.Stands() {
		return nil
	} else if before.Stands() {
		entry = "lifted after " + now.Sub(before.Since).Round(time.Second).String()
	}
	file, err := os.OpenFile(f.w.home.Path("api-hold.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, now.Format(time.RFC3339), entry)
	return errors.Join(err, file.Close())
}
