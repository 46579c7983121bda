package rig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// What the outer process tells the inner ones.
const (
	scratchVariable = "ROUSE_RIG_SCRATCH"
	claudeVariable  = "ROUSE_TEST_CLAUDE"
	codexVariable   = "ROUSE_TEST_CODEX"
)

// Isolate builds the programs, then calls run in a copy of this process that has
// network, mount and pid namespaces of its own, and returns its exit status.
// So an agent reaches nothing but loopback, and no process outlives the run.
//
// ROUSE_TEST_CLAUDE names another Claude Code than the pinned one in .tools.
func Isolate(run func() int) int {
	stage := outside
	if os.Getenv(scratchVariable) != "" {
		if os.Getpid() != 1 {
			return run()
		}
		stage = initNamespaces
	}
	status, err := stage()
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		return 1
	}
	return status
}

// Program returns the path of roused, rouse, rouse-hook or standin.
func Program(name string) string { return filepath.Join(os.Getenv(scratchVariable), "bin", name) }

// ClaudeProgram returns the path of the real Claude Code.
func ClaudeProgram() string { return os.Getenv(claudeVariable) }

func outside() (int, error) {
	workspace, err := exec.Command("go", "env", "GOWORK").Output()
	if err != nil {
		return 0, fmt.Errorf("cannot find the Go workspace: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(workspace)))
	claude := os.Getenv(claudeVariable)
	if claude == "" {
		claude = filepath.Join(root, ".tools/claude/node_modules/.bin/claude")
	}
	for _, program := range []string{claude, "tmux"} {
		if _, err := exec.LookPath(program); err != nil {
			return 0, fmt.Errorf("%w; `make test` installs it", err)
		}
	}
	scratch, err := os.MkdirTemp("", "rig")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := build(root, filepath.Join(scratch, "bin")); err != nil {
		return 0, err
	}

	inner := again()
	inner.Env = append(os.Environ(), scratchVariable+"="+scratch, claudeVariable+"="+claude,
		codexVariable+"="+cmp.Or(os.Getenv(codexVariable), filepath.Join(root, ".tools/codex/node_modules/.bin/codex")))
	inner.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID, Pdeathsig: unix.SIGKILL}
	if os.Geteuid() != 0 {
		inner.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		inner.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		inner.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	// Pdeathsig follows the thread that forked.
	runtime.LockOSThread()
	// Ctrl-C reaches the inner process too, and this one then cleans up.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	if err := inner.Start(); err != nil {
		return 0, fmt.Errorf("cannot create namespaces, which takes root or unprivileged user namespaces: %w", err)
	}
	_ = inner.Wait()
	return inner.ProcessState.ExitCode(), nil
}

func build(root, bin string) error {
	for _, step := range [][]string{
		{"CGO_ENABLED=1", "go", "build", "-buildvcs=false", "-o", bin + "/", "rouse/daemon/cmd/roused"},
		{"CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", bin + "/", "rouse/watcher/cmd/rouse", "rouse/watcher/e2e/standin/cmd/standin"},
		{"install", filepath.Join(root, "scripts/rouse-hook"), bin},
	} {
		if output, err := exec.Command("env", step...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", strings.Join(step, " "), err, output)
		}
	}
	return nil
}

func again() *exec.Cmd {
	command := exec.Command("/proc/self/exe", os.Args[1:]...)
	command.Args[0] = os.Args[0]
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command
}

// initNamespaces is process 1: it furnishes the namespaces, and reaps orphans
// until the real work ends.
func initNamespaces() (int, error) {
	err := errors.Join(
		unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""),
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		unix.Mount("tmpfs", "/dev/shm", "tmpfs", 0, ""),
		loopbackUp(),
	)
	if err != nil {
		return 0, fmt.Errorf("cannot set up the namespaces: %w", err)
	}
	work := again()
	if err := work.Start(); err != nil {
		return 0, err
	}
	for {
		var status unix.WaitStatus
		if pid, _ := unix.Wait4(-1, &status, 0, nil); pid == work.Process.Pid {
			return status.ExitStatus(), nil
		}
	}
}

func loopbackUp() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
