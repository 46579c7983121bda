package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/internal/kinds"
)

// Memory is an agent's secrets. They lie on a tmpfs, so that they outlive the
// watcher and never reach a disk.
type Memory struct{ dir, stem string }

// MemoryOf returns an agent's memory.
func MemoryOf(h home.Home, name api.AgentName) Memory {
	dir := filepath.Join(proc.MemoryDir, fmt.Sprintf("rouse-%d-%s", os.Getuid(), h.ID()))
	return Memory{dir: dir, stem: filepath.Join(dir, string(name))}
}

// Exec is the program that a pane's launcher is to become.
type Exec struct {
	Tag  string    `json:"tag"`
	Dir  string    `json:"dir"`
	Argv []string  `json:"argv"`
	Env  kinds.Env `json:"env"`
}

// Env returns the environment of the shell that ran `rouse up`.
func (m Memory) Env() (kinds.Env, error) { return recall[kinds.Env](m, ".env") }

// SetEnv stores that environment.
func (m Memory) SetEnv(env kinds.Env) error { return remember(m, ".env", env) }

// Exec returns the next program to run.
func (m Memory) Exec() (Exec, error) { return recall[Exec](m, ".exec") }

// SetExec stores the next program to run.
func (m Memory) SetExec(e Exec) error { return remember(m, ".exec", e) }

// Forget removes all that is stored of the agent.
func (m Memory) Forget() {
	_ = errors.Join(os.Remove(m.stem+".env"), os.Remove(m.stem+".exec"))
}

func recall[T any](m Memory, suffix string) (value T, err error) {
	if err := proc.PrivateDir(m.dir); err != nil {
		return value, err
	}
	return GetJSON[T](m.stem + suffix)
}

func remember[T any](m Memory, suffix string, value T) error {
	err := proc.PrivateDir(m.dir)
	if err == nil {
		err = PutJSON(m.stem+suffix, value)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the agent's environment in memory: %w", err)
	}
	return nil
}
