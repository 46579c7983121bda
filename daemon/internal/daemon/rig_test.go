package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/daemon/internal/testkit"
)

const setupVariable = "ROUSE_TEST_DAEMON"

// clockLink, if the home has it, points at the time that the schedules see.
const clockLink = "clock"

// setup is how a test wants its daemon. The faults exist only in this binary.
type setup struct {
	Quiet, CheckpointLimit, SettleLimit, Tick, StaleFor time.Duration
	PluginPatience, PluginBackoff, PlatformPatience     time.Duration
	FleetRecheck                                        time.Duration
	BusyTimeout                                         time.Duration
	// DieAt kills the daemon at one side of a commit: 1 is just before the
	// first, 2 just after it, 3 before the second.
	DieAt int
	// Commits hang while the file HangOn exists, and make HangOn+".met" as they do.
	HangOn string
}

// TestMain lets the test binary stand in for roused.
func TestMain(m *testing.M) {
	var s setup
	if json.Unmarshal([]byte(os.Getenv(setupVariable)), &s) != nil {
		os.Exit(m.Run())
	}
	options := Options{Quiet: s.Quiet, CheckpointLimit: s.CheckpointLimit, SettleLimit: s.SettleLimit, Tick: s.Tick, StaleFor: s.StaleFor}
	options.PlatformPatience, options.PlatformRetry = s.PlatformPatience, 5*time.Millisecond
	options.Recheck, options.Now = 5*time.Millisecond, func() time.Time {
		if now, err := os.Readlink(filepath.Join(os.Getenv("ROUSE_HOME"), clockLink)); err == nil {
			set, _ := time.Parse(time.RFC3339, now)
			return set
		}
		return time.Now()
	}
	options.PluginPatience, options.PluginBackoff = s.PluginPatience, s.PluginBackoff
	options.FleetRecheck = s.FleetRecheck
	options.Database.BusyTimeout = s.BusyTimeout
	side := 0
	pass := func() {
		if side++; side == s.DieAt {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	options.Database.AroundCommit = func(commit func() error) error {
		if exists(s.HangOn) {
			_ = os.WriteFile(s.HangOn+".met", nil, 0o600)
			<-time.After(time.Hour)
		}
		pass()
		defer pass()
		return commit()
	}
	os.Exit(Main(home.At(os.Getenv("ROUSE_HOME")), options))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// world is a home, and the daemon process that runs in it.
type world struct {
	api.Client
	t       *testing.T
	ctx     context.Context
	home    home.Home
	program string
	env     []string
	cmd     *exec.Cmd
	exited  chan struct{}
	keys    atomic.Int64
}

func newWorld(t *testing.T) *world {
	t.Helper()
	h := home.At(t.TempDir())
	ctx, cancel := context.WithTimeout(t.Context(), 3*testkit.Patience)
	t.Cleanup(cancel)
	t.Cleanup(func() { _ = os.RemoveAll(h.MemoryDir()) })
	return &world{Client: api.NewClient(h.DaemonSocket()), t: t, ctx: ctx, home: h, program: testkit.Call(os.Executable()).OK(t)}
}

// serving returns a world with a running daemon and the agent "a".
func serving(t *testing.T, s setup, env ...string) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t)
	w.env = env
	w.start(s)
	testkit.Check(t, w.Register(w.ctx, "a"))
	return w
}

// launch starts a daemon, and returns once it serves or has exited.
func (w *world) launch(s setup) (up bool) {
	w.t.Helper()
	cmd, exited := exec.Command(w.program), make(chan struct{})
	cmd.Env = append([]string{
		"ROUSE_HOME=" + w.home.Dir, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0 halt_on_error=1",
		setupVariable + "=" + string(testkit.Call(json.Marshal(s)).OK(w.t)),
	}, w.env...)
	cmd.Stderr = &strings.Builder{}
	// A test run that is killed runs no clean-up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	testkit.Check(w.t, cmd.Start())
	go func() { _ = cmd.Wait(); close(exited) }()
	w.cmd, w.exited = cmd, exited
	w.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if <-exited; w.t.Failed() {
			w.t.Logf("a daemon ended with %s after:\n%s", cmd.ProcessState, cmd.Stderr)
		}
	})
	testkit.Until(w.t, "the daemon to serve or exit", func() bool {
		health, err := w.Health(w.ctx)
		up = err == nil && health.PID == cmd.Process.Pid
		return up || w.gone()
	})
	return up
}

