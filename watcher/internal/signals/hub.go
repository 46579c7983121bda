package signals

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// Hub wakes those who follow a file when it changes. It is a hint only: they
// read the files themselves, and also on a timer.
type Hub struct {
	watcher *fsnotify.Watcher

	mu        sync.Mutex
	followers map[string][]*Follower
	watched   map[string]int
}

// Follower is one party's interest in some paths.
type Follower struct {
	hub  *Hub
	wake func()
	// wanted is what was asked for, and held the nearest that could be had.
	wanted, held []string
}

// NewHub returns a hub, which does nothing until Run.
func NewHub() (*Hub, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files (see the sysctl fs.inotify.max_user_instances): %w", err)
	}
	return &Hub{watcher: watcher, followers: map[string][]*Follower{}, watched: map[string]int{}}, nil
}

// Run passes changes on until ctx ends.
func (h *Hub) Run(ctx context.Context) error {
	for {
		select {
		case event := <-h.watcher.Events:
			// Any kind counts: a touch is only a Chmod.
			h.wake(event.Name, filepath.Dir(event.Name)+"/")
		case <-h.watcher.Errors:
			// The kernel's queue has overflowed.
			h.wakeAll()
		case <-ctx.Done():
			return h.watcher.Close()
		}
	}
}

func (h *Hub) wake(paths ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range paths {
		for _, f := range h.followers[path] {
			f.wake()
		}
	}
}

func (h *Hub) wakeAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, followers := range h.followers {
		for _, f := range followers {
			f.wake()
		}
	}
}

// Follower returns a follower of nothing yet. wake must not block.
func (h *Hub) Follower(wake func()) *Follower { return &Follower{hub: h, wake: wake} }

// Follow replaces what is followed; a path that ends in a slash means all of
// that directory. Where a directory is missing, its creation is followed
// instead, so call again on each wake.
func (f *Follower) Follow(paths []string) {
	if slices.Equal(paths, f.wanted) && slices.Equal(paths, f.held) {
		return
	}
	h := f.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	before := f.held
	f.wanted, f.held = paths, nil
	for _, path := range paths {
		for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
			if h.watched[dir] > 0 || h.watcher.Add(dir) == nil {
				h.watched[dir]++
				h.followers[path] = append(h.followers[path], f)
				f.held = append(f.held, path)
				break
			}
		}
	}
	for _, path := range before {
		i := slices.Index(h.followers[path], f)
		if h.followers[path] = slices.Delete(h.followers[path], i, i+1); len(h.followers[path]) == 0 {
			delete(h.followers, path)
		}
		dir := filepath.Dir(path)
		if h.watched[dir]--; h.watched[dir] == 0 {
			delete(h.watched, dir)
			_ = h.watcher.Remove(dir)
		}
	}
}

// Wake wakes the reader of a channel with room for one, without blocking.
func Wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
