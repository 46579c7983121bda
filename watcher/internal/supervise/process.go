package supervise

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"rouse/daemon/proc"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/tmux"
)

func (a *agent) tagPrefix() string { return a.w.id + "-" + string(a.name()) + "-" }

func (a *agent) newTag() string { return a.tagPrefix() + rand.Text()[:10] }

// ownPane returns the agent's pane, if it has one, and the tag of the launch
// that is alive in it, if any.
func (a *agent) ownPane(ctx context.Context) (tmux.Pane, string, error) {
	pane, err := a.server.Find(ctx, a.name())
	if errors.Is(err, tmux.ErrAbsent) {
		return tmux.Pane{}, "", nil
	}
	if err != nil || pane.Dead || !proc.Exists(pane.PID) {
		return pane, "", err
	}
	tag, err := proc.Getenv(pane.PID, LaunchVariable)
	if errors.Is(err, proc.ErrStarting) {
		return pane, "", fmt.Errorf("cannot tell yet whose process is in pane %s: %w", pane.ID, err)
	}
	if strings.HasPrefix(tag, a.tagPrefix()) {
		return pane, tag, nil
	}
	a.log.Warn("another program runs in the agent's pane, which is now left to it", zap.String("pane", string(pane.ID)))
	return tmux.Pane{}, "", a.server.Disown(ctx, a.name(), pane)
}

// bind ties the launch to the process that tmux started for it.
func (a *agent) bind(pane tmux.Pane) error {
	process, err := proc.Identify(pane.PID)
	if err != nil && !errors.Is(err, proc.ErrGone) {
		return err
	}
	a.rec.Launch.Process, a.rec.Launch.Pane, a.seen = process, pane.ID, liveness.Pane{}
	a.locate()
	a.w.servers.route(a.server, pane.ID, a)
	return nil
}

// watchProcess makes sure that the process's exit will wake the loop.
func (a *agent) watchProcess(ctx context.Context) error {
	if a.rec.Launch.Pane == "" {
		// The last watcher died between recording the launch and binding it.
		pane, tag, err := a.ownPane(ctx)
		if err != nil {
			return err
		}
		if tag == "" {
			a.mind.Run = nil
			return nil
		}
		if err := a.bind(pane); err != nil {
			return err
		}
	}
	process := a.rec.Launch.Process
	if a.watched == process {
		return nil
	}
	a.unwatch()
	a.w.servers.route(a.server, a.rec.Launch.Pane, a)
	a.exited.Store(process.Gone())
	wait, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	a.watched, a.unwatch = process, func() { cancel(); <-done }
	go func() {
		defer close(done)
		if process.Wait(wait) == nil {
			a.exited.Store(true)
			a.wake()
		}
	}()
	return nil
}
