package config

import (
	"fmt"
	"slices"
	"time"
)

const deadThresholdKey = "monitor.watcher.orchestrator_dead_threshold_seconds"

// FullStateHeartbeat returns the first multiple of interval that covers floor.
func FullStateHeartbeat(interval, floor time.Duration) time.Duration {
	return max(interval, (floor + interval - 1).Truncate(interval))
}

// EffectiveDeadThreshold returns the dead threshold that the ladder must use,
// and what is incoherent about m. With emits on, the threshold is raised past
// the longest gap between two of them, so that an idle agent's next emit comes
// before its respawn.
func EffectiveDeadThreshold(m Monitor) (dead time.Duration, warnings []string) {
	w := m.Watcher
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	dead = w.DeadThreshold
	gap := FullStateHeartbeat(m.FullStateEmitInterval, m.FullState.SafetyFloor) + m.Interval
	if m.EmitCommand != "" && gap >= dead {
		if raised := gap + w.FloorMargin; raised < w.StaleCeiling {
			dead = raised
		} else {
			warn("emits may be %s s apart, but the dead threshold stays at %s s, since %s s would reach the stale ceiling (%s s): raise stale_paste_ceiling_seconds or emit more often",
				seconds(gap), seconds(dead), seconds(raised), seconds(w.StaleCeiling))
		}
	}
	if w.Grace+w.UnstickWindow >= dead {
		warn("the grace period (%s s) plus the unstick window (%s s) is not below the dead threshold (%s s), so a respawn comes before any resubmit: raise orchestrator_dead_threshold_seconds",
			seconds(w.Grace), seconds(w.UnstickWindow), seconds(dead))
	}
	if dead >= w.StaleCeiling {
		warn("the dead threshold (%s s) is not below the stale ceiling (%s s), so it is never reached: raise stale_paste_ceiling_seconds",
			seconds(dead), seconds(w.StaleCeiling))
	}
	return dead, warnings
}

// checked returns c with its derived values and warnings.
func (c Config) checked() Config {
	m := &c.Monitor
	m.FullStateHeartbeat = FullStateHeartbeat(m.FullStateEmitInterval, m.FullState.SafetyFloor)
	dead, warnings := EffectiveDeadThreshold(*m)
	if dead != m.Watcher.DeadThreshold {
		m.Watcher.DeadThreshold, c.sources[deadThresholdKey] = dead, Clamped
	}
	c.Warnings = warnings
	if github := c.Alerts.GitHub; github.Repo != "" && github.Token == "" {
		c.Warnings = append(c.Warnings, "alerts.github.repo is set, but no issue can be opened without alerts.github.token")
	}
	if c.Telegram.Token != "" && !slices.ContainsFunc(c.Accounts, func(a *Account) bool { return len(a.Telegram) > 0 }) {
		c.Warnings = append(c.Warnings, "telegram.token is set, but the bot ignores everyone until an account has a telegram id")
	}
	if (c.NATS.URL == "") != (c.NATS.Host == "") {
		c.Warnings = append(c.Warnings, "this host joins no fleet without both nats.url and nats.host")
	}
	return c
}
