// Package home locates and reads what both programs keep on disk: paths,
// configuration and logs.
package home

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Version is the release, set by the linker.
var Version = "dev"

// Home is one installation's files. Two homes share nothing.
type Home struct {
	// Dir holds the state.
	Dir string
	// ConfigFile may not exist.
	ConfigFile string
	// Custom is set when ROUSE_HOME chose the place.
	Custom bool
}

// At returns the home that ROUSE_HOME=dir means.
func At(dir string) Home {
	return Home{Dir: dir, ConfigFile: filepath.Join(dir, "config.yaml"), Custom: true}
}

// Find returns the home that the environment names. It creates nothing.
func Find() (Home, error) { return FindIn(os.Getenv) }

// FindIn is Find for another process's environment.
func FindIn(getenv func(string) string) (Home, error) {
	if dir := getenv("ROUSE_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		return At(dir), err
	}
	state, hasState := xdg(getenv, "XDG_STATE_HOME", ".local/state")
	config, hasConfig := xdg(getenv, "XDG_CONFIG_HOME", ".config")
	if !hasState || !hasConfig {
		return Home{}, errors.New("cannot find rouse's files: set HOME or ROUSE_HOME")
	}
	return Home{Dir: filepath.Join(state, "rouse"), ConfigFile: filepath.Join(config, "rouse", "config.yaml")}, nil
}

func xdg(getenv func(string) string, variable, underHome string) (string, bool) {
	// The XDG specification says to ignore a relative path.
	if dir := getenv(variable); filepath.IsAbs(dir) {
		return dir, true
	}
	return filepath.Join(getenv("HOME"), underHome), getenv("HOME") != ""
}

// Create makes the state directory, private to its user.
func (h Home) Create() error {
	if info, err := os.Stat(h.Dir); err == nil && info.Mode()&os.ModeSticky != 0 {
		// Making /tmp private would lock everyone else out of it.
		return fmt.Errorf("cannot keep state in %s, which other users share: name a directory inside it", h.Dir)
	}
	if err := errors.Join(os.MkdirAll(h.Dir, 0o700), os.Chmod(h.Dir, 0o700)); err != nil {
		return fmt.Errorf("cannot create the state directory: %w", err)
	}
	return nil
}

// Path returns a path inside the state directory.
func (h Home) Path(elem ...string) string {
	return filepath.Join(append([]string{h.Dir}, elem...)...)
}

// DaemonSocket is where roused serves.
func (h Home) DaemonSocket() string { return h.Path("roused.sock") }

// WatcherSocket is where the watcher serves.
func (h Home) WatcherSocket() string { return h.Path("watcher.sock") }

// Database is the daemon's SQLite file.
func (h Home) Database() string { return h.Path("rouse.db") }

// WatcherHeartbeat is the file that a running watcher keeps touching.
func (h Home) WatcherHeartbeat() string { return h.Path("watcher-heartbeat") }

// HeartbeatStale is the age at which that file says that nobody watches.
const HeartbeatStale = 30 * time.Second

// FullBelow is the free space, in bytes, under which a disk counts as full.
const FullBelow = 256 << 10

// FreeBytes reads the file system that holds the state, or will.
func (h Home) FreeBytes() (free uint64, known bool) {
	for dir := h.Dir; ; dir = filepath.Dir(dir) {
		var stat syscall.Statfs_t
		if err := syscall.Statfs(dir, &stat); !errors.Is(err, os.ErrNotExist) || dir == filepath.Dir(dir) {
			// One that has no limit reports no blocks at all.
			return stat.Bavail * uint64(stat.Bsize), err == nil && stat.Blocks > 0
		}
	}
}

// ID tells this home from others, by whichever path it is reached.
func (h Home) ID() string {
	dir, err := filepath.EvalSymlinks(h.Dir)
	if err != nil {
		dir = h.Dir
	}
	sum := sha256.Sum256([]byte(dir))
	return hex.EncodeToString(sum[:4])
}

// Program is one of the long-running processes of a home.
type Program string

// The programs. Each has a lock and a log under its name.
const (
	Daemon  Program = "roused"
	Watcher Program = "watcher"
	Serve   Program = "serve"
	// Flush sends alerts for an absent watcher, which may still have its own log open.
	Flush Program = "flush"
)

// ErrRunning means that another process holds a program's lock.
var ErrRunning = errors.New("already running")

// LockFile is the file that p's only instance holds a lock on.
func (h Home) LockFile(p Program) string { return h.Path(string(p) + ".lock") }

// Lock makes the caller the only instance of p in this home, until it unlocks
// or exits.
func (h Home) Lock(p Program) (*flock.Flock, error) {
	if err := h.Create(); err != nil {
		return nil, err
	}
	lock := flock.New(h.LockFile(p))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	case !locked:
		return nil, fmt.Errorf("%s is %w for %s", p, ErrRunning, h.Dir)
	}
	return lock, nil
}
