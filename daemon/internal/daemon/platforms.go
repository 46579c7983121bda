package daemon

import (
	"context"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/internal/platform"
	"rouse/daemon/internal/platform/telegram"
)

// askLimit bounds a command that a chat waits for.
const askLimit = 20 * time.Second

// addPlatforms makes the hub, with each platform that is configured.
func (d *daemon) addPlatforms() (err error) {
	accounts := d.config.FollowAccounts(func(err error) {
		d.log.Error("the accounts stay as they were, since the configuration cannot be used", zap.Error(err))
	})
	d.platforms, err = platform.New(platform.Parts{
		DB: d.db, Log: d.log, Store: d.store, Accounts: accounts,
		Patience: d.options.PlatformPatience, Retry: d.options.PlatformRetry,
		Restart: func(change api.Restart) (api.RestartReply, error) { return d.restarter.ApplyChange(change) },
		Ask:     func(ctx context.Context, args ...string) (string, error) { return runRouse(ctx, askLimit, args...) },
	})
	if err != nil {
		return err
	}
	if d.config.Telegram.Token != "" {
		d.platforms.Add(telegram.New(d.config.Telegram, d.log, d.options.PlatformRetry))
	}
	return nil
}

func (d *daemon) announceBoot(ctx context.Context) error {
	host, _ := os.Hostname()
	text := fmt.Sprintf("rouse %s has started on %s.", home.Version, host)
	if d.boot.ID > 1 && d.boot.LastPause == nil {
		text += " The daemon before it did not stop cleanly."
	}
	return d.platforms.Announce(ctx, text, time.Now())
}
