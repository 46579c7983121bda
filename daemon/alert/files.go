package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"rouse/daemon/api"
)

type folder string

const (
	open    folder = "open"    // named by key and agent, so that there is one of each
	ended   folder = "ended"   // over, but channels may still owe news of it
	history folder = "history" // over and told

	extension = ".json"
)

var errDamaged = errors.New("damaged alert record")

// Path returns a path inside the store's directory.
func (s Store) Path(elem ...string) string {
	return filepath.Join(append([]string{s.dir}, elem...)...)
}

func (s Store) path(f folder, id ID) string { return s.Path(string(f), string(id)+extension) }

func (s Store) openPath(agent api.AgentName, key Key) string {
	name := string(key)
	if agent != "" {
		name += "." + string(agent)
	}
	return s.Path(string(open), name+extension)
}

func (s Store) create() error {
	for _, f := range []folder{open, ended, history} {
		if err := os.MkdirAll(s.Path(string(f)), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// locked runs change as the only writer. The lock is never held while a
// channel is at work.
func (s Store) locked(change func() error) error {
	if err := s.create(); err != nil {
		return err
	}
	lock := flock.New(s.Path("records.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(change(), lock.Unlock())
}

func read(path string) (Alert, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Alert{}, err
	}
	var a Alert
	if err := json.Unmarshal(data, &a); err != nil || a.ID == "" {
		return Alert{}, fmt.Errorf("%w %s: remove it", errDamaged, path)
	}
	return a, nil
}

// readOrSetAside keeps a damaged record from silencing its key for good.
func (s Store) readOrSetAside(path string) (Alert, error) {
	a, err := read(path)
	if !errors.Is(err, errDamaged) {
		return a, err
	}
	if err := move(path, path+".damaged"); err != nil {
		return Alert{}, err
	}
	return Alert{}, fs.ErrNotExist
}

func (s Store) write(path string, a Alert) error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if err = s.put(path, data); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return s.spill(path, a.ID, data)
	}
	return err
}

func (s Store) put(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(s.dir)); err != nil {
		return err
	}
	return syncParent(path)
}

func move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncParent(to)
}

// syncParent makes a rename survive a power cut.
func syncParent(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
