package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"rouse/daemon/home"
)

// boot times a start after a crash, up to the first reply.
func (b bench) boot() error {
	full := home.At(b.history)
	if _, err := os.Stat(full.Database()); err != nil || b.history == "" {
		return errors.New("the boot row needs -history, as `make bench` gives it")
	}
	boot := func(h home.Home) sample {
		return func() (took time.Duration, err error) {
			var d daemon
			if took, err = timed(func() (err error) { d, err = b.start(h); return err }); err == nil {
				err = d.cmd.Process.Kill()
				_ = d.cmd.Wait()
			}
			return took, err
		}
	}
	return b.timeRow("boot to serving, on the history", "empty store", "300 ms", b.rounds, boot(home.At(filepath.Join(b.scratch, "empty"))), boot(full))
}
