package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
)

// meetChild begins to supervise a child that the daemon has announced.
func (w *Watcher) meetChild(ctx context.Context, name api.AgentName) error {
	call, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	order, err := w.daemon.Sync(call, name, nil)
	if err != nil || order.Child == nil {
		return err
	}
	w.admitting.Lock()
	defer w.admitting.Unlock()
	parent := w.find(order.Child.Parent)
	if parent == nil {
		return fmt.Errorf("its parent %q is not known to the watcher", order.Child.Parent)
	}
	from := parent.published.Load()
	spec := from.Spec
	spec.Parent, spec.Root = from.Name, cmp.Or(spec.Root, from.Name)
	spec.Dir, spec.Permission = cmp.Or(order.Child.Dir, spec.Dir), cmp.Or(from.Permission, spec.Permission)
	a, err := w.add(record.Of(w.home, name), record.Record{Spec: spec, Proven: true})
	if err == nil {
		w.spawn(a.run)
	}
	return err
}

// meetChildren meets each child that is announced, until ctx ends.
func (w *Watcher) meetChildren(ctx context.Context) error {
	unmet := map[api.AgentName]bool{}
	for {
		var retry <-chan time.Time
		if len(unmet) > 0 {
			retry = time.After(daemonRetry)
		}
		select {
		case <-ctx.Done():
			return nil
		case name := <-w.announced:
			unmet[name] = false
		case <-retry:
		}
		// A parent's id is older than its child's.
		for _, name := range slices.Sorted(maps.Keys(unmet)) {
			var err error
			if w.find(name) == nil {
				err = w.meetChild(ctx, name)
			}
			if err == nil {
				delete(unmet, name)
			} else if !unmet[name] && ctx.Err() == nil {
				unmet[name] = true
				w.log.Warn("cannot start the child yet", zap.String("agent", string(name)), zap.Error(err))
			}
		}
	}
}

// obeyElders applies the daemon's word and the parent's state to a child, and
// reports whether it must not be started.
func (a *agent) obeyElders(order *api.Order) (held bool) {
	if a.rec.Spec.Parent == "" {
		return false
	}
	var parent liveness.Reason
	if p := a.w.find(a.rec.Spec.Parent); p != nil {
		parent = p.published.Load().Down
	}
	launchedThisBoot := func() bool { _, err := a.memory.Exec(); return err == nil }
	return a.mind.AsChild(order, parent, a.mind.Run != nil || order == nil && launchedThisBoot())
}

// endStrandedTask ends the task of a child that a person has quit, or that keeps
// failing to start. Its parent would otherwise wait for ever.
func (a *agent) endStrandedTask(ctx context.Context) {
	quit, order := a.mind.Down == liveness.PersonQuit, a.order()
	if !quit && !a.mind.Unstartable() || order == nil || order.Child == nil || a.link.unsent() {
		return
	}
	call, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	var err error
	if quit {
		_, err = a.w.daemon.CancelTask(call, a.name().Task())
	} else {
		_, err = a.w.daemon.Sync(call, a.name(), []api.Fact{{Kind: api.StartsFailed, Text: cmp.Or(a.rec.Problem, "it kept exiting soon after its start")}})
	}
	if err != nil && api.KindOf(err) != api.Conflict {
		a.daemonFailed(ctx, err)
	}
}

// retire removes a child whose task and process have ended.
func (a *agent) retire() {
	// With the record gone first, a crash cannot have its tokens read twice.
	if err := errors.Join(a.meter(), a.erase(), a.closeAccount()); err != nil {
		a.log.Warn("cannot remove the files of the child", zap.Error(err))
	}
	a.release()
}

// descendants returns the children of an agent, and theirs.
func (w *Watcher) descendants(name api.AgentName) (found []*agent) {
	for _, a := range w.all() {
		if a.published.Load().Spec.Parent == name {
			found = append(append(found, a), w.descendants(a.name())...)
		}
	}
	return found
}

// family returns an agent and its descendants.
func (w *Watcher) family(name api.AgentName) ([]*agent, error) {
	a, err := w.named(name)
	if err != nil {
		return nil, err
	}
	return append([]*agent{a}, w.descendants(name)...), nil
}
