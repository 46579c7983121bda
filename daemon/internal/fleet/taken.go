package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/platform"
)

// remembered is how long a message's id outlasts a prune, since it may come again.
const remembered = 90 * 24 * time.Hour

// taken is a row of remote_taken. It has a message, or else a state.
type taken struct {
	message db.ID
	state   api.State
	reason  string
}

func readTaken(q db.Querier, from api.HostName, id api.MessageID) (taken, bool, error) {
	return db.One(q, func(t *taken) []any { return []any{&t.message, &t.state, &t.reason} },
		"SELECT message, state, reason FROM remote_taken WHERE host = ? AND id = ?", from, id)
}

func (t taken) insert(tx *db.Tx, from api.HostName, id api.MessageID) error {
	return tx.Guarded("INSERT INTO remote_taken (host, id, message, state, reason, taken_at) VALUES (?, ?, ?, ?, ?, ?)",
		from, id, t.message, t.state, t.reason, db.Time(time.Now()))
}

func (f *Fleet) authority(from api.HostName) (platform.Authority, bool) {
	return platform.Derive(f.hub.Accounts(), config.OnNATS, config.Sender(from))
}

func (f *Fleet) noAccount(from api.HostName) string {
	return fmt.Sprintf("%s refuses %s, which is not among the hosts of any of its accounts", f.self, from)
}

// take stores an offer if it is new and next in line, and reports on it either way.
func (f *Fleet) take(ctx context.Context, inbox platform.Inbox, from api.HostName, o offer) error {
	due, err := db.Read(f.hub.DB, func(q db.Querier) (bool, error) {
		_, known, err := readTaken(q, from, o.ID)
		if known || o.After == "" || err != nil {
			return !known, err
		}
		_, follows, err := readTaken(q, from, o.After)
		return follows, err
	})
	if err != nil {
		return err
	}
	if !due {
		return f.answer(from, []query{o.query})
	}
	// An end is stored too, or a copy that came later could still run.
	end := func(state api.State, reason string) error {
		return f.hub.DB.WithWriteLock(func(tx *db.Tx) error {
			return errors.Join(taken{state: state, reason: reason}.insert(tx, from, o.ID),
				f.post(tx, from, letter{Reports: []report{{ID: o.ID, State: state, Text: reason}}}))
		})
	}
	if _, bound := f.authority(from); !bound {
		f.log.Warn("refused a message from a host that has no account", zap.String("host", string(from)))
		return end(api.Failed, f.noAccount(from))
	} else if o.Cancel {
		return end(api.Cancelled, "")
	}
	in := platform.Inbound{ID: platform.ID(string(from) + "/" + string(o.ID)), Room: platform.Room(from), Sender: config.Sender(from), Agent: o.Agent, Text: o.Text}
	if o.Now {
		in.Command = platform.Now
	}
	in.Stored = func(tx *db.Tx, message api.MessageID) error {
		return errors.Join(taken{message: db.ParseID(message)}.insert(tx, from, o.ID), f.post(tx, from, letter{Reports: []report{{ID: o.ID, State: api.Sent}}}))
	}
	in.Refused = func(tx *db.Tx, why error) error {
		return taken{state: api.Failed, reason: why.Error()}.insert(tx, from, o.ID)
	}
	return inbox.Take(ctx, in)
}

// answer reports on messages, and cancels those that their sender has withdrawn.
func (f *Fleet) answer(from api.HostName, queries []query) error {
	var reports []report
	for _, q := range queries {
		r, err := f.standing(from, q)
		if err != nil {
			return err
		}
		reports = append(reports, r)
	}
	return f.hub.DB.WithWriteLock(func(tx *db.Tx) (err error) {
		// An answer can be large, and so has a letter to itself.
		var brief []report
		for _, r := range reports {
			if r.State == api.Answered {
				err = errors.Join(err, f.post(tx, from, letter{Reports: []report{r}}))
			} else {
				brief = append(brief, r)
			}
		}
		if len(brief) == 0 {
			return err
		}
		return errors.Join(err, f.post(tx, from, letter{Reports: brief}))
	})
}

func (f *Fleet) standing(from api.HostName, q query) (report, error) {
	t, err := db.Read(f.hub.DB, func(reader db.Querier) (taken, error) {
		t, known, err := readTaken(reader, from, q.ID)
		if !known {
			t.state = missing
		}
		return t, err
	})
	r := report{ID: q.ID, Round: q.Round, State: t.state, Text: t.reason}
	if t.message == 0 || err != nil {
		return r, err
	}
	local := api.MessageID(t.message.String())
	if q.Cancel {
		if _, err := f.hub.Store.Cancel(local); !slices.Contains([]api.ErrorKind{"", api.Conflict, api.NotFound}, api.KindOf(err)) {
			return r, err
		}
	}
	m, err := f.hub.Store.Message(context.Background(), local, "")
	authority, _ := f.authority(from)
	r.State, r.Received, r.Text = m.State, !m.ReceivedAt.IsZero(), m.Reason
	switch {
	case api.KindOf(err) == api.NotFound:
		r.State, r.Text, err = api.Failed, fmt.Sprintf("it ended on %s, which has since pruned what came of it", f.self), nil
	case m.State == api.Queued:
		r.State = api.Sent
	case m.State == api.Answered && !authority.MayMessage(m.Agent):
		r.State, r.Text = api.Failed, fmt.Sprintf("%s withholds the answer, since %s may no longer message %s", f.self, from, m.Agent)
	case m.State == api.Answered:
		r.Text = m.Answer
	}
	return r, err
}

// received tells a host that its message is in the agent's conversation.
func (f *Fleet) received(tx *db.Tx, message api.MessageID) error {
	var from api.HostName
	id, remote, err := db.One(tx, func(id *api.MessageID) []any { return []any{id, &from} }, "SELECT id, host FROM remote_taken WHERE message = ?", db.ParseID(message))
	if !remote {
		return err
	}
	return f.post(tx, from, letter{Reports: []report{{ID: id, State: api.Received, Received: true}}})
}

// Render implements platform.Platform. A host hears only of its own messages.
func (adapter) Render(r platform.Reply) []string {
	_, id, _ := strings.Cut(string(r.To), "/")
	if id == "" || r.State == "" {
		return nil
	}
	return []string{letter{Reports: []report{{ID: api.MessageID(id), State: r.State, Text: r.Text}}}.encode()}
}
