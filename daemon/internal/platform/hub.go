package platform

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/recovery"
	"rouse/daemon/internal/retry"
	"rouse/daemon/internal/store"
	"rouse/daemon/internal/turns"
)

const (
	// burst is how soon after a boot the next is no news.
	burst = 5 * time.Minute
	// remembered is how long an id outlasts a prune, since it may come again.
	remembered = 7 * 24 * time.Hour
)

// Parts are what a Hub is made of.
type Parts struct {
	DB    *db.DB
	Log   *zap.Logger
	Store *store.Store
	// Accounts returns those of today's configuration.
	Accounts func() config.Accounts
	// Patience is how long the boot waits for each platform.
	Patience time.Duration
	// Retry is the wait after a platform's first failure.
	Retry   time.Duration
	Restart func(api.Restart) (api.RestartReply, error)
	// Ask runs the rouse command, which knows what only the watcher sees.
	Ask func(ctx context.Context, args ...string) (output string, err error)
}

// Hub joins the configured platforms to the store.
type Hub struct {
	Parts
	links   map[config.Platform]*link
	running sync.WaitGroup
	// lastParcel is touched only inside a write.
	lastParcel db.ID
}

// link is one platform at work. It is that platform's Inbox.
type link struct {
	Platform
	hub *Hub
	log *zap.Logger
	// pendingConnection closes at the real end of Connect.
	pendingConnection chan struct{}
	release           func() error
	posted            events.Bell
	strangers         strangers
}

// New returns a hub with no platform. Even so it must exist, to refuse what a
// platform left that is no longer configured.
func New(parts Parts) (h *Hub, err error) {
	h = &Hub{Parts: parts, links: map[config.Platform]*link{}}
	h.Store.Guard(h.guard)
	h.Store.OnTurnEnd(h.turnEnded)
	h.lastParcel, err = db.Read(h.DB, func(q db.Querier) (db.ID, error) {
		return db.Value[db.ID](q, "SELECT id FROM outbox ORDER BY id DESC LIMIT 1")
	})
	return h, err
}

// Add takes a platform in, before the boot's plan is made.
func (h *Hub) Add(p Platform) {
	h.links[p.Name()] = &link{
		Platform: p, hub: h, log: h.Log.With(zap.String("platform", string(p.Name()))),
		pendingConnection: make(chan struct{}), release: h.Store.Withhold(p.Name()), posted: events.NewBell(),
	}
}

// Connects returns a boot step for each platform. What they start goes on until
// their context ends.
func (h *Hub) Connects() (steps []recovery.Step) {
	for name, l := range h.links {
		steps = append(steps, recovery.Step{Name: "connect of " + string(name), Patience: h.Patience, Run: l.connect})
	}
	return steps
}

// Close waits for what the Connects steps started.
func (h *Hub) Close() { h.running.Wait() }

func (l *link) connect(ctx context.Context) error {
	err := l.Connect(ctx, l)
	if ctx.Err() != nil {
		return err
	}
	if err == nil {
		l.log.Info("the platform is connected")
	}
	close(l.pendingConnection)
	l.hub.running.Go(func() { l.keep(ctx, "the platform cannot receive", func() error { return l.Listen(ctx, l) }) })
	l.hub.running.Go(func() { l.deliver(ctx) })
	return errors.Join(err, l.release())
}

func (l *link) pending() bool {
	select {
	case <-l.pendingConnection:
		return false
	default:
		return true
	}
}

func (l *link) keep(ctx context.Context, what string, run func() error) {
	for backoff := (Backoff{Log: l.log, What: what, First: l.hub.Retry}); ctx.Err() == nil; {
		began := time.Now()
		err := run()
		if time.Since(began) > longestBackoff {
			backoff.Reset()
		}
		backoff.Wait(ctx, err)
	}
}

