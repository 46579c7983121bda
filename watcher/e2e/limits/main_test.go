package limits

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

const (
	kiB = 1 << 10
	miB = 1 << 20
)

// allowance is what each process may use. Memory counts all that is writable,
// whether or not it has been touched.
type allowance struct{ bytes, cpuSeconds uint64 }

var usual = allowance{768 * miB, 20}

// script runs a program within the allowance.
func (a allowance) script(program string) string {
	return fmt.Sprintf("#!/bin/sh\nulimit -d %d && ulimit -t %d && exec %s \"$@\"\n", a.bytes/kiB, a.cpuSeconds, program)
}

func TestMain(m *testing.M) { os.Exit(rig.Isolate(m.Run)) }

// world is a shell whose rouse is capped, with all that it starts.
type world struct {
	*rig.Rig
	t      *testing.T
	main   *rig.Agent
	daemon api.Client
}

func shell(t *testing.T, most allowance) world {
	t.Helper()
	t.Parallel()
	w := world{Rig: rig.New(t), t: t}
	w.CLI, w.daemon = w.Path("capped"), api.NewClient(w.Home.DaemonSocket())
	// A copy is written by a process of its own. A file that this one had open for
	// writing could be "busy" in a parallel test's fork.
	w.Write(w.Path("script"), most.script(rig.Program("rouse")))
	w.Output(w.Start(w.Command("install", w.Path("script"), w.CLI))())
	w.main = w.NewStandIn("main", standin.Faults{})
	return w
}

// running is a world with the agent main up.
func running(t *testing.T) world {
	t.Helper()
	return shell(t, usual).up()
}

// up fails the test if the daemon or the watcher dies before its end, since
// `rouse serve` would hide that.
func (w world) up() world {
	w.t.Helper()
	w.main.Up()
	for _, program := range []home.Program{home.Daemon, home.Watcher} {
		pid := w.PID(program)
		w.t.Cleanup(func() {
			if !rig.Alive(pid) {
				w.t.Errorf("%s did not last", program)
			}
		})
	}
	return w
}

func (w world) refused(result rig.Result, cause string) {
	w.t.Helper()
	if result.Code != 1 && result.Code != 2 || !strings.Contains(result.Stderr, cause) || len(result.Stderr) > 2*kiB {
		w.t.Errorf("want a short refusal that names %q, got exit code %d and %d bytes: %.600s", cause, result.Code, len(result.Stderr), result.Stderr)
	}
}

func (w world) tooLarge(err error, cause string) {
	w.t.Helper()
	if api.KindOf(err) != api.TooLarge || !strings.Contains(err.Error(), cause) {
		w.t.Errorf("want too-large, naming %q, got %v", cause, err)
	}
}

// reading runs the CLI on a stream.
func (w world) reading(stdin io.Reader, args ...string) rig.Result {
	w.t.Helper()
	command := w.Command(w.CLI, args...)
	command.Stdin = stdin
	return w.Start(command)()
}

// stillWorks is the last word of a test that has tried to overwhelm rouse.
func (w world) stillWorks() {
	w.t.Helper()
	equal(w.t, "the answer afterwards", w.main.Ask("[[say still here]]"), "still here")
}

// repeat shares that many calls among enough clients to fill the daemon's commits.
func (w world) repeat(count int, call func(n int) error) {
	w.t.Helper()
	var calls errgroup.Group
	calls.SetLimit(32)
	for n := range count {
		calls.Go(func() error { return call(n) })
	}
	w.Must(calls.Wait())
}

// endless is a stream of one byte that never ends.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

// padded fills a file that has # comments to an exact size.
func padded(text string, size int) string {
	const line = 64
	room := size - len(text)
	return text + strings.Repeat("#"+strings.Repeat("x", line-2)+"\n", room/line) + strings.Repeat("\n", room%line)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.300s\nwant %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestBothProgramsRunUnderTheCap(t *testing.T) {
	w := running(t)
	for _, program := range []home.Program{home.Daemon, home.Watcher} {
		process, err := procfs.NewProc(w.PID(program))
		w.Must(err)
		limits, err := process.Limits()
		w.Must(err)
		equal(t, "the cap on "+string(program), allowance{limits.DataSize, limits.CPUTime}, usual)
	}
	hog := w.Try("task", "run", "--wait", "--", "dd", "if=/dev/zero", "of=/dev/null", "count=1", fmt.Sprint("bs=", usual.bytes))
	equal(t, "whether a task got that much memory", hog.Code == 0, false)
}
