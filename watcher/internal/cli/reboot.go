package cli

import (
	"context"

	"rouse/daemon/api"
	"rouse/watcher/internal/checkup"
	"rouse/watcher/internal/doctor"
	"rouse/watcher/internal/keeper"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/systemd"
)

// noteReboot says what of a newly started agent would not survive a reboot.
func (c call) noteReboot(ctx context.Context, name api.AgentName, up supervise.Up, startedRouse bool) {
	var afterwards kinds.Env
	switch own, _ := keeper.UnitsOf(ctx, c.Home); {
	case own != nil:
		own.Close()
		if afterwards = own.Env; !systemd.Lingers() {
			c.noteNoLinger()
		}
	case !startedRouse:
		return
	default:
		c.Note("after a reboot, rouse and its agents stay down until `rouse up`; `rouse service install` changes that")
	}
	c.noteLostVariables(name, up.Spec, up.Env, afterwards)
}

func (c call) noteNoLinger() {
	c.Note("rouse and its agents stop when you log out, and wait for a login after a reboot, until you run: sudo loginctl enable-linger %s", systemd.Account())
}

func (c call) noteLostVariables(name api.AgentName, spec record.Spec, now, afterwards kinds.Env) {
	lost := checkup.LostVariables(now, afterwards.With(spec.Kept))
	if len(lost) == 0 || spec.EnvFile != "" {
		return
	}
	c.Note("after a reboot %[1]s would lack %[2]s; keep what it needs with `rouse up --env-file FILE %[1]s`", name, doctor.Some(lost))
}
