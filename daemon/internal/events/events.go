// Package events wakes those who wait for stored state to change. An event
// carries no state and never blocks its sender.
package events

import (
	"context"
	"sync"
)

// Bell holds at most one wake-up.
type Bell chan struct{}

// NewBell returns a silent Bell.
func NewBell() Bell { return make(Bell, 1) }

// Ring wakes the listener, now or when it next listens.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Topics wakes those who wait on one key. The zero value is ready.
type Topics[K comparable] struct {
	mu    sync.Mutex
	bells map[K]map[Bell]struct{}
}

// Publish wakes everyone who waits on key.
func (t *Topics[K]) Publish(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for bell := range t.bells[key] {
		bell.Ring()
	}
}

// Await runs check now and after each event on key, until it is true or fails.
func (t *Topics[K]) Await(ctx context.Context, key K, check func() (bool, error)) error {
	bell := t.subscribe(key)
	defer t.unsubscribe(key, bell)
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-bell:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (t *Topics[K]) subscribe(key K) Bell {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bells == nil {
		t.bells = map[K]map[Bell]struct{}{}
	}
	if t.bells[key] == nil {
		t.bells[key] = map[Bell]struct{}{}
	}
	bell := NewBell()
	t.bells[key][bell] = struct{}{}
	return bell
}

func (t *Topics[K]) unsubscribe(key K, bell Bell) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.bells[key], bell)
	if len(t.bells[key]) == 0 {
		delete(t.bells, key)
	}
}

// Feed tells followers which keys changed. The zero value is ready.
type Feed[K comparable] struct {
	mu     sync.Mutex
	unread map[Bell]map[K]struct{}
}

// Publish marks key as changed for every follower.
func (f *Feed[K]) Publish(key K) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for bell, keys := range f.unread {
		keys[key] = struct{}{}
		bell.Ring()
	}
}

// Follow calls deliver once with no keys, as soon as no change can be missed,
// and then with the keys that changed since its last call.
func (f *Feed[K]) Follow(ctx context.Context, deliver func(map[K]struct{}) error) error {
	bell := NewBell()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.unread, bell)
	}()
	for {
		if err := deliver(f.take(bell)); err != nil {
			return err
		}
		select {
		case <-bell:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (f *Feed[K]) take(bell Bell) map[K]struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unread == nil {
		f.unread = map[Bell]map[K]struct{}{}
	}
	keys := f.unread[bell]
	f.unread[bell] = map[K]struct{}{}
	return keys
}
