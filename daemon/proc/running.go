package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// Owner is who a process runs as.
type Owner struct{ UID, GID uint32 }

// Credential makes a child run as the owner. It is nil if this process does.
func (o Owner) Credential() *syscall.Credential {
	if int(o.UID) == os.Geteuid() {
		return nil
	}
	return &syscall.Credential{Uid: o.UID, Gid: o.GID}
}

// Instance is a process that runs a program.
type Instance struct {
	Program, Dir string
	Args, Env    []string
	Owner        Owner
}

// Running lists the instances of these programs, also of a file that has since
// been replaced. Only root sees those of other users.
func Running(programs ...string) ([]Instance, error) {
	root, err := os.Stat("/")
	if err != nil {
		return nil, err
	}
	all, err := procfs.AllProcs()
	var found []Instance
	for _, process := range all {
		program, _ := process.Executable()
		if program = strings.TrimSuffix(program, " (deleted)"); !slices.Contains(programs, program) {
			continue
		}
		// In a container, the same path is another file.
		if its, err := os.Stat("/proc/" + strconv.Itoa(process.PID) + "/root"); err != nil || !os.SameFile(its, root) {
			continue
		}
		argv, _ := process.CmdLine()
		env, _ := process.Environ()
		dir, _ := process.Cwd()
		// Read last, and so also the proof that the process was there for the rest.
		if status, err := process.NewStatus(); err == nil && len(argv) > 0 && len(env) > 0 {
			found = append(found, Instance{program, dir, argv[1:], env, Owner{uint32(status.UIDs[0]), uint32(status.GIDs[0])}})
		}
	}
	return found, err
}
