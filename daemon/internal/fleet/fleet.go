// Package fleet carries messages between hosts, over NATS JetStream. The server
// holds letters for a host that is away, but is not trusted to keep them: the
// two databases decide what has arrived, and in what order.
package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/events"
	"rouse/daemon/internal/platform"
)

var errOff = api.Errorf(api.Invalid, "this host is in no fleet: set nats.url and nats.host in the configuration, and restart the daemon")

// Fleet is the platform of other hosts, and keeps this host's messages to them.
type Fleet struct {
	hub    *platform.Hub
	config config.NATS
	self   api.HostName
	log    *zap.Logger
	// recheck is how often a host is asked about messages that have not ended.
	recheck time.Duration
	changed events.Topics[db.ID]
	linked  events.Topics[struct{}]

	mu sync.Mutex
	// session is nil while this host is cut off, and problem then says why.
	session *session
	problem error
	// stopped is set once there will be no further session.
	stopped bool
}

// New adds the fleet to hub, if one is configured. Without one it only reads
// what was sent before.
func New(hub *platform.Hub, c config.NATS, recheck time.Duration) *Fleet {
	f := &Fleet{hub: hub, config: c, recheck: recheck, log: hub.Log.With(zap.String("platform", string(config.OnNATS))), problem: errors.New("it is connecting")}
	if c.URL != "" && c.Host != "" {
		f.self = api.HostName(c.Host)
		hub.Add(adapter{f})
		hub.Store.OnReceived(f.received)
	}
	return f
}

func (f *Fleet) post(tx *db.Tx, to api.HostName, l letter) error {
	return f.hub.Post(tx, config.OnNATS, platform.Parcel{Room: platform.Room(to), Body: l.encode()})
}

// read acts on a letter. It returns nil once that is on disk, or of no use.
func (f *Fleet) read(ctx context.Context, inbox platform.Inbox, from api.HostName, data []byte) error {
	l, err := decode(data)
	switch {
	case err != nil:
		f.log.Warn("dropped a letter that cannot be read", zap.String("host", string(from)), zap.Error(err))
		return nil
	case l.Offer != nil:
		return f.take(ctx, inbox, from, *l.Offer)
	case len(l.Queries) > 0:
		return f.answer(from, l.Queries)
	}
	return f.hub.DB.WithWriteLock(func(tx *db.Tx) (err error) {
		for _, r := range l.Reports {
			err = errors.Join(err, f.heed(tx, from, r))
		}
		return err
	})
}

// Prune forgets the messages to other hosts that ended before a time, and what
// was taken from them whose message is gone.
func (f *Fleet) Prune(ctx context.Context, before time.Time) (int, error) {
	forget := slices.MinFunc([]time.Time{before, time.Now().Add(-remembered)}, time.Time.Compare)
	if _, err := f.hub.DB.Sweep(ctx, "remote_taken", "taken_at < ? AND NOT EXISTS (SELECT 1 FROM messages WHERE id = message)", forget); err != nil {
		return 0, err
	}
	return f.hub.DB.Sweep(ctx, "remote_messages", "settled_at > 0 AND settled_at < ?", before)
}
