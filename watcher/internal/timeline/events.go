package timeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/home"
	"rouse/watcher/internal/signals"
)

// Event is one line of the event stream.
type Event struct {
	Time time.Time `json:"time"`
	event.Event
	Agent api.AgentName `json:"agent,omitempty"`
	// Text is for a person to read.
	Text string `json:"text"`
	// Cursor is the place just after this event.
	Cursor Cursor `json:"cursor"`
}

// Cursor is a place in the event stream: for the daemon's log and the watcher's,
// the time of the last event that was read. One time would not do, since a record
// can reach its file after a later one has been read from the other.
type Cursor [2]time.Time

const cursorMark = "@"

// CursorAt returns the place of a moment.
func CursorAt(t time.Time) Cursor {
	if t.Unix() < 0 {
		t = time.Unix(0, 0)
	}
	return Cursor{t, t}
}

// IsCursor reports whether text is meant as a cursor.
func IsCursor(text string) bool { return strings.HasPrefix(text, cursorMark) }

// MarshalText writes a word that needs no quoting in a shell.
func (c Cursor) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%s%d-%d", cursorMark, c[0].UnixNano(), c[1].UnixNano()), nil
}

// UnmarshalText is the reverse of MarshalText.
func (c *Cursor) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(strings.TrimPrefix(string(text), cursorMark), "-")
	for i, part := range []string{first, second} {
		nanos, err := strconv.ParseUint(part, 10, 63)
		if err != nil {
			return fmt.Errorf("%.60q is not the cursor of an event", text)
		}
		c[i] = time.Unix(0, int64(nanos))
	}
	return nil
}

// Events reads the events after a cursor.
type Events struct {
	reader *Reader
	at     Cursor
}

// NewEvents returns a reader of h's events.
func NewEvents(h home.Home, after Cursor) *Events {
	reader := NewReader(h, Query{events: true})
	reader.logs = reader.logs[:len(after)]
	return &Events{reader: reader, at: after}
}

// Outrun reports whether rotation may have dropped events after the cursor.
func (e *Events) Outrun() bool {
	return slices.ContainsFunc(e.reader.logs, func(l *log) bool {
		parts := l.rotated()
		if len(parts) < home.KeptLogs {
			return false
		}
		var oldest Entry
		_, _ = signals.Lines(parts[0], 0, func(line []byte) bool { return json.Unmarshal(line, &oldest) != nil })
		return oldest.Time.After(e.at[l.index])
	})
}

// Past calls each for the events so far.
func (e *Events) Past(each func(Event)) error {
	var entries []record
	var errs []error
	for _, l := range e.reader.logs {
		mark := e.at[l.index]
		isMark := func(r record) bool { return r.time.Equal(mark) }
		own, err := e.reader.past(l, func(own []record, part string) bool {
			return slices.ContainsFunc(own, isMark) || signals.ModTime(part).Add(coarseClock).Before(mark)
		})
		// The place in the file decides, so that a clock that was set back hides nothing.
		if i := slices.IndexFunc(own, isMark); i >= 0 {
			own = own[i+1:]
		} else {
			own = slices.DeleteFunc(own, func(r record) bool { return r.time.Before(mark) })
		}
		entries, errs = merge(entries, own), append(errs, err)
	}
	decode(entries, func(entry Entry) { each(e.advance(entry)) })
	return errors.Join(errs...)
}

// coarseClock is more than an mtime can lag the record that set it.
const coarseClock = time.Second

// Follow calls each for every event after Past, until ctx ends.
func (e *Events) Follow(ctx context.Context, each func(Event)) error {
	return e.reader.Follow(ctx, func(entry Entry) { each(e.advance(entry)) })
}

func (e *Events) advance(entry Entry) Event {
	e.at[entry.log] = entry.Time
	return Event{Time: entry.Time, Event: entry.Event, Agent: entry.Agent, Text: entry.Message, Cursor: e.at}
}
