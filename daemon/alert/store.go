package alert

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/daemon/event"
	"rouse/daemon/home"
)

// Longer texts are cut to these sizes in bytes: an alert is never refused for
// saying too much. A reason fits every channel's message limit.
const (
	MaxReason = 1 << 10
	MaxDetail = 64 << 10
)

// Store is the alerts of one home. It is safe across goroutines and processes.
//
// A record is one file that only moves forward: open, ended, history. Readers
// take no lock; going through the folders in that order, they miss nothing.
type Store struct {
	home home.Home
	dir  string
	log  *zap.Logger
}

// Open returns the store of h. It touches no file.
func Open(h home.Home) Store { return Store{home: h, dir: h.Path("alerts"), log: zap.NewNop()} }

// Raise opens an episode. While one is open for the same agent and key, it
// only reads one file and reports that the alert is not fresh. But a new Prompt
// ends that episode, so that an alert never stands for two.
func (s Store) Raise(a Alert) (fresh bool, err error) {
	if err := validate(a.Agent, a.Key); err != nil {
		return false, err
	}
	path := s.openPath(a.Agent, a.Key)
	if old, err := read(path); err == nil && old.Open() {
		if a.Prompt == "" || a.Prompt == old.Prompt {
			return false, nil
		}
		if err := s.Resolve(a.Agent, a.Key); err != nil {
			return false, err
		}
	}
	err = s.locked(func() error {
		switch old, err := s.readOrSetAside(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case old.Open():
			return nil
		default: // A crash cut its Resolve short.
			if err := move(path, s.path(ended, old.ID)); err != nil {
				return err
			}
		}
		fresh = true
		return s.write(path, stamped(a, rand.Text(), false))
	})
	if err != nil {
		return false, fmt.Errorf("cannot record the %s alert: %w", a.Key, err)
	}
	if fresh {
		s.logRaised(a)
	}
	return fresh, nil
}

