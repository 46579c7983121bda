package soak

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/soak/check"
)

// refusal makes the daemon write, and returns its complaint if that names the cause.
func (r *Run) refusal(size int, cause string) func() string {
	return func() string {
		daemon := api.NewClient(r.Home.DaemonSocket())
		defer daemon.Close()
		_, err := daemon.Send(r.Context(), ballast, api.Send{Text: strings.Repeat("x", size)})
		if err == nil || !strings.Contains(err.Error(), cause) {
			return ""
		}
		return "the daemon said: " + strings.ReplaceAll(err.Error(), r.Home.Dir+"/", "")
	}
}

// fillDisk takes all the room in rouse's home, and all that comes free there.
func (r *Run) fillDisk() trouble {
	filler, err := os.Create(r.Home.Path("filler"))
	r.Must(err)
	ctx, stop := context.WithCancel(r.alive)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for size := int64(0); rest(ctx, 10*time.Millisecond); {
			for step := int64(16 << 20); step >= 4096; {
				if unix.Fallocate(int(filler.Fd()), 0, size, step) == nil {
					size += step
				} else {
					step /= 8
				}
			}
		}
	}()
	// The write-ahead log has room of its own, which a few large messages use up.
	return trouble{sign: r.refusal(api.MaxMessageBytes/2, "full"), end: func() {
		stop()
		<-stopped
		r.Must(errors.Join(filler.Close(), os.Remove(filler.Name())))
	}}
}

// lockDatabase takes the locks that SQLite holds within BEGIN IMMEDIATE, at the
// bytes that its file formats give them. This module has no SQLite of its own.
func (r *Run) lockDatabase() trouble {
	const sharedFirst, sharedSize, walWriter, walInUse = 1<<30 + 2, 510, 120, 128
	database, err := os.OpenFile(r.Home.Database(), os.O_RDWR, 0)
	r.Must(err)
	index, err := os.OpenFile(r.Home.Database()+"-shm", os.O_RDWR, 0)
	r.Must(err)
	lock := func(file *os.File, mode int16, start, length int64) {
		r.Await("the database can be locked", func() bool {
			return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: mode, Start: start, Len: length}) == nil
		})
	}
	lock(database, unix.F_RDLCK, sharedFirst, sharedSize)
	lock(index, unix.F_RDLCK, walInUse, 1)
	lock(index, unix.F_WRLCK, walWriter, 1)
	return trouble{sign: r.refusal(1, "holds a lock"), end: func() { r.Must(errors.Join(index.Close(), database.Close())) }}
}

// overflow stops the watcher, and makes more events in its home than its queue
// holds. All that the agents then write goes unannounced. A second queue on that
// directory, which nobody reads either, shows what the kernel did to the watcher's.
func (r *Run) overflow() trouble {
	capacity, err := strconv.Atoi(strings.TrimSpace(rig.Read("/proc/sys/fs/inotify/max_queued_events")))
	r.Must(err)
	watcher := r.living(func() int { return r.find(check.Watcher) })
	r.Await("the watcher watches its home", func() bool { return watches(watcher.PID, r.Home.Dir) })
	r.Must(watcher.Signal(syscall.SIGSTOP))
	r.Await("the watcher has stopped", func() bool {
		activity, _ := watcher.Activity()
		return activity.Stopped
	})
	twin, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	r.Must(err)
	_, err = unix.InotifyAddWatch(twin, r.Home.Dir, unix.IN_ATTRIB)
	r.Must(err)
	// The kernel merges an event with the same one just before it.
	noise := []string{r.Home.Path("noise-a"), r.Home.Path("noise-b")}
	for _, path := range noise {
		r.Write(path, "")
	}
	for i := range capacity + capacity/8 {
		r.Must(os.Chmod(noise[i%2], 0o600))
	}
	return trouble{
		alone: true,
		sign: func() string {
			if queued, overflowed := drainQueue(twin); overflowed {
				return fmt.Sprintf("the kernel dropped all events after %d", queued)
			}
			return ""
		},
		end: func() {
			r.Must(errors.Join(unix.Close(twin), os.Remove(noise[0]), os.Remove(noise[1]), watcher.Signal(syscall.SIGCONT)))
		},
	}
}

// watches reports whether a process has an inotify watch on a directory.
func watches(pid int, dir string) bool {
	var stat unix.Stat_t
	process, err := procfs.NewProc(pid)
	if errors.Join(err, unix.Stat(dir, &stat)) != nil {
		return false
	}
	// The kernel prints its own form of a device's number.
	inode, device := fmt.Sprintf("%x", stat.Ino), fmt.Sprintf("%x", unix.Major(stat.Dev)<<20|unix.Minor(stat.Dev))
	descriptors, _ := process.FileDescriptorsInfo()
	return slices.ContainsFunc(descriptors, func(d procfs.ProcFDInfo) bool {
		return slices.ContainsFunc(d.InotifyInfos, func(w procfs.InotifyInfo) bool { return w.Ino == inode && w.Sdev == device })
	})
}

// drainQueue counts the events in an inotify queue, up to the notice of an overflow.
func drainQueue(queue int) (events int, overflowed bool) {
	buffer := make([]byte, 1<<16)
	for {
		n, err := unix.Read(queue, buffer)
		if err != nil {
			return events, false
		}
		var event unix.InotifyEvent
		for unread := bytes.NewBuffer(buffer[:n]); binary.Read(unread, binary.NativeEndian, &event) == nil; events++ {
			if unread.Next(int(event.Len)); event.Mask&unix.IN_Q_OVERFLOW != 0 {
				return events, true
			}
		}
	}
}
