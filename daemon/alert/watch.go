package alert

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// Watch calls news once it is watching, and then whenever any process has
// raised, recorded or resolved an alert. It returns nil when ctx ends.
func (s Store) Watch(ctx context.Context, news func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		err = errors.Join(s.watch(ctx, watcher, news), watcher.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot watch for alerts in %s: %w", s.dir, err)
	}
	return nil
}

func (s Store) watch(ctx context.Context, watcher *fsnotify.Watcher, news func()) error {
	folders := []string{s.Path(string(open)), s.Path(string(ended))}
	// Tell rewrites records too, and that is no news.
	var wasOpen map[ID]bool
	start := func() error {
		if err := errors.Join(s.create(), watcher.Add(folders[0]), watcher.Add(folders[1])); err != nil {
			return err
		}
		wasOpen = map[ID]bool{}
		known, _ := s.Unarchived() // The caller meets the same error when it reads.
		for _, a := range known {
			wasOpen[a.ID] = a.Open()
		}
		news()
		return nil
	}
	err := start()
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Errors: // Events were lost.
			err = start()
		case event := <-watcher.Events:
			switch gone := event.Has(fsnotify.Remove | fsnotify.Rename); {
			case gone && slices.Contains(folders, event.Name):
				err = start()
			case gone:
				delete(wasOpen, ID(strings.TrimSuffix(filepath.Base(event.Name), extension)))
			case event.Has(fsnotify.Create):
				a, readErr := read(event.Name)
				if was, known := wasOpen[a.ID]; readErr == nil && (!known || was != a.Open()) {
					wasOpen[a.ID] = a.Open()
					news()
				}
			}
		}
	}
	return err
}
