package platform

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/internal/db"
	"rouse/daemon/internal/retry"
)

// lastChance is how long a send may go on into the pause. One that is cut off
// may have arrived, and would be repeated.
const lastChance = 2 * time.Second

// Post stores a parcel, to go out once tx has committed.
func (h *Hub) Post(tx *db.Tx, platform config.Platform, p Parcel) error {
	l := h.links[platform]
	if l == nil {
		return api.Errorf(api.Invalid, "%s is not configured", platform)
	}
	tx.AfterCommit(l.posted.Ring)
	h.lastParcel = h.lastParcel.Next(time.Now())
	_, err := tx.Exec("INSERT INTO outbox (id, platform, room, reader, in_reply_to, body) VALUES (?, ?, ?, ?, ?, ?)",
		h.lastParcel, platform, p.Room, p.Reader, p.To, p.Body)
	return err
}

func (l *link) reply(tx *db.Tx, reader config.Sender, r Reply) error {
	for _, body := range l.Render(r) {
		if err := l.hub.Post(tx, l.Name(), Parcel{Room: r.Room, Reader: reader, To: r.To, Body: body}); err != nil {
			return err
		}
	}
	return nil
}

// deliver empties the outbox, now and after each Post.
func (l *link) deliver(ctx context.Context) {
	backoff := Backoff{Log: l.log, What: "the platform cannot send", First: l.hub.Retry}
	for ctx.Err() == nil {
		more, err := l.deliverNext(ctx)
		if err != nil {
			backoff.Wait(ctx, err)
			continue
		}
		if backoff.Reset(); !more {
			select {
			case <-ctx.Done():
			case <-l.posted:
			}
		}
	}
}

func (l *link) deliverNext(ctx context.Context) (more bool, err error) {
	var notBefore time.Time
	p, err := db.Read(l.hub.DB, func(q db.Querier) (Parcel, error) {
		p, _, err := db.One(q, func(p *Parcel) []any {
			return []any{db.Shown(&p.Key), &p.Room, &p.Reader, &p.To, &p.Body, (*db.Time)(&notBefore)}
		}, "SELECT id, room, reader, in_reply_to, body, not_before FROM outbox WHERE platform = ? ORDER BY id LIMIT 1", l.Name())
		return p, err
	})
	if p.Key == "" {
		return false, err
	}
	if !retry.Sleep(ctx, time.Until(notBefore)) {
		return false, nil
	}
	err = l.attempt(ctx, p)
	if throttled, is := errors.AsType[ThrottledError](err); is {
		return true, errors.Join(err, l.hub.DB.WithWriteLock(func(tx *db.Tx) error {
			return tx.Guarded("UPDATE outbox SET not_before = ? WHERE id = ?", db.Time(time.Now().Add(throttled.Wait)), db.ParseID(p.Key))
		}))
	}
	if err != nil {
		return true, err
	}
	return true, retry.Write(ctx, l.hub.DB, l.log, "store that a parcel has gone", func(tx *db.Tx) error {
		return tx.Guarded("DELETE FROM outbox WHERE id = ?", db.ParseID(p.Key))
	})
}

// attempt returns nil once the parcel needs no other.
func (l *link) attempt(ctx context.Context, p Parcel) error {
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { retry.Sleep(sending, lastChance); cancel() })()
	var err error = RejectedError{Code: "no-account"}
	if _, bound := l.hub.Accounts().Of(l.Name(), p.Reader); bound || p.Reader == "" {
		err = l.Send(sending, p)
	}
	rejected, is := errors.AsType[RejectedError](err)
	if !is {
		return err
	}
	event := "platform.reply_delivery_failed"
	if p.To == "" {
		event = "platform.notice_delivery_failed"
	}
	l.log.Warn(event, zap.String("code", rejected.Code))
	return nil
}
