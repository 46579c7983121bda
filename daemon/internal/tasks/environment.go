package tasks

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"rouse/daemon/home"
	"rouse/daemon/internal/db"
	"rouse/daemon/proc"
)

// Kept is the part of an environment that may be stored.
type Kept map[string]string

// KeptOf picks that part.
func KeptOf(env proc.Env) Kept {
	kept := Kept{}
	for _, name := range []string{"PATH", "HOME"} {
		if value := env.Get(name); value != "" {
			kept[name] = value
		}
	}
	return kept
}

// Environments holds, in memory only, what commands that run later are to get.
type Environments struct {
	Home home.Home
	// Kind tells apart the rows of two tables.
	Kind string
}

func (e Environments) secret(id string) home.Secret[proc.Env] {
	return home.SecretOf[proc.Env](e.Home, e.Kind+"."+id+".env")
}

// Remember keeps the environment of a row.
func (e Environments) Remember(id db.ID, env proc.Env) error { return e.secret(id.String()).Set(env) }

// Forget drops it.
func (e Environments) Forget(id db.ID) { e.secret(id.String()).Forget() }

// Recall returns it, or after a reboot what can be made from kept.
func (e Environments) Recall(id db.ID, kept Kept) (proc.Env, error) {
	env, err := e.secret(id.String()).Get()
	if !errors.Is(err, fs.ErrNotExist) {
		return env, err
	}
	if env = home.EnvAfterReboot(kept); e.Home.Custom {
		env = env.With(Kept{"ROUSE_HOME": e.Home.Dir})
	}
	return env, nil
}

// KeepOnly drops what a crash left of rows that are gone.
func (e Environments) KeepOnly(ids []db.ID) {
	files, _ := fs.Glob(os.DirFS(e.Home.MemoryDir()), e.Kind+".*.env")
	for _, file := range files {
		if id := strings.Split(file, ".")[1]; !slices.Contains(ids, db.ParseID(id)) {
			e.secret(id).Forget()
		}
	}
}
