package signals

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rouse/watcher/e2e/poll"
)

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if poll.Until(ctx, done) != nil {
		t.Fatalf("waited in vain until %s", what)
	}
}

// follow returns a hub that is not yet running, and a function that follows path
// and reports whether it has been woken since the last call.
func follow(t *testing.T, path string) (*Hub, func() bool) {
	t.Helper()
	hub, err := NewHub()
	must(t, err)
	wakes := make(chan struct{}, 1)
	f := hub.Follower(func() { Wake(wakes) })
	f.Follow([]string{path})
	return hub, func() bool {
		select {
		case <-wakes:
			f.Follow([]string{path})
			return true
		default:
			return false
		}
	}
}

func run(t *testing.T, hub *Hub) {
	t.Helper()
	done := make(chan error)
	go func() { done <- hub.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-done) })
}

func TestAFileIsFollowedThroughMissingAndReplacedDirectories(t *testing.T) {
	dir, aside := t.TempDir(), t.TempDir()
	hub, woken := follow(t, filepath.Join(dir, "a", "b", "file"))
	run(t, hub)
	for i, script := range []string{
		"mkdir -p a/b", "echo >a/b/file", "touch a/b/file", "rm -r a/b; mkdir a/b", "echo >a/b/file",
		"mv a/b a/c; mkdir a/b", "echo >a/b/file", "rm -r a", "mkdir a", "mkdir a/b", "echo >a/b/file",
	} {
		shell(t, dir, script)
		await(t, script+" wakes it", woken)
		// Events come in order, so after this one no wake is left over for the next step.
		mark, seen := filepath.Join(aside, strconv.Itoa(i)), make(chan struct{}, 1)
		hub.Follower(func() { Wake(seen) }).Follow([]string{mark})
		must(t, os.Mkdir(mark, 0o700))
		<-seen
		for woken() {
			continue
		}
	}
}

func TestAnOverflowWakesEveryone(t *testing.T) {
	dir := t.TempDir()
	hub, woken := follow(t, filepath.Join(dir, "quiet"))
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	must(t, err)
	events, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	must(t, err)
	shell(t, dir, "touch 0 1")
	// The kernel would merge two events in a row for one file.
	for i := range events + 5000 {
		must(t, os.Chmod(filepath.Join(dir, fmt.Sprint(i%2)), 0o600))
	}
	run(t, hub)
	await(t, "the follower of another file is woken", woken)
}

func TestAWatchLastsUntilItsLastFollowerLeaves(t *testing.T) {
	dir := t.TempDir()
	hub, err := NewHub()
	must(t, err)
	run(t, hub)
	first, second := hub.Follower(func() {}), hub.Follower(func() {})
	first.Follow([]string{dir + "/"})
	second.Follow([]string{dir + "/", dir + "/x"})
	second.Follow(nil)
	kept := hub.watcher.WatchList()
	first.Follow(nil)
	if !slices.Equal(kept, []string{dir}) || len(hub.watcher.WatchList())+len(hub.followers)+len(hub.watched) > 0 {
		t.Errorf("watched %q, and then %q", kept, hub.watcher.WatchList())
	}
}
