package supervise

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"rouse/daemon/proc"
)

// tagged returns the processes that this launch has started.
func (a *agent) tagged() ([]proc.Process, error) {
	found, err := proc.Tagged(LaunchVariable+"="+a.rec.Launch.Tag, a.rec.Launch.Process)
	if a.rec.Launch.Adopted() && !a.rec.Launch.Process.Gone() {
		// They have no tag, so only their parent's life ties them to it.
		found, err = proc.Family(a.rec.Launch.Process.PID)
	}
	return slices.DeleteFunc(found, func(p proc.Process) bool { return p.ID == a.rec.Launch.Process }), err
}

// endTagged ends those of the launch's processes that match, and what they fork
// meanwhile. It returns the others.
func (a *agent) endTagged(ctx context.Context, match func(p proc.Process, all []proc.Process) bool) ([]proc.Process, error) {
	const rounds = 10
	for round := 1; ; round++ {
		all, err := a.tagged()
		doomed := slices.DeleteFunc(slices.Clone(all), func(p proc.Process) bool { return !match(p, all) })
		if err != nil || len(doomed) == 0 || round > rounds {
			return all, err
		}
		// What was forked in answer to TERM gets no grace of its own.
		grace := shortGrace / time.Duration(round*round)
		var ends errgroup.Group
		for _, p := range doomed {
			a.log.Info("ended a process that the agent left", zap.Int("pid", p.PID), zap.String("command", p.Command))
			ends.Go(func() error { return p.End(ctx, grace) })
		}
		if err := ends.Wait(); err != nil {
			return nil, fmt.Errorf("a process that the agent left does not end: %w", err)
		}
	}
}

// isTool reports whether a process belongs to a tool call that began at uptime
// or later. The new child of an older background job does not.
func isTool(p proc.Process, all []proc.Process, uptime time.Duration) bool {
	return !slices.ContainsFunc(all, func(other proc.Process) bool { return other.Session == p.Session && other.Started < uptime })
}

// noTools reports whether a search finds no process of a running tool call.
func (a *agent) noTools(now time.Time) bool {
	call, running := a.mind.OldestCall()
	if !running && a.mind.Run.Hooked {
		return true
	}
	if !running {
		// With no hooks, a call may have begun just before the last sign of life.
		call.Uptime = proc.Uptime() - now.Sub(a.mind.Run.ProgressAt) - a.mind.Config.Watcher.ReceiptWait
	}
	all, err := a.tagged()
	return err == nil && !slices.ContainsFunc(all, func(p proc.Process) bool { return p.Started >= call.Uptime })
}

// resume sends SIGCONT to the agent, also behind a wrapper script.
func (a *agent) resume() error {
	process := a.rec.Launch.Process
	others, err := a.tagged()
	for _, p := range others {
		if p.Session == process.PID {
			err = errors.Join(err, p.Signal(syscall.SIGCONT))
		}
	}
	return errors.Join(err, process.Signal(syscall.SIGCONT))
}
