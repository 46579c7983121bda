package proc

import (
	"errors"

	"github.com/prometheus/procfs"
)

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
