package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"rouse/daemon/proc"
)

// Keeper names the lock of the `rouse serve` that keeps p running.
func (p Program) Keeper() Program { return Serve + "-" + p }

// Sign writes the caller's identity into a lock file that it holds.
func Sign(lock *flock.Flock) error {
	self, err := proc.Identify(os.Getpid())
	if err != nil {
		return err
	}
	text, err := json.Marshal(self)
	if err != nil {
		return err
	}
	// Over the last one's, whose block a full disk might not give again.
	file, err := os.OpenFile(lock.Path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(text); err == nil {
		err = file.Truncate(int64(len(text)))
	}
	return errors.Join(err, file.Close())
}

// Signer returns the process that signed p's lock, if it is alive. Trying the
// lock would tell as well, but could turn away a process that is just starting.
func (h Home) Signer(p Program) (id proc.ID, alive bool) {
	text, _ := os.ReadFile(h.LockFile(p))
	alive = json.Unmarshal(text, &id) == nil && !id.Gone()
	return id, alive
}

// Void reports whether a held lock keeps nobody out any more, because its file
// was deleted or replaced.
func Void(lock *flock.Flock) bool {
	held, err := lock.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(lock.Path())
	return os.IsNotExist(err) || err == nil && !os.SameFile(held, named)
}

// ExitWhenVoid ends the process once its lock is void, so that it never works
// beside a successor. It tidies nothing up, since the files are the successor's.
func ExitWhenVoid(lock *flock.Flock) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for tick := time.Tick(time.Second); !Void(lock); {
			select {
			case <-stopped:
				return
			case <-tick:
			}
		}
		fmt.Fprintf(os.Stderr, "%s was deleted, so this process ends; `rouse up` starts afresh\n", lock.Path())
		os.Exit(1)
	}()
	return func() { close(stopped) }
}
