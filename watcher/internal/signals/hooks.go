package signals

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
)

const (
	// MaxPayloadBytes is the size above which a payload is refused unread.
	MaxPayloadBytes = 64 << 20
	// writingTime is the longest that a payload may stand half written.
	writingTime = time.Minute
)

// Payload is one file that a hook wrote.
type Payload struct {
	File  string
	Event kinds.Event
	// Damage says why the file could not be read.
	Damage error
}

// Payloads returns the hook events that known does not name, oldest first. The
// events of a launch other than this one say nothing. unfinished is set when a
// hook is still writing.
func (s Set) Payloads(kind kinds.Kind, launch string, known func(file string) bool) (payloads []Payload, unfinished bool, err error) {
	entries, err := os.ReadDir(s.events)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, s.Create()
	}
	for _, entry := range entries {
		if known(entry.Name()) {
			continue
		}
		if payload, finished := s.readPayload(entry.Name(), kind, launch); finished {
			payloads = append(payloads, payload)
		} else {
			unfinished = true
		}
	}
	// Within one tick of the file system's clock, a turn's own order decides.
	slices.SortFunc(payloads, func(a, b Payload) int {
		return cmp.Or(a.Event.At.Compare(b.Event.At), cmp.Compare(a.Event.Kind, b.Event.Kind))
	})
	return payloads, unfinished, err
}

func (s Set) readPayload(file string, kind kinds.Kind, launch string) (p Payload, finished bool) {
	p.File = file
	field := append(strings.Split(file, "."), "", "", "")
	// Before the read: a writer that is gone by now has written all it will.
	writer, _ := strconv.Atoi(field[1])
	writing := writer > 0 && proc.Exists(writer)

	path := filepath.Join(s.events, file)
	info, err := os.Lstat(path)
	var text []byte
	switch {
	case err != nil:
		p.Damage = err
		return p, !errors.Is(err, fs.ErrNotExist)
	case field[3] != "" && field[3] != launch:
		return p, true
	case !info.Mode().IsRegular():
		p.Damage = errors.New("it is not a plain file")
	case info.Size() > MaxPayloadBytes:
		p.Damage = fmt.Errorf("it is over the limit of %d MiB", MaxPayloadBytes>>20)
	default:
		// No further than the size that was checked, though it may be growing.
		if text, p.Damage = readUpTo(path, info.Size()); len(text) > 0 {
			p.Event, p.Damage = kind.Hook(field[0], text)
		}
	}
	p.Event.At = info.ModTime()
	// JSON shows where it ends. Plain text is whole only once its writer has gone.
	_, plain := kind.(kinds.Unrecorded)
	whole := !plain && p.Damage == nil && len(text) > 0
	return p, whole || !writing || time.Since(info.ModTime()) > writingTime
}

// Remove deletes payloads whose news is stored.
func (s Set) Remove(files []string) error {
	var errs []error
	for _, file := range files {
		errs = append(errs, put(filepath.Join(s.events, file), false, ""))
	}
	return errors.Join(errs...)
}

// SetAside moves a damaged payload into dir, and returns its new path.
func (s Set) SetAside(file, dir string) (string, error) {
	kept := filepath.Join(dir, file)
	return kept, errors.Join(os.MkdirAll(dir, 0o700), os.Rename(filepath.Join(s.events, file), kept))
}
