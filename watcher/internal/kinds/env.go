package kinds

import (
	"cmp"
	"path/filepath"

	"rouse/daemon/proc"
)

// Env is the environment that an agent runs in.
type Env = proc.Env

// ConfigDir returns the folder that variable names for an agent that runs in dir,
// or else the one of this name in its home.
func ConfigDir(env Env, dir, variable, name string) string {
	root := cmp.Or(env.Get(variable), filepath.Join(env.Get("HOME"), name))
	if !filepath.IsAbs(root) {
		return filepath.Join(dir, root)
	}
	return root
}
