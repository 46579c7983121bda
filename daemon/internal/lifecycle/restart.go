package lifecycle

import (
	"sync"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
)

// Restarter turns a burst of requests into one restart.
type Restarter struct {
	// Supervised reports whether something would start the next daemon.
	Supervised func() bool
	// Quiet is how long no request must come before the pause starts.
	Quiet time.Duration
	Boot  Boot
	Log   *zap.Logger
	// AtRisk lists the tasks that a pause could cut short.
	AtRisk func() []api.TaskID
	// Bootable says why the next daemon would refuse to start, if it would.
	Bootable func() error
	// Due is called once, when the pause should start.
	Due func()

	mu    sync.Mutex
	timer *time.Timer
	phase phase
}

type phase int

const (
	serving phase = iota
	restarting
	stopping
)

// ApplyChange is the one way to ask for a restart.
func (r *Restarter) ApplyChange(change api.Restart) (api.RestartReply, error) {
	if err := change.Mode.Validate(); err != nil {
		return api.RestartReply{}, err
	}
	reply, tasks := api.RestartReply{Boot: r.Boot.ID}, r.AtRisk()
	unbootable := r.Bootable()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !r.Supervised():
		reply.Refusal = "nothing would start the daemon again: run it under `rouse serve` or systemd"
	case r.phase == stopping:
		reply.Refusal = "the daemon is already stopping"
	case r.phase == restarting:
		reply.Queued = true
	case unbootable != nil:
		reply.Refusal = "the next daemon would not start: " + unbootable.Error()
	case change.Mode == api.RestartIfIdle && len(tasks) > 0:
		reply.Refusal, reply.Tasks = "a shell task is running", tasks
	default:
		r.requestRestart()
		reply.Queued, reply.QuietMs, reply.Tasks = true, r.Quiet.Milliseconds(), tasks
		r.Log.Info("a restart was requested", zap.String("user", change.User), zap.String("reason", change.Reason))
	}
	return reply, nil
}

func (r *Restarter) requestRestart() {
	if r.timer != nil {
		r.timer.Reset(r.Quiet)
		return
	}
	r.timer = time.AfterFunc(r.Quiet, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.phase == serving {
			r.phase = restarting
			r.Due()
		}
	})
}

// Stop drops a queued restart, because the daemon is to stay down.
func (r *Restarter) Stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.phase = stopping
}

// Restarting reports whether the daemon goes down to be started again.
func (r *Restarter) Restarting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.phase == restarting
}
