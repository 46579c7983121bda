package notify

import (
	"context"
	"net/http"
	"time"

	"go.uber.org/zap"
)

// Heartbeat requests the heartbeat URL now and at each interval, whenever
// healthy says so, until ctx ends. With no URL it returns at once.
func (n *Notifier) Heartbeat(ctx context.Context, healthy func() bool) {
	if n.cfg.Alerts.Heartbeat.URL == "" {
		return
	}
	tick := time.NewTicker(n.cfg.Alerts.Heartbeat.Interval)
	defer tick.Stop()
	var failing bool
	var quietUntil time.Time
	for {
		if healthy() && !time.Now().Before(quietUntil) {
			err := n.ping(ctx)
			switch {
			case ctx.Err() != nil:
				return
			case err != nil && !failing:
				n.log.Warn("the heartbeat URL is failing", zap.Error(err))
			case err == nil && failing:
				n.log.Info("the heartbeat URL works again")
			}
			failing, quietUntil = err != nil, time.Now().Add(askedWait(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

func (n *Notifier) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.Alerts.Timeout)
	defer cancel()
	_, err := request{method: http.MethodGet, url: n.cfg.Alerts.Heartbeat.URL.Reveal()}.do(ctx)
	return err
}
