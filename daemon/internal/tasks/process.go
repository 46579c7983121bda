package tasks

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/proc"
	"rouse/daemon/service"
)

const (
	// The command starts only once a line comes, which is after its process is
	// on disk. If the daemon dies first the pipe closes, and nothing has run.
	gate = `read -r rouse_gate && exec "$@" </dev/null`
	// scriptGate is the same for a script, and spares it a second shell.
	scriptGate = `read -r rouse_gate || exit; exec </dev/null; `
	// endGrace lies between TERM and KILL.
	endGrace = 2 * time.Second
	// drainLimit bounds the wait for a pipe that an escaped process holds open.
	drainLimit = 500 * time.Millisecond
)

// process is a task's command, in a session and process group of its own.
type process struct {
	id     proc.ID
	child  proc.Child
	tag    string
	cmd    *exec.Cmd
	gate   io.WriteCloser
	output tail
	stdout tail
}

func tag(id api.TaskID) string { return "ROUSE_TASK=" + string(id) }

// Script is the command that runs a shell script up to its first failure.
func Script(text string) []string { return []string{"/bin/sh", "-ec", text} }

// gated returns the arguments of the shell that waits at the gate.
func gated(command []string) []string {
	if script := command[len(command)-1]; slices.Equal(command, Script(script)) {
		return []string{"-ec", scriptGate + script}
	}
	return slices.Concat([]string{"-c", gate, "rouse"}, command)
}

// spawn starts the process, and leaves it waiting at the gate.
func spawn(id api.TaskID, run api.RunTask, stdoutToo bool) (*process, error) {
	if info, err := os.Stat(run.Dir); err != nil || !info.IsDir() {
		return nil, api.Errorf(api.Invalid, "cannot run a task in %s: the daemon finds no such directory", run.Dir)
	}
	p := &process{tag: tag(id), cmd: exec.Command("/bin/sh", gated(run.Command)...)}
	p.cmd.Dir, p.cmd.Env = run.Dir, append(service.Scrub(run.Env), p.tag)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = pooled{&p.output}, pooled{&p.output}, drainLimit
	if stdoutToo {
		p.cmd.Stdout = pooled{io.MultiWriter(&p.output, &p.stdout)}
	}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var err error
	if p.gate, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); errors.Is(err, syscall.E2BIG) {
		return nil, api.Errorf(api.TooLarge, "the command and its environment are more than the system can pass to a program")
	} else if err != nil {
		return nil, err
	}
	if p.id, err = proc.Identify(p.cmd.Process.Pid); err == nil {
		p.child, err = proc.WatchChild(p.id.PID)
	}
	if err != nil {
		p.abandon()
		return nil, err
	}
	return p, nil
}

// abandon ends a process whose gate was never opened.
func (p *process) abandon() {
	_ = p.gate.Close()
	_ = p.cmd.Wait()
	p.child.Close()
}

// run opens the gate and returns the exit status. If ctx ends first, so does
// the command, and cut is set.
func (p *process) run(ctx context.Context) (status int, cut bool) {
	// A failed write means that the process is dead, which the wait reports.
	_, _ = io.WriteString(p.gate, "\n")
	if cut = p.child.Wait(ctx) != nil; cut {
		bounded, cancel := context.WithTimeout(context.Background(), 2*endGrace)
		// What this could not end, the KILL below is the last word to.
		_ = p.id.EndSession(bounded, p.tag, endGrace)
		cancel()
	}
	// Until the leader is reaped, its number can mean no other group.
	_ = syscall.Kill(-p.id.PID, syscall.SIGKILL)
	_ = p.cmd.Wait()
	p.child.Close()
	if ended, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && ended.Signaled() {
		return 128 + int(ended.Signal()), cut
	}
	return p.cmd.ProcessState.ExitCode(), cut
}

// pooled lends the copy from a pipe its buffer. Two new ones for each task were
// most of the garbage of a workflow.
type pooled struct{ io.Writer }

type copyBuffer [32 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

func (p pooled) ReadFrom(pipe io.Reader) (int64, error) {
	buffer, _ := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(p.Writer, pipe, buffer[:])
}

// tail keeps the last api.MaxTaskOutput bytes that were written to it.
type tail struct {
	mu    sync.Mutex
	kept  []byte
	total int64
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.kept) >= 2*api.MaxTaskOutput {
		t.kept = slices.Delete(t.kept, 0, len(t.kept)-api.MaxTaskOutput)
	}
	t.kept = append(t.kept, p...)
	t.total += int64(len(p))
	return len(p), nil
}

func (t *tail) size() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

func (t *tail) snapshot() (output []byte, dropped int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	output = slices.Clone(t.kept[max(0, len(t.kept)-api.MaxTaskOutput):])
	return output, t.total - int64(len(output))
}