// Recover counts the platform turns that the last daemon left open. They need
// no claim: Add has withheld them, and the guard judges each as it comes up.
func (h *Hub) Recover(tx *db.Tx) (recovery.Claimed, error) {
	platforms, err := db.All(tx, db.Single[config.Platform], "SELECT platform FROM envelopes WHERE message IN ("+begun+")")
	if len(platforms) == 0 {
		return recovery.Claimed{}, err
	}
	outcome := func(ctx context.Context) (string, error) {
		for _, name := range platforms {
			if l := h.links[name]; l != nil {
				select {
				case <-l.pendingConnection:
				case <-ctx.Done():
					return "", context.Cause(ctx)
				}
			}
		}
		return fmt.Sprintf("%d no longer wait for a connection", len(platforms)), nil
	}
	return recovery.Claimed{Resume: func(context.Context) (recovery.Outcome, error) { return outcome, nil }}, err
}

// begun selects the messages whose turn is open, through each agent's index.
const begun = "SELECT id FROM agents CROSS JOIN messages ON agent = name AND lane = 0"

func readOrigin(q db.Querier, agent api.AgentName, turn api.TurnID) (origin, bool, error) {
	o, found, err := db.One(q, func(o *origin) []any { return []any{&o.platform, &o.room, &o.superseded, &o.envelope} },
		"SELECT platform, room, superseded <> 0, envelope FROM envelopes WHERE message = ?", db.ParseID(turn))
	o.message, o.agent = api.MessageID(turn), agent
	return o, found, err
}

func (h *Hub) guard(q db.Querier, agent api.AgentName, turn turns.Turn) (store.Leave, error) {
	o, found, err := readOrigin(q, agent, turn.ID)
	if !found {
		return store.Leave{}, err
	}
	return o.leave(turn, h.Accounts(), h.links[o.platform] != nil), nil
}

// turnEnded stores the reply in the write that stores the end of its message.
func (h *Hub) turnEnded(tx *db.Tx, agent api.AgentName, turn turns.Turn) error {
	if !turn.HasMessage() {
		return nil
	}
	o, found, err := readOrigin(tx, agent, turn.ID)
	l := h.links[o.platform]
	if !found || l == nil {
		return err
	}
	e, err := o.prove(h.Accounts())
	if err != nil {
		tx.AfterCommit(func() {
			l.log.Warn(fmt.Sprintf("message %s gets no reply: %v", turn.ID, err), zap.String("agent", string(agent)), zap.String("turn", string(turn.ID)))
		})
		return nil
	}
	reply := Reply{Room: e.Room, To: e.ID, Message: e.Message, Agent: agent, State: turn.MessageState(), Text: turn.Reason}
	if turn.State == turns.Answered {
		reply.Text = turn.Answer
	}
	return l.reply(tx, e.Sender, reply)
}

// Announce tells the owners of a boot, unless it closely follows another.
func (h *Hub) Announce(ctx context.Context, text string, now time.Time) error {
	if len(h.links) == 0 {
		return nil
	}
	return retry.Write(ctx, h.DB, h.Log, "announce the boot", func(tx *db.Tx) error {
		last, err := db.Value[db.Time](tx, "SELECT at FROM announced")
		if err == nil {
			_, err = tx.Exec("REPLACE INTO announced (id, at) VALUES (1, ?)", db.Time(now))
		}
		if err != nil || now.Sub(time.Time(last)).Abs() < burst {
			return err
		}
		for name, l := range h.links {
			for _, owner := range h.Accounts().Owners(name) {
				if room := l.Direct(owner); room != "" {
					err = errors.Join(err, l.reply(tx, owner, Reply{Room: room, Text: text}))
				}
			}
		}
		return err
	})
}

// Prune forgets the ids that were taken before a time.
func (h *Hub) Prune(ctx context.Context, before time.Time) error {
	if limit := time.Now().Add(-remembered); before.After(limit) {
		before = limit
	}
	_, err := h.DB.Sweep(ctx, "inbox", "taken_at < ?", before)
	return err
}
