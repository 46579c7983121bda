package proc

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Env is a process's environment, as NAME=value entries.
type Env []string

// MarshalJSON keeps bytes that are not UTF-8, which a JSON string would not.
func (e Env) MarshalJSON() ([]byte, error) { return json.Marshal([]byte(strings.Join(e, "\x00"))) }

// UnmarshalJSON is the reverse of MarshalJSON.
func (e *Env) UnmarshalJSON(data []byte) error {
	var joined []byte
	err := json.Unmarshal(data, &joined)
	*e = strings.FieldsFunc(string(joined), func(r rune) bool { return r == 0 })
	return err
}

// Login keeps only what any login has, and so no agent's secrets.
func (e Env) Login() Env {
	keep := []string{"HOME=", "USER=", "LOGNAME=", "SHELL=", "PATH=", "LANG=", "LC_", "TZ=", "XDG_", "TMUX_TMPDIR=", "TERMINFO", "DBUS_SESSION_BUS_ADDRESS="}
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		return !slices.ContainsFunc(keep, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range e {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Without returns a copy that lacks these variables.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// With returns a copy in which these variables are set.
func (e Env) With(values map[string]string) Env {
	names := slices.Sorted(maps.Keys(values))
	env := e.Without(names...)
	for _, name := range names {
		env = append(env, name+"="+values[name])
	}
	return env
}

// ErrStarting means that a process is between a fork and its program, or between
// two programs, and so has no environment of its own to read.
var ErrStarting = errors.New("the process is still starting")

// Getenv reads one variable of the environment that a process started with.
func Getenv(pid int, name string) (string, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return "", err
	}
	// Before the environment, which is its parent's for as long as the flag stands.
	const forkedNoExec = 0x40
	if stat, err := process.Stat(); err == nil && stat.Flags&forkedNoExec != 0 {
		return "", ErrStarting
	}
	env, err := process.Environ()
	if value := Env(env).Get(name); value != "" || err != nil {
		return value, err
	}
	// An exec empties the arguments, and cuts a reading of the environment short.
	argv, _ := process.CmdLine()
	if again, _ := process.Environ(); len(argv) == 0 || !slices.Equal(env, again) {
		return "", ErrStarting
	}
	return "", nil
}
