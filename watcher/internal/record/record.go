// Package record is what the watcher keeps of each agent: its record, the facts
// that wait for the daemon, its respawns, and, in memory only, its environment.
package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/tmux"
)

// Format is the version of the record's layout.
const Format = 1

// Spec is what the user asked for.
type Spec struct {
	Dir     string     `json:"dir"`
	Kind    kinds.Name `json:"kind"`
	Program string     `json:"program"`
	Args    []string   `json:"args"`
	EnvFile string     `json:"envFile,omitempty"`
	// Generic describes the program of a generic agent.
	Generic config.Program `json:"generic,omitzero"`
	// Parent and Root are set for a child. Root is the agent that the user
	// started, whose environment it has, and Permission is its parent's.
	Parent     api.AgentName    `json:"parent,omitempty"`
	Root       api.AgentName    `json:"root,omitempty"`
	Permission kinds.Permission `json:"permission,omitempty"`
	// Socket is the tmux server's.
	Socket string `json:"socket"`
	// Kept are the variables that outlive a reboot: PATH, HOME and the kind's
	// locators.
	Kept map[string]string `json:"kept"`
}

// Launch is one process of an agent.
type Launch struct {
	// Tag is in the environment of the process and of all that it starts.
	Tag string `json:"tag"`
	// Process and Pane are zero until tmux has started it.
	Process proc.ID     `json:"process,omitzero"`
	Pane    tmux.PaneID `json:"pane,omitempty"`
	// HostPID is set for a process that was adopted, to that of its pane.
	HostPID int `json:"hostPid,omitempty"`
}

// Adopted reports whether the user started the process, in a pane of their own.
func (l Launch) Adopted() bool { return l.HostPID != 0 }

// Record is one agent.
type Record struct {
	Format int  `json:"format"`
	Spec   Spec `json:"spec"`
	// Proven is set once an agent of this Spec has been ready.
	Proven bool           `json:"proven,omitempty"`
	State  liveness.State `json:"state"`
	Launch Launch         `json:"launch,omitzero"`
	// Session is the one whose transcript has been read up to Offset.
	Session kinds.Session `json:"session,omitempty"`
	Offset  int64         `json:"offset"`
	// Held are the payload files whose news is in State but in no batch yet.
	Held []string `json:"held,omitempty"`
	// Sealed is the number of the last batch that State accounts for.
	Sealed int64 `json:"sealed"`
	// Permission is the one that the agent was last seen to have.
	Permission kinds.Permission `json:"permission,omitempty"`
	// Problem is why the last start failed.
	Problem string  `json:"problem,omitempty"`
	Emitted Emitted `json:"emitted,omitzero"`
}

// Emitted is the emit that was pasted last.
type Emitted struct {
	Sum string    `json:"sum"`
	At  time.Time `json:"at"`
}

// Folder is the files of one agent.
type Folder struct {
	Name api.AgentName
	dir  string
	// saved is the record as it is on disk.
	saved []byte
}

// Of returns an agent's folder, which need not exist.
func Of(h home.Home, name api.AgentName) *Folder {
	return &Folder{Name: name, dir: h.Path("agents", string(name))}
}

// Names lists the agents of a home, in order.
func Names(h home.Home) ([]api.AgentName, error) {
	entries, err := os.ReadDir(h.Path("agents"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []api.AgentName
	for _, entry := range entries {
		name := api.AgentName(entry.Name())
		if _, err := os.Stat(Of(h, name).Path(recordFile)); err == nil && name.Validate() == nil {
			names = append(names, name)
		}
	}
	return names, err
}

const recordFile = "record.json"

// Path returns a path inside the folder.
func (f *Folder) Path(elem ...string) string {
	return filepath.Join(append([]string{f.dir}, elem...)...)
}

// Delete removes the folder. The record goes last, so that a crash leaves an
// agent to be deleted again.
func (f *Folder) Delete() error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if entry.Name() != recordFile {
			err = errors.Join(err, os.RemoveAll(f.Path(entry.Name())))
		}
	}
	return errors.Join(err, os.RemoveAll(f.dir))
}

// ErrNewer means that a later release wrote the record.
var ErrNewer = errors.New("it was written by a newer rouse")

// Load reads the record.
func (f *Folder) Load() (Record, error) {
	var r Record
	text, err := os.ReadFile(f.Path(recordFile))
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if r.Format > Format {
		err = ErrNewer
	} else if err == nil && r.Spec.Dir == "" {
		err = errors.New("it names no directory")
	}
	if err != nil {
		return Record{}, fmt.Errorf("cannot read the record of agent %q in %s: %w", f.Name, f.dir, err)
	}
	f.saved = text
	return r, nil
}

// Save stores the record, if it has changed.
func (f *Folder) Save(r Record) error {
	r.Format = Format
	text, err := json.Marshal(r)
	if err != nil || bytes.Equal(text, f.saved) {
		return err
	}
	if err := Put(f.Path(recordFile), text); err != nil {
		return fmt.Errorf("cannot save the record of agent %q: %w", f.Name, err)
	}
	f.saved = text
	return nil
}

// Put writes a private file whole or not at all, and makes its directory.
func Put(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	err := renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
	if failure, is := errors.AsType[*fs.PathError](err); is {
		// Not the temporary file's, which is gone.
		failure.Path = path
	}
	return err
}

// PutJSON is Put for a value.
func PutJSON[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Put(path, text)
}

// GetJSON is the reverse of PutJSON.
func GetJSON[T any](path string) (value T, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

// numbered returns the files of dir that are named by a number, in order.
func numbered(dir string) ([]string, error) {
	names, err := fs.Glob(os.DirFS(dir), "[0-9]*.json")
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names, err
}

func numberedName(n int64) string { return fmt.Sprintf("%020d.json", n) }
