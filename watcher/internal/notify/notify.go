// Package notify sends the alert records to the operator.
//
// Each channel works through the records by itself, and stores its intent
// before an attempt and the outcome after it. So a slow channel delays no
// other, and a restart goes on where the last process stopped.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/botapi"
	"rouse/daemon/config"
)

// Bell rings the terminal bell for an alert.
type Bell func(context.Context, alert.Alert) error

// Notifier sends the alerts of one home.
type Notifier struct {
	store    alert.Store
	cfg      config.Config
	log      *zap.Logger
	channels []*channel
}

// channel is one way out, and the policy for it.
type channel struct {
	policy
	// send makes one attempt. Its error holds no secret.
	send func(context.Context, job) (ref string, err error)
	// gap is the least time between two attempts.
	gap    time.Duration
	lastAt time.Time
}

// New returns a notifier for the channels in cfg, and for bell unless it is nil.
func New(store alert.Store, cfg config.Config, log *zap.Logger, bell Bell) *Notifier {
	n, alerts := &Notifier{store: store, cfg: cfg, log: log}, cfg.Alerts
	if now := time.Now(); cfg.Saved.After(now) {
		n.cfg.Saved = now
	}
	add := func(configured bool, c channel) {
		if configured {
			c.limits, c.reconfigured = alerts, n.cfg.Saved
			n.channels = append(n.channels, &c)
		}
	}
	push := func(name alert.Channel) policy { return policy{name: name, resolves: true, ordered: true} }
	add(bell != nil, channel{policy: policy{name: alert.Bell}, send: func(ctx context.Context, j job) (string, error) {
		return "", bell(ctx, j.alert)
	}})
	add(alerts.Ntfy.URL != "", channel{policy: push(alert.Ntfy), send: ntfy(alerts.Ntfy).send})
	add(alerts.Webhook.URL != "", channel{policy: push(alert.Webhook), send: webhook(alerts.Webhook).send})
	add(alerts.Command != "", channel{policy: push(alert.Command), send: command(alerts.Command).send})
	add(alerts.GitHub.Repo != "", channel{policy: policy{name: alert.GitHub, resolves: true}, send: github(alerts.GitHub).send, gap: githubGap})
	accounts := cfg.FollowAccounts(func(error) {}) // The daemon reports a mistake in the file.
	for _, owner := range cfg.Accounts.Owners(config.OnTelegram) {
		chat := telegram{botapi.New(cfg.Telegram), owner, accounts}
		add(cfg.Telegram.Token != "" && cfg.Telegram.Alerts, channel{policy: push(chat.name()), send: chat.send})
	}
	return n
}

// Pushes reports whether cfg has a channel that takes alerts off this machine.
func Pushes(cfg config.Config) bool {
	return len(New(alert.Store{}, cfg, zap.NewNop(), nil).channels) > 0
}

// Run sends alerts as any process stores them, and returns nil when ctx ends.
func (n *Notifier) Run(ctx context.Context) error {
	if err := n.introduce(); err != nil {
		return err
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	workers.Go(func() { n.watchDisk(ctx) })
	var wakes []chan struct{}
	for _, c := range n.channels {
		wake := make(chan struct{}, 1)
		wakes = append(wakes, wake)
		workers.Go(func() { n.work(ctx, c, wake) })
	}
	return n.store.Watch(ctx, func() {
		for _, wake := range wakes {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	})
}

// diskPace is how often the free space is read, of which no event tells.
const diskPace = 5 * time.Second

func (n *Notifier) watchDisk(ctx context.Context) {
	for tick, failing := time.Tick(diskPace), false; ; {
		err := n.store.CheckDisk()
		if err != nil && !failing {
			n.log.Error("cannot update the alert records", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (n *Notifier) work(ctx context.Context, c *channel, wake <-chan struct{}) {
	var retry <-chan time.Time
	for faults := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-retry:
		}
		next, err := n.pass(ctx, c)
		if err != nil && ctx.Err() == nil {
			faults++
			next = time.Now().Add(c.backoff(faults))
			n.log.Error("cannot update the alert records", zap.String("channel", string(c.name)), zap.Error(err))
		} else {
			faults = 0
		}
		if retry = nil; !next.IsZero() {
			retry = time.After(time.Until(next))
		}
	}
}

// Flush sends what is due now, and names in its error each channel that still
// owes something. It may run beside another process's Run or Flush.
func (n *Notifier) Flush(ctx context.Context) error {
	if err := n.introduce(); err != nil {
		return err
	}
	errs := make([]error, len(n.channels))
	n.onEachChannel(func(i int, c *channel) {
		next, err := n.pass(ctx, c)
		if err == nil && !next.IsZero() {
			err = fmt.Errorf("not all was sent; the next attempt is due at %s", next.Local().Format(time.TimeOnly))
		}
		if err != nil {
			errs[i] = fmt.Errorf("%s: %w", c.name, err)
		}
	})
	return errors.Join(errs...)
}

func (n *Notifier) onEachChannel(do func(int, *channel)) {
	var all sync.WaitGroup
	for i, c := range n.channels {
		all.Go(func() { do(i, c) })
	}
	all.Wait()
}

// introduce remembers since when each channel has been configured. A new one
// dates from the saving of the file that names it.
func (n *Notifier) introduce() error {
	path := n.store.Path("channels.json")
	known, current := map[alert.Channel]time.Time{}, map[alert.Channel]time.Time{}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &known)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.log.Warn("taking every alert channel for new", zap.String("file", path), zap.Error(err))
	}
	for _, c := range n.channels {
		if c.name == alert.Bell {
			continue
		}
		since, ok := known[c.name]
		if !ok {
			since = n.cfg.Saved
		}
		c.since, current[c.name] = since, since
	}
	if err := os.MkdirAll(n.store.Path(), 0o700); err != nil || maps.EqualFunc(known, current, time.Time.Equal) {
		return err
	}
	if data, err = json.Marshal(current); err == nil {
		err = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(n.store.Path()))
	}
	if err != nil {
		// The next start tries again. A full disk must not keep the watcher from running.
		n.log.Warn("cannot note which alert channels are new", zap.Error(err))
	}
	return nil
}
