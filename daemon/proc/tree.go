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

// tick is the unit of times in /proc, on every Linux that Go runs on.
const tick = 10 * time.Millisecond

// Process is a running process, as found by Tagged.
type Process struct {
	ID
	Session int
	Command string
	// Started is the Uptime by which it had started, to within a tick.
	Started time.Duration
}

// Uptime is the time since boot, sleep included. Unlike the wall clock it is
// never stepped.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return time.Duration(now.Nano())
}

// Tagged returns the live processes, no older than since, whose environment
// holds entry, as in "NAME=value".
func Tagged(entry string, since ID) ([]Process, error) {
	all, err := procfs.AllProcs()
	if err != nil || since.Boot != BootID() {
		return nil, err
	}
	var found []Process
	for _, process := range all {
		// An error means that it has just ended, or is someone else's.
		stat, err := process.Stat()
		if err != nil || stat.Starttime < since.Start || stat.State == "Z" {
			continue
		}
		if env, err := process.Environ(); err != nil || !slices.Contains(env, entry) {
			continue
		}
		found = append(found, processOf(stat))
	}
	return found, nil
}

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

// Getenv reads one variable of the environment that a process started with.
func Getenv(pid int, name string) (string, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return "", err
	}
	env, err := process.Environ()
	for _, entry := range env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, nil
		}
	}
	return "", err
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
