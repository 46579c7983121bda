package proc

import (
	"errors"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// Family returns a live process and its descendants, each after its parent.
func Family(pid int) ([]Process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var family []Process
	children := map[int][]Process{}
	for _, process := range all {
		// An error means that it has just ended.
		if stat, err := process.Stat(); err == nil && stat.State != "Z" {
			if children[stat.PPID] = append(children[stat.PPID], processOf(stat)); stat.PID == pid {
				family = append(family, processOf(stat))
			}
		}
	}
	for i := 0; i < len(family) && len(family) <= len(all); i++ {
		family = append(family, children[family[i].PID]...)
	}
	return family, nil
}

func processOf(stat procfs.ProcStat) Process {
	return Process{
		ID:      ID{PID: stat.PID, Start: stat.Starttime, Boot: BootID()},
		Session: stat.Session, Command: stat.Comm,
		Started: time.Duration(stat.Starttime+1) * tick,
	}
}

// OpenFiles returns what the process has open, and its descendants in the same
// session: a wrapper's program, but not what a program runs apart from itself.
func (id ID) OpenFiles() []string {
	var open []string
	family, _ := Family(id.PID)
	for _, member := range family {
		if process, err := procfs.NewProc(member.PID); err == nil && family[0].ID == id && member.Session == family[0].Session {
			files, _ := process.FileDescriptorTargets()
			open = slices.Concat(open, files)
		}
	}
	return open
}

// Invocation is how a process was started.
type Invocation struct {
	Executable string
	Argv       []string
	Env        Env
	// Dir is where it is now.
	Dir string
}

// Invocation reads how the process was started.
func (id ID) Invocation() (Invocation, error) {
	var how Invocation
	var errs [4]error
	process, err := procfs.NewProc(id.PID)
	if err != nil {
		return how, err
	}
	how.Executable, errs[0] = process.Executable()
	how.Argv, errs[1] = process.CmdLine()
	how.Env, errs[2] = process.Environ()
	how.Dir, errs[3] = process.Cwd()
	return how, errors.Join(errs[:]...)
}

// Foreground reports whether what is typed on the process's terminal goes to it,
// and not to the shell that started it.
func (id ID) Foreground() bool {
	stat, err := id.stat()
	return err == nil && stat.State != "Z" && stat.PGRP == stat.TPGID
}
