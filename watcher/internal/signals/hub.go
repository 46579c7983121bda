package signals

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	// losses counts the times that the kernel may have dropped a watch.
	losses int
}

// Follower is one party's interest in some paths.
type Follower struct {
	hub  *Hub
	wake func()
	// held is the nearest that could be had to each path that was asked for.
	held   []string
	losses int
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
			h.pass(event)
		case <-h.watcher.Errors:
			// The kernel's queue has overflowed.
			h.wakeAll()
		case <-ctx.Done():
			return h.watcher.Close()
		}
	}
}

func (h *Hub) pass(event fsnotify.Event) {
	h.mu.Lock()
	lost := h.watched[event.Name] > 0 && event.Has(fsnotify.Remove|fsnotify.Rename)
	// Any kind counts: a touch is only a Chmod.
	for _, f := range slices.Concat(h.followers[event.Name], h.followers[filepath.Dir(event.Name)+"/"]) {
		f.wake()
	}
	h.mu.Unlock()
	if lost {
		h.wakeAll()
	}
}

// wakeAll has every follower look again, and renew its watches.
func (h *Hub) wakeAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.losses++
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
	h := f.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if f.losses == h.losses && slices.Equal(paths, f.held) {
		return
	}
	before := f.held
	f.held, f.losses = nil, h.losses
	for _, path := range paths {
		f.hold(path)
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

// hold watches the directory of path, or else the nearest one above it.
func (f *Follower) hold(path string) {
	h, missing := f.hub, false
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if err := h.watcher.Add(dir); err != nil {
			missing = errors.Is(err, fs.ErrNotExist)
			continue
		}
		h.watched[dir]++
		h.followers[path] = append(h.followers[path], f)
		f.held = append(f.held, path)
		if missing && !ModTime(path).IsZero() {
			// It was made between the two tries, and no event will say so.
			f.wake()
		}
		return
	}
}

// Wake wakes the reader of a channel with room for one, without blocking.
func Wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
