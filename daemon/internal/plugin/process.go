package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/internal/retry"
	"rouse/daemon/proc"
)

const (
	// guard leads a program's process group, and reads a pipe that only the daemon
	// holds open. However the daemon ends, the read returns and the group dies.
	guard = `trap '' HUP INT QUIT TERM; echo; read -r _; kill -KILL 0`
	// endGrace lies between TERM and KILL.
	endGrace = 2 * time.Second
	// A service that has run for steadyAfter has its back-off forgotten.
	steadyAfter = time.Minute
	maxBackoff  = 5 * time.Minute
)

// launcher runs the programs of one plugin.
type launcher struct {
	code, data string
	env        proc.Env
	output     io.Writer
}

// lossy drops what the disk has no room for. A failed write would close the pipe,
// and so kill the program with its next line.
type lossy struct{ log io.Writer }

func (l lossy) Write(p []byte) (int, error) {
	_, _ = l.log.Write(p)
	return len(p), nil
}

func newLauncher(h home.Home, name api.PluginName, dir string) launcher {
	l := launcher{code: dir, data: h.Path("plugin-data", string(name)), output: lossy{home.RotatingFile(h.Path("log", "plugins", string(name)+".log"))}}
	// A plugin gets none of the daemon's tokens, and finds the rouse that belongs to it.
	login := proc.Env(os.Environ()).Login()
	self, _ := os.Executable()
	own := map[string]string{
		"ROUSE_PLUGIN": string(name), "ROUSE_PLUGIN_DIR": dir,
		"PATH": strings.TrimSuffix(filepath.Dir(self)+":"+login.Get("PATH"), ":"),
	}
	if h.Custom {
		own["ROUSE_HOME"] = h.Dir
	}
	l.env = login.With(own)
	return l
}

// run returns once the program and the rest of its process group are gone. The
// end of ctx ends them.
func (l launcher) run(ctx context.Context, program string, input []byte, started func(pid int)) error {
	if err := os.MkdirAll(l.data, 0o700); err != nil {
		return err
	}
	group, release, err := startGuard()
	if err != nil {
		return fmt.Errorf("cannot start a shell: %w", err)
	}
	defer release()
	cmd := exec.CommandContext(ctx, filepath.Join(l.code, program))
	cmd.Dir, cmd.Env, cmd.Stdin = l.data, l.env, bytes.NewReader(input)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = l.output, l.output, endGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return err
	}
	if started != nil {
		started(cmd.Process.Pid)
	}
	if id, err := proc.Identify(cmd.Process.Pid); err == nil && id.Wait(ctx) == nil {
		// What it left behind would hold its output open.
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// startGuard returns a new process group, which lasts until release or the
// daemon's death. Until the guard is reaped, its number can mean no other group.
func startGuard() (group int, release func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", guard, "rouse-plugin-guard")
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil {
		return 0, nil, err
	}
	ready, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, nil, err
	}
	release = func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		release()
		return 0, nil, err
	}
	return cmd.Process.Pid, release, nil
}

// supervise keeps the plugin's service running until ctx ends.
func (p *plugin) supervise(ctx context.Context, backoff time.Duration) {
	for wait := time.Duration(0); retry.Sleep(ctx, wait); {
		began := time.Now()
		err := p.run(ctx, p.Service, nil, func(pid int) { p.servicePID.Store(int64(pid)) })
		if p.servicePID.Store(0); ctx.Err() != nil {
			return
		}
		if err == nil {
			err = errors.New("exit status 0")
		}
		wait = nextWait(wait, backoff, time.Since(began))
		p.failed("service", fmt.Errorf("%w; it starts again after %s", err, wait))
	}
}

// nextWait doubles the last wait, unless the run in between was a steady one.
func nextWait(last, first, ran time.Duration) time.Duration {
	if ran >= steadyAfter {
		return first
	}
	return min(max(2*last, first), maxBackoff)
}
