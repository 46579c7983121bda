package supervise

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.uber.org/zap"

	"rouse/daemon/api"
	"rouse/watcher/internal/record"
)

// emit is one output of the emit command. Only the newest is kept.
type emit struct {
	to   api.AgentName
	text string
	sum  string
	at   time.Time
}

// emitDue returns the emit that waits for this agent, or nil.
func (a *agent) emitDue() *emit {
	e, last := a.w.emit.Load(), a.rec.Emitted
	if e == nil || e.to != a.name() || a.unrecorded() || e.sum == last.Sum && e.at.Sub(last.At).Abs() < a.mind.Config.FullStateHeartbeat {
		return nil
	}
	return e
}

func (a *agent) takeEmit() (string, bool) {
	e := a.emitDue()
	if e == nil {
		return "", false
	}
	a.rec.Emitted = record.Emitted{Sum: e.sum, At: e.at}
	return e.text, true
}

// runEmits runs the emit command at each interval, for the orchestrator or the
// only agent.
func (w *Watcher) runEmits(ctx context.Context) error {
	monitor := w.config.Monitor
	if monitor.EmitCommand == "" {
		return nil
	}
	failing := false
	for ticks := time.Tick(monitor.Interval); ; {
		if a := w.emitTarget(); a != nil {
			text, err := runEmit(ctx, monitor.EmitCommand, a.published.Load().Spec.Dir, monitor.Interval)
			if err != nil && !failing && ctx.Err() == nil {
				a.log.Error("the emit command failed, so nothing is pasted", zap.Error(err))
			}
			var newest *emit
			if failing = err != nil; !failing && strings.TrimSpace(text) != "" {
				newest = &emit{to: a.name(), text: text, sum: fmt.Sprintf("%x", sha256.Sum256([]byte(text))), at: time.Now().Round(0)}
			}
			w.emit.Store(newest)
			a.wake()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

func (w *Watcher) emitTarget() *agent {
	agents := slices.DeleteFunc(w.all(), func(a *agent) bool { return a.name().Task() != "" })
	a := w.find(api.DefaultAgent)
	if len(agents) == 1 {
		a = agents[0]
	}
	if a == nil || a.published.Load().State == StateStopped || a.published.Load().Brake.On() {
		return nil
	}
	return a
}

// limitedOutput fails the command that writes more than a message may hold.
type limitedOutput struct {
	text bytes.Buffer
	err  error
}

func (o *limitedOutput) Write(p []byte) (int, error) {
	if o.text.Len()+len(p) > api.MaxMessageBytes {
		o.err = errors.New("its output is over the limit of 1 MiB")
		return 0, o.err
	}
	return o.text.Write(p)
}

func runEmit(ctx context.Context, command, dir string, interval time.Duration) (string, error) {
	const leastTime = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, max(interval, leastTime))
	defer cancel()
	var stdout, stderr limitedOutput
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, Unsupervised(os.Environ()), &stdout, &stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%w: %.500s", errors.Join(ctx.Err(), stdout.err, err), stderr.text.String())
	}
	return strings.ToValidUTF8(stdout.text.String(), "\ufffd"), nil
}
