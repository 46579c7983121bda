// Package signals reads and writes what agents and the watcher share through
// files: state files, hook payloads and transcripts.
package signals

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
)

// Set is the state files of one agent.
type Set struct {
	prefix, failure, events string
}

// Of returns the state files of an agent.
func Of(h home.Home, name api.AgentName) Set {
	return Set{
		prefix:  h.Path(string(name) + "-"),
		failure: h.Path("turn-failure", string(name)+".json"),
		events:  h.Path("events", string(name)),
	}
}

const (
	anchorFile       = "last-paste.ts"
	heartbeatFile    = "heartbeat"
	receivedFile     = "paste-received"
	sessionFile      = "session-id"
	unresponsiveFile = "unresponsive-since"
	resubmitFile     = "resubmit-attempted"
	freshSpawnFile   = "fresh-spawn.last"
	overridesFile    = "idle-override-count"
)

// Create makes the directories that hooks write into.
func (s Set) Create() error {
	return errors.Join(os.MkdirAll(s.events, 0o700), os.MkdirAll(filepath.Dir(s.failure), 0o700))
}

// Delete removes all the files.
func (s Set) Delete() error {
	errs := []error{os.RemoveAll(s.events), os.RemoveAll(s.failure)}
	for _, file := range []string{anchorFile, heartbeatFile, receivedFile, sessionFile, unresponsiveFile, resubmitFile, freshSpawnFile, overridesFile} {
		errs = append(errs, os.RemoveAll(s.prefix+file))
	}
	return errors.Join(errs...)
}

// Watched returns the paths that others write. One that ends in a slash is a
// directory whose every file counts.
func (s Set) Watched() []string {
	return []string{s.events + "/", s.prefix + heartbeatFile, s.prefix + receivedFile, s.prefix + anchorFile, s.failure}
}

// Variables tell a program with no hooks which files to touch.
func (s Set) Variables() map[string]string {
	return map[string]string{"ROUSE_HEARTBEAT": s.prefix + heartbeatFile, "ROUSE_RECEIVED": s.prefix + receivedFile}
}

// ModTime returns a file's mtime, or zero if there is none.
func ModTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// readWord returns what `echo WORD >path` wrote, on any system.
func readWord(path string) (string, error) {
	text, err := readUpTo(path, 64<<10)
	return strings.Trim(string(text), "\ufeff \t\r\n"), err
}

func readUpTo(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Read returns the files as they are now.
func (s Set) Read(places kinds.Places) liveness.Files {
	f := liveness.Files{
		Signals: liveness.Signals{
			Heartbeat: ModTime(s.prefix + heartbeatFile), PasteReceived: ModTime(s.prefix + receivedFile),
			Transcript: ModTime(places.Transcript), ToolResults: ModTime(places.ToolResults),
		},
		Unresponsive: ModTime(s.prefix + unresponsiveFile),
		Resubmitted:  ModTime(s.prefix + resubmitFile),
		FreshSpawn:   ModTime(s.prefix + freshSpawnFile),
		Failure:      s.readFailure(),
	}
	if count, err := readWord(s.prefix + overridesFile); err == nil {
		n, _ := strconv.Atoi(count)
		f.Overrides = max(0, n)
	}
	switch text, err := readWord(s.prefix + anchorFile); {
	case errors.Is(err, fs.ErrNotExist):
		f.NoAnchor = liveness.NoPasteYet
	case err != nil:
		f.NoAnchor = liveness.PasteInvalid
	default:
		if f.Anchor, err = ParseEpoch(text); err != nil {
			f.NoAnchor = liveness.PasteInvalid
		} else if f.Anchor.IsZero() {
			f.NoAnchor = liveness.PasteZero
		}
	}
	return f
}

// Write stores what differs between two readings.
func (s Set) Write(before, after liveness.Files) error {
	var errs []error
	if !after.Anchor.Equal(before.Anchor) {
		errs = append(errs, put(s.prefix+anchorFile, !after.Anchor.IsZero(), FormatEpoch(after.Anchor)))
	}
	if after.Overrides != before.Overrides {
		errs = append(errs, put(s.prefix+overridesFile, after.Overrides > 0, strconv.Itoa(after.Overrides)))
	}
	if after.Failure != before.Failure {
		errs = append(errs, s.writeFailure(after.Failure))
	}
	return errors.Join(append(errs,
		stamp(s.prefix+unresponsiveFile, before.Unresponsive, after.Unresponsive),
		stamp(s.prefix+resubmitFile, before.Resubmitted, after.Resubmitted),
		stamp(s.prefix+freshSpawnFile, before.FreshSpawn, after.FreshSpawn))...)
}

// put writes a one-line file, or removes it if it is not to be present.
func put(path string, present bool, line string) error {
	if present {
		return renameio.WriteFile(path, []byte(line+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func stamp(path string, before, after time.Time) error {
	if after.Equal(before) {
		return nil
	}
	if err := put(path, !after.IsZero(), FormatEpoch(after)); err != nil || after.IsZero() {
		return err
	}
	return os.Chtimes(path, after, after)
}

// Session returns the session to resume, or "".
func (s Set) Session() kinds.Session {
	id, _ := readWord(s.prefix + sessionFile)
	return kinds.Session(id)
}

// SetSession records the session to resume.
func (s Set) SetSession(id kinds.Session) error {
	return put(s.prefix+sessionFile, id != "", string(id))
}

type failureFile struct {
	At       json.Number    `json:"ts"`
	Category kinds.Category `json:"category"`
	Recovery string         `json:"recovery"`
	RetryAt  json.Number    `json:"retry_at,omitempty"`
	Text     string         `json:"text,omitempty"`
}

var recoveries = map[kinds.Category]string{
	kinds.Auth: "operator", kinds.Transport: "wait", kinds.UsageLimit: "wait", kinds.Transient: "retry",
	kinds.ContextFull: "compact", kinds.Config: "respawn", kinds.Conversation: "respawn",
}

func (s Set) readFailure() liveness.Marker {
	var file struct {
		failureFile
		// Another program's time, in whatever form, must not void the marker.
		At json.RawMessage `json:"ts"`
	}
	if text, err := readWord(s.failure); err != nil || json.Unmarshal([]byte(text), &file) != nil {
		return liveness.Marker{}
	}
	marker := liveness.Marker{Category: kinds.Category(strings.ToLower(string(file.Category))), Text: file.Text}
	marker.RetryAt, _ = ParseEpoch(file.RetryAt.String())
	var err error
	if marker.At, err = ParseEpoch(strings.Trim(string(file.At), `"`)); err != nil {
		marker.At = ModTime(s.failure)
	}
	return marker
}

func (s Set) writeFailure(m liveness.Marker) error {
	file := failureFile{At: json.Number(FormatEpoch(m.At)), Category: m.Category, Recovery: recoveries[m.Category], Text: fmt.Sprintf("%.1000s", m.Text)}
	if !m.RetryAt.IsZero() {
		file.RetryAt = json.Number(FormatEpoch(m.RetryAt))
	}
	text, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return put(s.failure, m.Category != "", string(text))
}
