package platform

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/retry"
)

// request is an Inbound whose sender has an account.
type request struct {
	Inbound
	Authority
	link *link
}

// Take implements Inbox. The id is stored in the write that acts on it. What no
// write can hold follows that write, so a crash may lose it but never repeats it.
func (l *link) Take(ctx context.Context, in Inbound) error {
	authority, bound := Derive(l.hub.Accounts(), l.Name(), in.Sender)
	if !bound || !named(string(in.ID)) || !named(string(in.Room)) {
		if l.strangers.firstOf(in.Sender, time.Now()) {
			l.log.Info("ignored a message that no account answers for", zap.String("sender", string(in.Sender)))
		}
		return nil
	}
	r := request{in, authority, l}
	var then errand
	err := l.hub.DB.WithWriteLock(func(tx *db.Tx) error {
		fresh, err := tx.Exec("INSERT INTO inbox (platform, id, taken_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", l.Name(), in.ID, db.Time(time.Now()))
		if fresh == 0 {
			return err
		}
		err = tx.WithWriteLock(func(tx *db.Tx) (err error) {
			then, err = r.obey(tx)
			return err
		})
		if slices.Contains([]api.ErrorKind{api.Invalid, api.NotFound, api.Conflict, api.TooLarge}, api.KindOf(err)) {
			if in.Refused != nil {
				if err := in.Refused(tx, err); err != nil {
					return err
				}
			}
			return l.reply(tx, in.Sender, Reply{Room: in.Room, To: in.ID, Agent: in.Agent, State: api.Failed, Text: err.Error()})
		}
		return err
	})
	if err != nil || then == nil {
		return err
	}
	text := then(ctx)
	return retry.Write(ctx, l.hub.DB, l.log, "store the reply to a command", func(tx *db.Tx) error { return r.say(tx, text) })
}

func named(name string) bool {
	return name != "" && len(name) <= api.MaxKeyBytes && utf8.ValidString(name)
}

func (r request) say(tx *db.Tx, text string) error {
	return r.link.reply(tx, r.Sender, Reply{Room: r.Room, To: r.ID, Text: text})
}

// agent returns the agent that is named, or else the one that the room talks to.
func (r request) agent(q db.Querier, name api.AgentName) (api.AgentName, error) {
	name = cmp.Or(name, r.Agent)
	if name == "" {
		chosen, err := db.Value[api.AgentName](q, "SELECT agent FROM rooms WHERE platform = ? AND room = ?", r.link.Name(), r.Room)
		if err != nil {
			return "", err
		}
		known, err := db.All(q, db.Single[api.AgentName], "SELECT name FROM agents WHERE parent = '' LIMIT 2")
		if err != nil {
			return "", err
		}
		name = r.usualAgent(chosen, known)
	}
	if !r.MayMessage(name) {
		return "", api.Errorf(api.Invalid, "your account may not message %.80q, only %v", name, r.Agents)
	}
	if name.Task() != "" {
		return "", api.Errorf(api.Invalid, "%s is the child of a task: talk to its parent", name)
	}
	_, err := r.link.hub.Store.OpenTurn(q, name)
	if api.KindOf(err) == api.NotFound && !r.Owner {
		// The store's own words list agents that are none of a member's business.
		return "", api.Errorf(api.NotFound, "there is no agent named %q yet", name)
	}
	return name, err
}

// usualAgent picks for a message that names no agent.
func (a Authority) usualAgent(chosen api.AgentName, known []api.AgentName) api.AgentName {
	switch {
	case chosen != "":
		return chosen
	case len(a.Agents) > 0:
		return a.Agents[0]
	case len(known) == 1:
		return known[0]
	}
	return api.DefaultAgent
}

// send stores the text as a message, with its envelope.
func (r request) send(tx *db.Tx, now bool) error {
	l := r.link
	agent, err := r.agent(tx, "")
	if err = cmp.Or(err, api.Send{Text: r.Text}.Validate()); err != nil {
		return err
	}
	if r.Supersedes && l.pending() {
		if _, err := tx.Exec(`UPDATE envelopes SET superseded = 1 WHERE platform = ? AND room = ?
			AND message IN (SELECT id FROM messages WHERE agent = ? AND lane = 0)`, l.Name(), r.Room, agent); err != nil {
			return err
		}
	}
	e := Envelope{Platform: l.Name(), Room: r.Room, Sender: r.Sender, ID: r.ID, Agent: agent, Seed: r.Quote}.Normal()
	receipt, err := l.hub.Store.Enqueue(tx, agent, api.Send{Text: e.Prompt(r.Text), Now: now})
	if err != nil {
		return err
	}
	e.Message = receipt.ID
	tx.AfterCommit(func() {
		l.log.Info("message "+string(e.Message)+" came from "+r.Account, zap.String("agent", string(agent)), zap.String("turn", string(e.Message)))
	})
	_, err = tx.Exec("INSERT INTO envelopes (message, platform, room, envelope) VALUES (?, ?, ?, ?)", db.ParseID(e.Message), e.Platform, e.Room, e.Encode())
	if err == nil && r.Stored != nil {
		return r.Stored(tx, e.Message)
	}
	return err
}

// strangers keeps a flood of them out of the log.
type strangers struct {
	mu    sync.Mutex
	since time.Time
	seen  []config.Sender
}

// firstOf reports whether a sender is new this hour, and among the first few.
func (s *strangers) firstOf(sender config.Sender, now time.Time) bool {
	const few = 20
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.since) > time.Hour {
		s.since, s.seen = now, nil
	}
	if len(s.seen) == few || slices.Contains(s.seen, sender) {
		return false
	}
	s.seen = append(s.seen, sender)
	return true
}
