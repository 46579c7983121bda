package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/watcher/internal/record"
)

// forgetTimeout outlasts a write that waits for a locked database.
const forgetTimeout = 15 * time.Second

// forget removes a stopped agent that has nothing unfinished. The daemon drops it
// first, and its record goes last: a kill in between leaves a stopped agent, which
// the next watcher registers again.
func (w *Watcher) forget(ctx context.Context, name api.AgentName) error {
	if err := name.Validate(); err != nil {
		return err
	}
	w.admitting.Lock()
	defer w.admitting.Unlock()
	a := w.find(name)
	if a == nil {
		// A repeat finds nothing left. A record that cannot be read may hide a process.
		if _, err := record.Of(w.home, name).Load(); !errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(err, api.Errorf(api.Conflict, "the watcher could not load it: see `rouse log %s`", name))
		}
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.wake()
	if a.mind.Down == "" || a.mind.Run != nil {
		return api.Errorf(api.Conflict, "it is running: `rouse down %s` stops it", name)
	}
	// This hands the daemon the last of its events, and removes its pane.
	if _, err := a.pass(ctx); !a.tidied || a.link.unsent() && a.link.refusal != nil {
		return cmp.Or(err, api.Errorf(api.Unavailable, "its pane is not gone yet"))
	}
	switch {
	case !w.connected.Load():
		return api.Errorf(api.Unavailable, "the daemon, which knows what it is owed, is not running")
	case a.link.unsent():
		return api.Errorf(api.Unavailable, "the daemon has not stored the last of its events yet")
	}
	// Whatever becomes of the call, the next pass has the daemon know the agent.
	a.orderNews.Store(true)
	call, cancel := context.WithTimeout(ctx, forgetTimeout)
	defer cancel()
	if err := w.daemon.Forget(call, name); err != nil && call.Err() != nil {
		return api.Errorf(api.Unavailable, "the daemon did not answer: see `rouse status`")
	} else if err != nil {
		return err
	}
	if children := w.descendants(name); len(children) > 0 {
		return api.Errorf(api.Unavailable, "its child %s is still being removed", children[0].name())
	}
	if err := a.erase(); err != nil {
		return fmt.Errorf("cannot remove its files: %w", err)
	}
	w.mu.Lock()
	delete(w.accounts, name)
	w.mu.Unlock()
	a.release()
	a.log.Info("forgotten; its history is kept", zap.String("session", string(a.rec.Session)), zap.String("dir", a.rec.Spec.Dir))
	return nil
}

// erase removes an agent's files, but for its transcript and its log.
func (a *agent) erase() error {
	a.alerts.set(nil, "")
	a.memory.Forget()
	if err := errors.Join(a.files.Delete(), os.RemoveAll(brake.Of(a.w.home, a.name()).Path)); err != nil {
		return err
	}
	return a.folder.Delete()
}

// release ends the watcher's care for an agent.
func (a *agent) release() {
	a.released.Store(true)
	a.changes.Follow(nil)
	a.w.servers.route(nil, "", a)
	a.w.mu.Lock()
	defer a.w.mu.Unlock()
	delete(a.w.agents, a.name())
}
