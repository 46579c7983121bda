package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/watcher/e2e/poll"
)

// Kill sends SIGKILL to a process, and returns once it is gone.
func (r *Rig) Kill(pid int) {
	r.T.Helper()
	id, err := proc.Identify(pid)
	r.Must(err)
	r.Must(id.Signal(syscall.SIGKILL))
	r.Must(id.Wait(r.Context()))
}

// Alive reports whether a process runs.
func Alive(pid int) bool {
	id, err := proc.Identify(pid)
	return err == nil && !id.Gone()
}

// PID returns the pid of the daemon or the watcher, once it serves.
func (r *Rig) PID(program home.Program) int {
	r.T.Helper()
	var process *struct{ PID int }
	r.Await(string(program)+" serves", func() bool {
		status := r.Status()
		if process = status.Daemon; program == home.Watcher {
			process = status.Watcher
		}
		return process != nil && Alive(process.PID)
	})
	return process.PID
}

// Run starts the daemon or the watcher with no supervisor, so that it stays down
// after a kill, and returns its pid once it serves.
func (r *Rig) Run(program home.Program) int {
	r.T.Helper()
	args := []string{Program("roused")}
	if program == home.Watcher {
		args = []string{Program("rouse"), "watch"}
	}
	// What the last one had just forked holds its lock until the exec.
	r.Await("the lock of "+string(program)+" is free", func() bool {
		lock, err := r.Home.Lock(program)
		return err == nil && lock.Unlock() == nil
	})
	output, err := os.OpenFile(r.Path(string(program)+"-output.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	r.Must(err)
	defer func() { _ = output.Close() }()
	process, err := os.StartProcess(args[0], args, &os.ProcAttr{Dir: r.WorkDir, Env: r.Command("").Environ(), Files: []*os.File{nil, output, output}})
	r.Must(err)
	go func() { _, _ = process.Wait() }()
	return r.PID(program)
}

// Processes returns every process of this world. Only the run's own are visible.
func (r *Rig) Processes() []procfs.Proc {
	all, _ := procfs.AllProcs()
	return slices.DeleteFunc(all, func(process procfs.Proc) bool {
		environ, _ := process.Environ()
		dir, _ := process.Cwd()
		return !slices.ContainsFunc(append(environ, dir), func(text string) bool { return strings.Contains(text+"/", r.Dir+"/") })
	})
}

// KillAll kills every process of this world, tmux too, and empties its part of
// memory, as a reboot would.
func (r *Rig) KillAll() {
	r.T.Helper()
	var killed []proc.ID
	r.Await("every process has ended", func() bool {
		left := r.Processes()
		for _, process := range left {
			if id, err := proc.Identify(process.PID); err == nil {
				killed = append(killed, id)
			}
			_ = syscall.Kill(process.PID, syscall.SIGKILL)
		}
		// A dying process drops out of the list before it lets go of its locks.
		killed = slices.DeleteFunc(killed, proc.ID.Gone)
		return len(left)+len(killed) == 0
	})
	homes, _ := filepath.Glob(r.Path("rouse*"))
	for _, dir := range homes {
		inMemory, _ := filepath.Glob("/dev/shm/rouse-*" + home.At(dir).ID())
		for _, path := range inMemory {
			r.Must(os.RemoveAll(path))
		}
	}
}

// Freeze stops a process with the cgroup freezer, since tmux undoes a SIGSTOP on a
// pane's own process. SIGKILL still ends it. A user with no cgroup to write to
// skips the test, except in CI.
func (r *Rig) Freeze(pid int) (thaw func()) {
	r.T.Helper()
	group, err := NewCgroup()
	if err != nil {
		giveUp := r.T.Skipf
		if os.Getenv("CI") != "" {
			giveUp = r.T.Fatalf
		}
		giveUp("cannot make a cgroup, which takes root or a delegated one (systemd-run --user --scope make test): %v", err)
	}
	r.T.Cleanup(func() {
		_ = os.WriteFile(filepath.Join(group, "cgroup.kill"), []byte("1"), 0)
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		defer cancel()
		_ = poll.Until(ctx, func() bool { return os.Remove(group) == nil })
	})
	set := func(frozen string) {
		r.Write(filepath.Join(group, "cgroup.freeze"), frozen)
		r.Await("the cgroup reports frozen "+frozen, func() bool {
			return strings.Contains(Read(filepath.Join(group, "cgroup.events")), "frozen "+frozen)
		})
	}
	r.Write(filepath.Join(group, "cgroup.procs"), strconv.Itoa(pid))
	set("1")
	return func() { set("0") }
}

// NewCgroup makes a child of this process's own v2 cgroup.
func NewCgroup() (string, error) {
	mounts, mountsErr := procfs.GetMounts()
	self, selfErr := procfs.Self()
	groups, groupsErr := self.Cgroups()
	if err := errors.Join(mountsErr, selfErr, groupsErr); err != nil {
		return "", err
	}
	mount := slices.IndexFunc(mounts, func(m *procfs.MountInfo) bool { return m.FSType == "cgroup2" })
	group := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 })
	if mount < 0 || group < 0 {
		return "", fmt.Errorf("cgroup2 is not mounted: %w", errors.ErrUnsupported)
	}
	return os.MkdirTemp(filepath.Join(mounts[mount].MountPoint, strings.TrimPrefix(groups[group].Path, mounts[mount].Root)), "rouse-test-")
}
