package home

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"rouse/daemon/proc"
)

// MemoryDir holds the home's secrets. It lies on a tmpfs, so that they outlive
// rouse's processes and never reach a disk.
func (h Home) MemoryDir() string {
	return filepath.Join(proc.MemoryDir, fmt.Sprintf("rouse-%d-%s", os.Getuid(), h.ID()))
}

// Secret is one value in the MemoryDir.
type Secret[T any] struct{ dir, path string }

// SecretOf returns the secret with this file name.
func SecretOf[T any](h Home, name string) Secret[T] {
	dir := h.MemoryDir()
	return Secret[T]{dir: dir, path: filepath.Join(dir, name)}
}

// Get fails with fs.ErrNotExist after a reboot.
func (s Secret[T]) Get() (value T, err error) {
	if err := proc.PrivateDir(s.dir); err != nil {
		return value, err
	}
	text, err := os.ReadFile(s.path)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}

// Set replaces the value, whole or not at all.
func (s Secret[T]) Set(value T) error {
	text, err := json.Marshal(value)
	if err == nil {
		err = proc.PrivateDir(s.dir)
	}
	if err == nil {
		err = renameio.WriteFile(s.path, text, 0o600, renameio.WithTempDir(s.dir))
	}
	if err != nil {
		return fmt.Errorf("cannot keep the environment in memory: %w", err)
	}
	return nil
}

// Forget removes the value, if there is one.
func (s Secret[T]) Forget() { _ = os.Remove(s.path) }

// EnvAfterReboot stands in for an environment that the MemoryDir has lost: the
// variables that were kept on disk, over this process's own. If those came from
// somebody's shell, only what any login has is passed on.
func EnvAfterReboot(kept map[string]string) proc.Env {
	env := proc.Env(os.Environ())
	if Detached() {
		env = env.Login()
	}
	return env.With(kept)
}
