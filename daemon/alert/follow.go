package alert

import (
	"context"
	"errors"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// Follow shows every alert, and then each one that any process writes or moves,
// until show fails or ctx ends. Unlike Watch it covers the history, so it misses
// none that is archived at once. It may show one many times.
func (s Store) Follow(ctx context.Context, show func([]Alert) error) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer func() { _ = watcher.Close() }()
	start := func() error {
		if err := errors.Join(s.create(), watcher.Add(s.Path(string(open))), watcher.Add(s.Path(string(ended))), watcher.Add(s.Path(string(history)))); err != nil {
			return err
		}
		all, _ := s.List() // A damaged record hides no other.
		return show(all)
	}
	for err = start(); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Errors: // Events were lost.
			err = start()
		case event := <-watcher.Events:
			if !strings.HasSuffix(event.Name, extension) && event.Has(fsnotify.Remove|fsnotify.Rename) {
				err = start() // A folder has gone.
			} else if a, readErr := read(event.Name); readErr == nil && event.Has(fsnotify.Create) {
				err = show([]Alert{a})
			}
		}
	}
	return err
}
