// Package telegram lets private chats with a bot talk to agents, by long polling.
package telegram

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/botapi"
	"rouse/daemon/config"
	"rouse/daemon/internal/platform"
)

// longPoll stays below the minute after which proxies drop a silent connection.
const longPoll = 50 * time.Second

// Bot implements platform.Platform.
type Bot struct {
	client  botapi.Client
	backoff platform.Backoff
	// offset is past the last update that the inbox has. It is never stored: what
	// it has not confirmed comes again, and the inbox knows it by its id.
	offset int64
}

// New returns the platform. retry is the wait after its first failure to connect.
func New(cfg config.Telegram, log *zap.Logger, retry time.Duration) *Bot {
	return &Bot{client: botapi.New(cfg), backoff: platform.Backoff{Log: log, What: "the daemon cannot connect to Telegram", First: retry}}
}

// Name implements platform.Platform.
func (*Bot) Name() config.Platform { return config.OnTelegram }

// Direct implements platform.Platform.
func (*Bot) Direct(user config.Sender) platform.Room { return platform.Room(user) }

// Connect implements platform.Platform. It outwaits a network that is not up yet.
func (b *Bot) Connect(ctx context.Context, inbox platform.Inbox) error {
	for ctx.Err() == nil {
		count, err := b.poll(ctx, inbox, 0)
		switch refusal, _ := errors.AsType[botapi.RefusalError](err); {
		case refusal.Code/100 == 4 && refusal.Code != http.StatusTooManyRequests:
			return err
		case err != nil:
			b.backoff.Wait(ctx, err)
		case count == 0:
			// A short batch proves nothing: a poll that closely follows another gets one update.
			return nil
		}
	}
	return ctx.Err()
}

// Listen implements platform.Platform.
func (b *Bot) Listen(ctx context.Context, inbox platform.Inbox) error {
	for {
		if _, err := b.poll(ctx, inbox, longPoll); err != nil {
			return err
		}
	}
}

func (b *Bot) poll(ctx context.Context, inbox platform.Inbox, wait time.Duration) (int, error) {
	updates, err := b.client.Poll(ctx, b.offset, wait)
	if err != nil {
		return 0, throttled(err)
	}
	// After a quiet week the ids start anew at random, and an old offset could
	// confirm them unseen.
	b.offset = 0
	for _, update := range updates {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if in, heeded := inbound(b.client.ID(), update); heeded {
			if err := inbox.Take(ctx, in); err != nil {
				return 0, err
			}
		}
		if b.offset = update.ID + 1; update.Press != nil {
			// Telegram refuses this for an old tap, and the reply is on its way anyhow.
			_ = b.client.Pressed(ctx, *update.Press)
		}
	}
	return len(updates), nil
}

// Send implements platform.Platform.
func (b *Bot) Send(ctx context.Context, p platform.Parcel) error {
	_, err := b.client.Send(ctx, botapi.Outgoing{Chat: config.Sender(p.Room), Text: p.Body, ReplyTo: messageOf(p.To)})
	if refusal, _ := errors.AsType[botapi.RefusalError](err); refusal.Code == http.StatusBadRequest || refusal.Code == http.StatusForbidden {
		return platform.RejectedError{Code: strconv.Itoa(refusal.Code)}
	}
	return throttled(err)
}

func throttled(err error) error {
	if refusal, _ := errors.AsType[botapi.RefusalError](err); refusal.Wait > 0 {
		return platform.ThrottledError{Wait: refusal.Wait}
	}
	return err
}
