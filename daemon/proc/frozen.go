package proc

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Listener returns the process that listens at path, even if it accepts nothing.
// It fails for one outside this pid namespace.
func Listener(ctx context.Context, path string) (ID, error) {
	conn, err := Dial(ctx, path)
	if err != nil {
		return ID{}, err
	}
	defer func() { _ = conn.Close() }()
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return ID{}, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err = errors.Join(err, controlErr); err != nil {
		return ID{}, err
	}
	return Identify(int(peer.Pid))
}

// Freeze is what keeps the kernel from running a process. One that only waits,
// for a processor, a disk or a lock, has none.
type Freeze struct {
	// Signal is set after a SIGSTOP, and Debugger while a tracer holds it.
	Signal, Debugger bool
	// Cgroup is the directory of its v2 cgroup, if that is frozen.
	Cgroup string
	// cpu tells two freezes apart, where a tracer or a limiter lets it run in between.
	cpu uint
}

func (id ID) freeze() (f Freeze, frozen bool) {
	stat, err := id.stat()
	if err != nil {
		return f, false
	}
	f = Freeze{Signal: stat.State == "T", Debugger: stat.State == "t", cpu: stat.UTime + stat.STime}
	if dir := cgroupOf(id.PID); dir != "" {
		if events, _ := os.ReadFile(filepath.Join(dir, "cgroup.events")); strings.Contains(string(events), "frozen 1") {
			f.Cgroup = dir
		}
	}
	return f, f.Signal || f.Debugger || f.Cgroup != ""
}

func cgroupOf(pid int) string {
	process, _ := procfs.NewProc(pid)
	groups, _ := process.Cgroups()
	mounts, _ := procfs.GetMounts()
	group := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 })
	mount := slices.IndexFunc(mounts, func(m *procfs.MountInfo) bool { return m.FSType == "cgroup2" })
	if group < 0 || mount < 0 {
		return ""
	}
	return filepath.Join(mounts[mount].MountPoint, strings.TrimPrefix(groups[group].Path, mounts[mount].Root))
}

// WatchFreeze calls seen whenever the process is still frozen as it was at the
// look before, until ctx ends. A look is made at once, then after each pause, and
// more often during a freeze. Only the pauses count as time, so an onlooker that
// is frozen with it holds nothing against it.
func (id ID) WatchFreeze(ctx context.Context, pause time.Duration, seen func(f Freeze, lasted time.Duration)) {
	const closely = 250 * time.Millisecond
	var last Freeze
	var lasted time.Duration
	for {
		next := closely
		switch f, frozen := id.freeze(); {
		case !frozen:
			last, next = Freeze{}, pause
		case f == last:
			lasted += closely
			seen(f, lasted)
		default:
			last, lasted = f, 0
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(next):
		}
	}
}
