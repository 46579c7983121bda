package kinds

import (
	"maps"
	"slices"
	"strings"
)

// Env is a process's environment, as NAME=value entries.
type Env []string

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
