package proc

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Exists reports whether some process that has not ended has this pid.
func Exists(pid int) bool {
	stat, err := statOf(pid)
	return !errors.Is(err, ErrGone) && stat.State != "Z"
}

// Activity is what the scheduler knows of a process.
type Activity struct {
	Stopped bool
	// CPU is the time that it has run for.
	CPU time.Duration
}

// Activity reads the process's scheduling state.
func (id ID) Activity() (Activity, error) {
	stat, err := id.stat()
	return Activity{Stopped: stat.State == "T", CPU: time.Duration(stat.UTime+stat.STime) * tick}, err
}

// Starved reports whether tasks have lately spent much of their time waiting
// for CPU, memory or disk. It is false where the kernel does not say.
func Starved() bool {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return false
	}
	const percentStalled = 60
	return slices.ContainsFunc([]string{"cpu", "memory", "io"}, func(resource string) bool {
		pressure, err := fs.PSIStatsForResource(resource)
		return err == nil && pressure.Some != nil && pressure.Some.Avg10 >= percentStalled
	})
}

// ZombieStatus returns how a process ended, while its parent has not yet asked.
func (id ID) ZombieStatus() (syscall.WaitStatus, bool) {
	if stat, err := id.stat(); err != nil || stat.State != "Z" {
		return 0, false
	}
	// procfs does not parse exit_code, the last field.
	text, err := os.ReadFile("/proc/" + strconv.Itoa(id.PID) + "/stat")
	if err != nil {
		return 0, false
	}
	status, err := strconv.ParseUint(strings.TrimSpace(string(text[bytes.LastIndexByte(text, ' ')+1:])), 10, 32)
	return syscall.WaitStatus(status), err == nil
}

// Uptime is the time since boot, sleep included. Unlike the wall clock it is
// never stepped.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return time.Duration(now.Nano())
}