func (w *world) start(s setup) {
	w.t.Helper()
	if !w.launch(s) {
		w.t.Fatal("the daemon did not start")
	}
}

func (w *world) gone() bool {
	select {
	case <-w.exited:
		return true
	default:
		return false
	}
}

func (w *world) signal(signal syscall.Signal) { _ = w.cmd.Process.Signal(signal) }

// exit awaits the daemon's end, and returns its status: -1 if it was killed.
func (w *world) exit() int {
	w.t.Helper()
	testkit.Until(w.t, "the daemon to exit", w.gone)
	return w.cmd.ProcessState.ExitCode()
}

func (w *world) exitsWith(status int, words string) {
	w.t.Helper()
	testkit.Equal(w.t, "exit status", w.exit(), status)
	if said := fmt.Sprint(w.cmd.Stderr); !strings.Contains(said, words) {
		w.t.Fatalf("the daemon did not say %q", words)
	}
}

func (w *world) crash() {
	w.signal(syscall.SIGKILL)
	w.exit()
}

func (w *world) health() api.Health {
	w.t.Helper()
	return testkit.Call(w.Health(w.ctx)).OK(w.t)
}

// awaitCheckpoint returns once a pause admits no more work.
func (w *world) awaitCheckpoint() {
	w.t.Helper()
	testkit.Until(w.t, "the checkpoint", func() bool {
		_, err := w.RunTask(w.ctx, w.script("true"))
		return api.KindOf(err) == api.Unavailable
	})
}

func (w *world) send(text string) api.MessageID {
	w.t.Helper()
	return testkit.Call(w.Send(w.ctx, "a", api.Send{Text: text})).OK(w.t).ID
}

func (w *world) sync(facts ...api.Fact) api.Order {
	w.t.Helper()
	return testkit.Call(w.Sync(w.ctx, "a", facts)).OK(w.t)
}

// begin sends a message, and takes it as far as received.
func (w *world) begin(text string) api.Delivery {
	w.t.Helper()
	d := api.Delivery{Turn: api.TurnID(w.send(text)), Attempt: 1}
	testkit.Call(w.Claim(w.ctx, "a", d)).OK(w.t)
	w.sync(fact(api.TurnReceived, d))
	return d
}

func fact(kind api.FactKind, d api.Delivery) api.Fact {
	return api.Fact{Kind: kind, Turn: d.Turn, Attempt: d.Attempt}
}

func (w *world) script(text string) api.RunTask {
	return api.RunTask{
		Command: []string{"sh", "-c", text}, Dir: w.home.Dir, Env: []string{"PATH=" + os.Getenv("PATH")},
		Key: fmt.Sprint(w.keys.Add(1)),
	}
}

func (w *world) run(text string) api.TaskID {
	w.t.Helper()
	return testkit.Call(w.RunTask(w.ctx, w.script(text))).OK(w.t).ID
}

func (w *world) result(id api.TaskID) api.Task {
	w.t.Helper()
	return testkit.Call(w.WaitTask(w.ctx, id)).OK(w.t)
}

func (w *world) read(name string) string {
	text, _ := os.ReadFile(w.home.Path(name))
	return string(text)
}

func (w *world) write(name, text string) {
	w.t.Helper()
	testkit.Check(w.t, os.WriteFile(w.home.Path(name), []byte(text), 0o700))
}

func (w *world) logged(words string) int {
	return strings.Count(w.read("log/roused.log"), words)
}

// awaitEmpty is for a folder that is cleared just after a commit, which a reader may see first.
func (w *world) awaitEmpty(dir string) {
	w.t.Helper()
	testkit.Until(w.t, dir+" to be empty", func() bool { return len(testkit.Call(os.ReadDir(dir)).OK(w.t)) == 0 })
}
