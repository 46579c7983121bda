package daemon

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/daemon/internal/platform"
)

// askLimit bounds a command that a chat waits for.
const askLimit = 20 * time.Second

// addPlatforms makes the hub, with each platform that is configured.
func (d *daemon) addPlatforms() (err error) {
	accounts := &liveAccounts{home: d.home, log: d.log, accounts: d.config.Accounts}
	d.platforms, err = platform.New(platform.Parts{
		DB: d.db, Log: d.log, Store: d.store, Accounts: accounts.today,
		Patience: d.options.PlatformPatience, Retry: d.options.PlatformRetry,
		Restart: func(change api.Restart) (api.RestartReply, error) { return d.restarter.ApplyChange(change) },
		Ask:     func(ctx context.Context, args ...string) (string, error) { return runRouse(ctx, askLimit, args...) },
	})
	if err != nil {
		return err
	}
	return nil
}

func (d *daemon) announceBoot(context.Context) error {
	host, _ := os.Hostname()
	text := fmt.Sprintf("rouse %s has started on %s.", home.Version, host)
	if d.boot.ID > 1 && d.boot.LastPause == nil {
		text += " The daemon before it did not stop cleanly."
	}
	return d.platforms.Announce(text, time.Now())
}

// liveAccounts follows the configuration file, so that a sender who is removed
// loses all rights without a restart.
type liveAccounts struct {
	home home.Home
	log  *zap.Logger

	mu       sync.Mutex
	read     fileVersion
	accounts config.Accounts
}

type fileVersion struct{ saved, size int64 }

func (l *liveAccounts) today() config.Accounts {
	l.mu.Lock()
	defer l.mu.Unlock()
	var now fileVersion
	if info, err := os.Stat(l.home.ConfigFile); err == nil {
		now = fileVersion{info.ModTime().UnixNano(), info.Size()}
	}
	// An editor that saves may leave the file missing or empty for a moment.
	if now == l.read || now.size == 0 {
		return l.accounts
	}
	l.read = now
	if c, err := config.Load(l.home, os.Getenv); err != nil {
		l.log.Error("the accounts stay as they were, since the configuration cannot be used", zap.Error(err))
	} else {
		l.accounts = c.Accounts
	}
	return l.accounts
}