// Resolve ends the episode of this agent and key. With none open it costs one
// failed stat.
func (s Store) Resolve(agent api.AgentName, key Key) error {
	if err := validate(agent, key); err != nil {
		return err
	}
	path := s.openPath(agent, key)
	if !exists(path) {
		return nil
	}
	err := s.locked(func() error {
		a, err := s.readOrSetAside(path)
		if err != nil {
			return err
		}
		if a.Open() {
			a.ResolvedAt = time.Now()
			if err := s.write(path, a); err != nil {
				return err
			}
			s.logEvent(zap.InfoLevel, "alert resolved", event.AlertResolved, agent, key)
		}
		return move(path, s.path(ended, a.ID))
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot resolve the %s alert: %w", key, err)
	}
	return nil
}

// Record stores an event that has no end. It does nothing when an event with
// the same agent, key and once is stored already.
func (s Store) Record(a Alert, once string) error {
	if err := validate(a.Agent, a.Key); err != nil {
		return err
	}
	a = stamped(a, once, true)
	err := s.locked(func() error {
		if exists(s.path(ended, a.ID)) || exists(s.path(history, a.ID)) {
			return nil
		}
		if err := s.write(s.path(ended, a.ID), a); err != nil {
			return err
		}
		s.logRaised(a)
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot record the %s alert: %w", a.Key, err)
	}
	return nil
}

// Active returns the open alerts, oldest first, without reading the history.
// Like every listing, it returns the readable records even beside an error.
func (s Store) Active() ([]Alert, error) {
	alerts, err := s.list(open)
	return slices.DeleteFunc(alerts, func(a Alert) bool { return !a.Open() }), err
}

// List returns every alert, oldest first.
func (s Store) List() ([]Alert, error) { return s.list(open, ended, history) }

// Since returns the alerts that are open, or have ended since t, oldest first.
// It reads no record that was last written before then.
func (s Store) Since(t time.Time) ([]Alert, error) {
	alerts, err := s.listSince(t, open, ended, history)
	return slices.DeleteFunc(alerts, func(a Alert) bool { return !a.Open() && a.EndedAt().Before(t) }), err
}

// Unarchived returns the alerts that a channel may still owe news of.
func (s Store) Unarchived() ([]Alert, error) { return s.list(open, ended) }

// Tell records what a channel has done about a, which is not yet archived. It
// returns the alert as it now stands.
func (s Store) Tell(a Alert, channel Channel, told Telling) (now Alert, err error) {
	err = s.locked(func() (err error) {
		var path string
		if path, now, err = s.find(a); err != nil {
			return err
		}
		if now.Told == nil {
			now.Told = map[Channel]Telling{}
		}
		now.Told[channel] = told
		return s.write(path, now)
	})
	return now, err
}

// Archive moves an alert that is over, and of which nothing more will be sent,
// to the history. Doing it twice is harmless.
func (s Store) Archive(a Alert) error {
	err := s.locked(func() error {
		path, a, err := s.find(a)
		if err != nil {
			return err
		}
		if a.Open() {
			return fmt.Errorf("cannot archive alert %s: it is still open", a.ID)
		}
		return move(path, s.path(history, a.ID))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Prune forgets the alerts in the history that last changed before t, and counts them.
func (s Store) Prune(t time.Time) (forgotten int, err error) {
	entries, err := os.ReadDir(s.Path(string(history)))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || !info.ModTime().Before(t) {
			continue
		}
		if err := os.Remove(s.Path(string(history), entry.Name())); err != nil {
			return forgotten, fmt.Errorf("cannot forget an alert: %w", err)
		}
		forgotten++
	}
	return forgotten, err
}

// NewTest returns a test alert. It is not stored, so no other process sends it.
func NewTest(reason string) Alert {
	return stamped(Alert{Key: Test, Reason: reason}, rand.Text(), false)
}

// Keep puts an alert from NewTest straight into the history.
func (s Store) Keep(a Alert) error {
	return s.locked(func() error { return s.write(s.path(history, a.ID), a) })
}

// find returns the current place and content of an unarchived alert.
func (s Store) find(a Alert) (string, Alert, error) {
	path := s.openPath(a.Agent, a.Key)
	if now, err := read(path); err == nil && now.ID == a.ID {
		return path, now, nil
	}
	path = s.path(ended, a.ID)
	now, err := read(path)
	return path, now, err
}

func (s Store) list(folders ...folder) ([]Alert, error) { return s.listSince(time.Time{}, folders...) }

func (s Store) listSince(t time.Time, folders ...folder) ([]Alert, error) {
	var errs []error
	newest := map[ID]Alert{} // A record that moves meanwhile is seen twice.
	for _, f := range folders {
		entries, err := os.ReadDir(s.Path(string(f)))
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		for _, entry := range entries {
			if !strings.HasSuffix(entry.Name(), extension) {
				continue
			}
			if f == history {
				// A file's time is coarser than the clock.
				if info, err := entry.Info(); err == nil && info.ModTime().Add(time.Second).Before(t) {
					continue
				}
			}
			if a, err := read(s.Path(string(f), entry.Name())); err == nil {
				newest[a.ID] = a
			} else if !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, err)
			}
		}
	}
	alerts := make([]Alert, 0, len(newest))
	for _, a := range newest {
		alerts = append(alerts, a)
	}
	slices.SortFunc(alerts, func(a, b Alert) int {
		return cmp.Or(a.RaisedAt.Compare(b.RaisedAt), cmp.Compare(a.ID, b.ID))
	})
	return alerts, errors.Join(errs...)
}

// stamped returns a as it is first stored. Equal seeds give equal IDs.
func stamped(a Alert, seed string, oneOff bool) Alert {
	sum := sha256.Sum256([]byte(string(a.Agent) + "/" + string(a.Key) + "/" + seed))
	a.ID, a.OneOff = ID(hex.EncodeToString(sum[:8])), oneOff
	a.Reason, a.Detail = StoredReason(a.Reason), cut(a.Detail, MaxDetail)
	a.ResolvedAt, a.Told = time.Time{}, nil
	if a.RaisedAt.IsZero() {
		a.RaisedAt = time.Now()
	}
	return a
}

// StoredReason returns a reason as its record will hold it.
func StoredReason(reason string) string { return cut(reason, MaxReason) }

func cut(text string, limit int) string {
	const mark = "…"
	if len(text) > limit {
		text = text[:limit-len(mark)] + mark
	}
	// No environment variable can hold a NUL.
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

// validate guards the two names that become a file name.
func validate(agent api.AgentName, key Key) error {
	if key == "" || strings.Trim(string(key), "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("alert key %q is not allowed: use small letters, digits and -", key)
	}
	if agent == "" {
		return nil
	}
	return agent.Validate()
}
