// Package timeline reads the logs of a home's programs as one sequence.
package timeline

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/home"
	"rouse/watcher/internal/signals"
)

// Entry is one log record.
type Entry struct {
	Time    time.Time     `json:"time"`
	Level   string        `json:"level"`
	Agent   api.AgentName `json:"agent"`
	Message string        `json:"msg"`
	// Event is zero for most records.
	Event event.Event `json:"event"`
	// Line is the whole record.
	Line json.RawMessage `json:"-"`

	log int
}

// Query picks entries.
type Query struct {
	// Agent is empty for all. What concerns no one agent is always included.
	Agent api.AgentName
	Since time.Time
	// Last keeps only so many of the newest, unless it is 0.
	Last int

	events bool
}

// Reader reads a timeline, and then what is added to it.
type Reader struct {
	query Query
	logs  []*log
}

// log is how far one program's present file has been read.
type log struct {
	index  int
	path   string
	file   fs.FileInfo
	offset int64
}

// NewReader returns a reader of h's logs.
func NewReader(h home.Home, query Query) *Reader {
	r := &Reader{query: query}
	for i, program := range []home.Program{home.Daemon, home.Watcher, home.Serve, home.Flush} {
		r.logs = append(r.logs, &log{index: i, path: h.LogFile(program)})
	}
	return r
}

// Past returns the entries so far, oldest first.
func (r *Reader) Past() (entries []Entry, err error) {
	var all []record
	for _, l := range r.logs {
		own, readErr := r.past(l, func(own []record, part string) bool {
			return r.query.Last > 0 && len(own) >= r.query.Last || signals.ModTime(part).Before(r.query.Since)
		})
		all, err = merge(all, own), errors.Join(err, readErr)
	}
	if r.query.Last > 0 {
		all = all[max(0, len(all)-r.query.Last):]
	}
	decode(all, func(entry Entry) { entries = append(entries, entry) })
	return entries, err
}

// LastError returns what a program logged last, if that was an error.
func LastError(h home.Home, p home.Program) (message string) {
	last, _, _ := (&Reader{}).read(&log{}, h.LogFile(p), 0, 1)
	decode(last, func(entry Entry) {
		if entry.Level == "error" {
			message = entry.Message
		}
	})
	return message
}

// past reads one program's log back through its rotated parts, until it has enough.
func (r *Reader) past(l *log, enough func(own []record, part string) bool) ([]record, error) {
	own, err := r.news(l)
	parts := l.rotated()
	// What was just read may have been rotated since.
	if i := slices.IndexFunc(parts, func(part string) bool { return isFile(part, l.file) }); i >= 0 {
		parts = parts[:i]
	}
	for _, part := range slices.Backward(parts) {
		if enough(own, part) {
			break
		}
		older, _, partErr := r.read(l, part, 0, r.query.Last)
		own, err = append(older, own...), errors.Join(err, partErr)
	}
	return own, err
}

// Follow calls each for every entry after Past, until ctx ends.
func (r *Reader) Follow(ctx context.Context, each func(Entry)) error {
	hub, err := signals.NewHub()
	if err != nil {
		return err
	}
	r.query.Last = 0
	loops, ctx := errgroup.WithContext(ctx)
	loops.Go(func() error { return hub.Run(ctx) })
	loops.Go(func() error {
		changed := make(chan struct{}, 1)
		follower := hub.Follower(func() { signals.Wake(changed) })
		for {
			follower.Follow([]string{filepath.Dir(r.logs[0].path) + "/"})
			var entries []record
			for _, l := range r.logs {
				own, err := r.news(l)
				if err != nil {
					return err
				}
				entries = merge(entries, own)
			}
			decode(entries, each)
			select {
			case <-ctx.Done():
				return nil
			case <-changed:
			}
		}
	})
	return loops.Wait()
}

// news returns what a program has written since the last call.
func (r *Reader) news(l *log) ([]record, error) {
	for {
		file, err := os.Stat(l.path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		var entries []record
		offset := l.offset
		if l.file != nil && !os.SameFile(file, l.file) {
			entries, offset = r.rotatedAway(l), 0
		}
		present, offset, err := r.read(l, l.path, offset, r.query.Last)
		// After a rotation meanwhile, the offset would be one in another file.
		if isFile(l.path, file) {
			l.file, l.offset = file, offset
			return append(entries, present...), err
		}
	}
}

// rotatedAway returns the rest of the file that was last read, and all of the
// parts that came after it.
func (r *Reader) rotatedAway(l *log) (entries []record) {
	parts, offset := l.rotated(), int64(0)
	if i := slices.IndexFunc(parts, func(part string) bool { return isFile(part, l.file) }); i >= 0 {
		parts, offset = parts[i:], l.offset
	} else {
		parts = slices.DeleteFunc(parts, func(part string) bool { return !signals.ModTime(part).After(l.file.ModTime()) })
	}
	for _, part := range parts {
		own, _, _ := r.read(l, part, offset, 0)
		entries, offset = append(entries, own...), 0
	}
	return entries
}

func isFile(path string, file fs.FileInfo) bool {
	found, err := os.Stat(path)
	return err == nil && os.SameFile(found, file)
}

// rotated returns the earlier parts of the log, oldest first.
func (l *log) rotated() []string {
	dir, name := filepath.Split(l.path)
	parts, _ := fs.Glob(os.DirFS(dir), strings.TrimSuffix(name, ".log")+"-*.log")
	for i, part := range parts {
		parts[i] = filepath.Join(dir, part)
	}
	return parts
}

// merge joins two sequences by time, and keeps the order within each.
func merge(a, b []record) []record {
	merged := make([]record, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].time.Before(a[0].time) {
			merged, b = append(merged, b[0]), b[1:]
		} else {
			merged, a = append(merged, a[0]), a[1:]
		}
	}
	return append(append(merged, a...), b...)
}
