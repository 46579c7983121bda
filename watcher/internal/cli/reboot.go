package cli

import (
	"context"
	"slices"
	"strings"

	"rouse/daemon/api"
	"rouse/daemon/lazy"
	"rouse/watcher/internal/doctor"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/systemd"
)

// noteReboot says what of a newly started agent would not survive a reboot.
func (c call) noteReboot(ctx context.Context, name api.AgentName, up supervise.Up, startedRouse bool) {
	var afterwards kinds.Env
	switch own, _ := c.units(ctx); {
	case own != nil:
		own.Close()
		if afterwards = own.env; !systemd.Lingers() {
			c.noteNoLinger()
		}
	case !startedRouse:
		return
	default:
		c.note("after a reboot, rouse and its agents stay down until `rouse up`; `rouse service install` changes that")
	}
	c.noteLostVariables(name, up.Spec, up.Env, afterwards)
}

func (c call) noteNoLinger() {
	c.note("rouse and its agents stop when you log out, and wait for a login after a reboot, until you run: sudo loginctl enable-linger %s", systemd.Account())
}

func (c call) noteLostVariables(name api.AgentName, spec record.Spec, now, afterwards kinds.Env) {
	lost := lostVariables(now, afterwards.With(spec.Kept))
	if len(lost) == 0 || spec.EnvFile != "" {
		return
	}
	c.note("after a reboot %[1]s would lack %[2]s; keep what it needs with `rouse up --env-file FILE %[1]s`", name, doctor.Some(lost))
}

var (
	// ofTheSession matches what describes a shell, a terminal or a login.
	ofTheSession = lazy.Regexp(`^(_|(OLD)?PWD|SHLVL|PS\d|HOSTNAME|MAIL|MOTD_SHOWN|COLUMNS|LINES|COLORTERM|LS_COLORS|(WAYLAND_)?DISPLAY|WINDOWID|` +
		`(TERM|TMUX|LESS|SSH_|SUDO_|BASH_|ROUSE_).*)$`)
	likelyNeeded = lazy.Regexp(`(?i)KEY|TOKEN|SECRET|PASSWORD|PROXY|URL`)
)

// lostVariables names what is set now and will not be, the weightiest first.
func lostVariables(now, afterwards kinds.Env) []string {
	var needed, others []string
	login := now.Login()
	for _, entry := range supervise.Unsupervised(now) {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case value == afterwards.Get(name) || login.Get(name) != "" || ofTheSession().MatchString(name):
		case likelyNeeded().MatchString(name):
			needed = append(needed, name)
		default:
			others = append(others, name)
		}
	}
	slices.Sort(needed)
	slices.Sort(others)
	return append(needed, others...)
}
