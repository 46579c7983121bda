package proc

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Child is a process that this one has started, and not yet reaped. Its pid can
// mean no other, which spares the look at /proc that an ID needs.
type Child struct{ pidfd *os.File }

// WatchChild takes all that a later Wait needs, so that only its context can fail that.
func WatchChild(pid int) (Child, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return Child{}, fmt.Errorf("cannot watch process %d: %w", pid, err)
	}
	_ = unix.SetNonblock(fd, true) // It fails only on a descriptor that is not open.
	return Child{os.NewFile(uintptr(fd), "pidfd")}, nil
}

// Wait returns nil once the child has ended, and leaves it to be reaped.
func (c Child) Wait(ctx context.Context) error {
	conn, err := c.pidfd.SyscallConn()
	if err != nil {
		return err
	}
	return awaitExit(ctx, c.pidfd, conn)
}

// Close stops watching.
func (c Child) Close() { _ = c.pidfd.Close() }
