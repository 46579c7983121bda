package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/retry"
)

type hook string

const (
	alertHook  hook = "alert"
	resultHook hook = "result"
)

// event is what a hook reads on its standard input.
type event struct {
	// ID is the same each time that one event is given to a hook.
	ID     string       `json:"id"`
	Type   hook         `json:"type"`
	At     time.Time    `json:"at"`
	Alert  *alertEvent  `json:"alert,omitempty"`
	Result *resultEvent `json:"result,omitempty"`
}

// alertEvent leaves out the detail, which can quote a screen.
type alertEvent struct {
	ID     alert.ID      `json:"id"`
	Event  string        `json:"event"`
	Key    alert.Key     `json:"key"`
	Agent  api.AgentName `json:"agent,omitempty"`
	Reason string        `json:"reason"`
}

// resultEvent is made by the database's triggers, in the write that ends the work.
type resultEvent struct {
	ID         api.TaskID    `json:"id"`
	Kind       string        `json:"kind"`
	State      api.TaskState `json:"state"`
	Reason     string        `json:"reason,omitempty"`
	ExitStatus *int          `json:"exitStatus,omitempty"`
	Parent     api.AgentName `json:"parent,omitempty"`
	Name       string        `json:"name,omitempty"`
	Output     string        `json:"output"`
}

type subscription struct {
	plugin api.PluginName
	hook   hook
}

// subscribe makes the stored hooks those of this generation. A broken plugin
// keeps its own, so that its events wait for its repair.
func (r *Registry) subscribe(loaded map[api.PluginName]*plugin) error {
	stored, err := db.Read(r.DB, func(q db.Querier) ([]subscription, error) {
		return db.All(q, func(s *subscription) []any { return []any{&s.plugin, &s.hook} }, "SELECT plugin, hook FROM plugin_hooks")
	})
	if err != nil {
		return err
	}
	have, want := map[subscription]bool{}, map[subscription]bool{}
	for _, s := range stored {
		have[s] = true
		if p := loaded[s.plugin]; p != nil && p.problem != nil && !p.disabled {
			want[s] = true
		}
	}
	for name, p := range loaded {
		for kind := range p.hooks() {
			if p.active() {
				want[subscription{name, kind}] = true
			}
		}
	}
	if maps.Equal(have, want) {
		return nil
	}
	return r.DB.WithWriteLock(func(tx *db.Tx) (err error) {
		for s := range have {
			if !want[s] {
				err = errors.Join(err, tx.Guarded("DELETE FROM plugin_hooks WHERE hook = ? AND plugin = ?", s.hook, s.plugin))
			}
		}
		for s := range want {
			if !have[s] {
				err = errors.Join(err, tx.Guarded("INSERT INTO plugin_hooks (hook, plugin, since) VALUES (?, ?, ?)", s.hook, s.plugin, db.Time(time.Now())))
			}
		}
		return err
	})
}

// Ring says that work has ended, and so a result may be queued.
func (r *Registry) Ring() { r.queued.Publish(struct{}{}) }

func alertEvents(a alert.Alert) []event {
	at := func(when time.Time, what string) event {
		return event{ID: string(a.ID) + "." + what, At: when, Alert: &alertEvent{a.ID, what, a.Key, a.Agent, a.Reason}}
	}
	if a.ResolvedAt.IsZero() {
		return []event{at(a.RaisedAt, "raised")}
	}
	return []event{at(a.RaisedAt, "raised"), at(a.ResolvedAt, "resolved")}
}

// queueAlerts queues what is new of these alerts, for the plugins that were
// listening at the time.
func (r *Registry) queueAlerts(alerts []alert.Alert) error {
	fresh, err := db.Read(r.DB, func(q db.Querier) (fresh []event, err error) {
		for _, a := range alerts {
			for _, e := range alertEvents(a) {
				switch seen, err := db.Value[bool](q, "SELECT 1 FROM plugin_alerts WHERE id = ?", e.ID); {
				case err != nil:
					return nil, err
				case !seen:
					fresh = append(fresh, e)
				}
			}
		}
		return fresh, nil
	})
	if len(fresh) == 0 {
		return err
	}
	defer r.Ring()
	return r.DB.WithWriteLock(func(tx *db.Tx) (err error) {
		for _, e := range fresh {
			_, queueErr := tx.Exec(`INSERT INTO plugin_events (plugin, hook, at, event)
				SELECT plugin, hook, ?1, ?2 FROM plugin_hooks WHERE hook = 'alert' AND since <= ?1`, db.Time(e.At), db.JSON[event]{Of: &e})
			err = errors.Join(err, queueErr, tx.Guarded("INSERT INTO plugin_alerts (id) VALUES (?)", e.ID))
		}
		return err
	})
}

type queuedEvent struct {
	event
	row    int64
	source api.TaskID
	output []byte
}

func nextEvent(q db.Querier, name api.PluginName) (queuedEvent, error) {
	e, _, err := db.One(q, func(e *queuedEvent) []any {
		return []any{db.JSON[event]{Of: &e.event}, &e.row, &e.Type, (*db.Time)(&e.At), db.Shown(&e.source), &e.output}
	}, "SELECT event, id, hook, at, source, output FROM plugin_events WHERE plugin = ? ORDER BY id LIMIT 1", name)
	if e.Result != nil {
		// A workflow that is retried ends more than once.
		e.ID = fmt.Sprintf("%s.%s", e.source, db.ID(e.At.UnixMicro()))
		e.Result.ID, e.Result.Output = e.source, string(e.output)
	}
	return e, err
}

// runHooks gives a plugin its events, one at a time and in order.
func (r *Registry) runHooks(ctx context.Context, p *plugin) error {
	// A pause lets a quick hook finish, which the next boot would otherwise repeat.
	lingering, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(endGrace, cut) })()
	return r.queued.Await(ctx, struct{}{}, func() (bool, error) {
		for ctx.Err() == nil {
			e, err := db.Read(r.DB, func(q db.Querier) (queuedEvent, error) { return nextEvent(q, p.name) })
			if err != nil || e.row == 0 {
				return false, err
			}
			switch err := p.runHook(lingering, e.event); {
			case err != nil && lingering.Err() != nil:
				return true, nil
			case retry.Passing(err): // It never started.
				return false, err
			case err != nil:
				p.failed(string(e.Type)+" hook", fmt.Errorf("event %s: %w", e.ID, err))
			}
			err = retry.Write(ctx, r.DB, p.log, "store that a hook has run", func(tx *db.Tx) error {
				_, err := tx.Exec("DELETE FROM plugin_events WHERE id = ?", e.row)
				return err
			})
			if err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

func (p *plugin) runHook(ctx context.Context, e event) error {
	input, err := json.Marshal(e)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, p.HookTimeout)
	defer cancel()
	if err = p.run(ctx, p.hooks()[e.Type], append(input, '\n'), nil); err != nil && ctx.Err() != nil {
		return fmt.Errorf("it was ended after %s", p.HookTimeout)
	}
	return err
}

func (r *Registry) backlog() (map[api.PluginName]int, error) {
	counts, err := db.Read(r.DB, func(q db.Querier) ([]api.Plugin, error) {
		return db.All(q, func(p *api.Plugin) []any { return []any{&p.Name, &p.Backlog} }, "SELECT plugin, count(*) FROM plugin_events GROUP BY plugin")
	})
	backlog := map[api.PluginName]int{}
	for _, p := range counts {
		backlog[p.Name] = p.Backlog
	}
	return backlog, err
}
