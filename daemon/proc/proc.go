// Package proc holds what is particular to Linux: process identity, pidfds,
// process trees, terminals and sockets.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// ErrGone means that the process has ended. Any other error proves nothing.
var ErrGone = errors.New("the process has ended")

// ID names one process for good: a pid alone is reused.
type ID struct {
	PID int `json:"pid"`
	// Start is in clock ticks since Boot began.
	Start uint64 `json:"start"`
	Boot  string `json:"boot"`
}

// BootID names this boot of the host.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// Identify returns the ID of the process that has pid now.
func Identify(pid int) (ID, error) {
	stat, err := statOf(pid)
	return ID{PID: pid, Start: stat.Starttime, Boot: BootID()}, err
}

func statOf(pid int) (procfs.ProcStat, error) {
	var stat procfs.ProcStat
	process, err := procfs.NewProc(pid)
	if err == nil {
		stat, err = process.Stat()
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return stat, ErrGone
	}
	return stat, err
}

func (id ID) stat() (procfs.ProcStat, error) {
	stat, err := statOf(id.PID)
	if err == nil && (stat.Starttime != id.Start || id.Boot != BootID()) {
		return stat, ErrGone
	}
	return stat, err
}

// pidfd opens the process, then checks that the pid still means it.
func (id ID) pidfd() (*os.File, error) {
	fd, err := unix.PidfdOpen(id.PID, 0)
	if err != nil {
		if _, statErr := id.stat(); errors.Is(statErr, ErrGone) || errors.Is(err, unix.ESRCH) {
			return nil, ErrGone
		}
		return nil, fmt.Errorf("cannot watch process %d: %w", id.PID, err)
	}
	if _, err = id.stat(); err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "pidfd"), nil
}

func exited(pidfd uintptr) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return err == nil && n > 0
		}
	}
}

// Wait returns nil once the process has ended. It holds no thread meanwhile.
func (id ID) Wait(ctx context.Context) error {
	return id.withPidfd(func(file *os.File, conn syscall.RawConn) error { return awaitExit(ctx, file, conn) })
}

func awaitExit(ctx context.Context, pidfd *os.File, conn syscall.RawConn) error {
	defer context.AfterFunc(ctx, func() { _ = pidfd.SetReadDeadline(time.Unix(1, 0)) })()
	err := conn.Read(exited)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ctx.Err()
	}
	return err
}

// Signal signals the process and no other. One that has ended is no error.
func (id ID) Signal(signal syscall.Signal) error {
	return id.withPidfd(func(_ *os.File, conn syscall.RawConn) error {
		var sendErr error
		err := conn.Control(func(fd uintptr) { sendErr = unix.PidfdSendSignal(int(fd), signal, nil, 0) })
		if errors.Is(sendErr, unix.ESRCH) {
			return nil
		}
		return errors.Join(err, sendErr)
	})
}

// Gone reports whether the process is known to have ended.
func (id ID) Gone() bool {
	gone := true
	err := id.withPidfd(func(_ *os.File, conn syscall.RawConn) error {
		return conn.Control(func(fd uintptr) { gone = exited(fd) })
	})
	return err == nil && gone
}

// withPidfd calls use, unless the process is gone.
func (id ID) withPidfd(use func(*os.File, syscall.RawConn) error) error {
	file, err := id.pidfd()
	if errors.Is(err, ErrGone) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return use(file, conn)
}

// End sends TERM, then KILL after grace, and returns once the process is gone.
func (id ID) End(ctx context.Context, grace time.Duration) error {
	// A stopped process acts on TERM only once it runs again.
	if err := errors.Join(id.Signal(unix.SIGTERM), id.Signal(unix.SIGCONT)); err != nil {
		return err
	}
	polite, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if id.Wait(polite) == nil {
		return nil
	}
	if err := id.Signal(unix.SIGKILL); err != nil {
		return err
	}
	return id.Wait(ctx)
}
