package daemon

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
	"rouse/daemon/proc"
)

// endless is a script whose child never ends, and writes that child's pid.
func endless(pidFile string) string { return "sleep 600 & echo $! >" + pidFile + "; wait" }

func (w *world) child(pidFile string) proc.ID {
	w.t.Helper()
	testkit.Until(w.t, pidFile, func() bool { return strings.HasSuffix(w.read(pidFile), "\n") })
	pid := testkit.Call(strconv.Atoi(strings.TrimSpace(w.read(pidFile)))).OK(w.t)
	id := testkit.Call(proc.Identify(pid)).OK(w.t)
	w.t.Cleanup(func() { _ = id.Signal(syscall.SIGKILL) })
	return id
}

func TestTaskRunsInTheCallersDirectoryAndEnvironmentWhichIsNeverStored(t *testing.T) {
	w := serving(t, setup{})
	run := w.script(`echo "$PWD ${#SECRET} [$NOTIFY_SOCKET$WATCHDOG_USEC$ROUSE_HOME] $1"; cat; printf '\377' >&2; exit 3`)
	run.Command = append(run.Command, "sh", "$(a b); 'c'")
	run.Dir, run.Env = t.TempDir(), append(run.Env, "SECRET=hunter2hunter2", "NOTIFY_SOCKET=/x", "WATCHDOG_USEC=1")
	id := testkit.Call(w.RunTask(w.ctx, run)).OK(t).ID
	w.result(id)
	w.crash()
	w.start(setup{})

	task := w.result(id)
	testkit.Equal(t, "state", task.State, api.TaskFailed)
	testkit.Equal(t, "status", *task.ExitStatus, 3)
	testkit.Equal(t, "output", string(task.Output), run.Dir+" 14 [] $(a b); 'c'\n\xff")
	testkit.Check(t, filepath.WalkDir(w.home.Dir, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("hunter2")) {
			t.Errorf("%s holds the environment", path)
		}
		return err
	}))
}

func TestTaskKeepsOnlyTheEndOfALongOutput(t *testing.T) {
	w := serving(t, setup{})
	task := w.result(w.run("head -c 10000000 /dev/zero; printf end"))
	testkit.Equal(t, "kept", len(task.Output), api.MaxTaskOutput)
	testkit.Equal(t, "dropped", task.Dropped, int64(10_000_003-api.MaxTaskOutput))
	testkit.Equal(t, "ends", bytes.HasSuffix(task.Output, []byte("\x00end")), true)
}

func TestTaskKeyRunsTheCommandOnce(t *testing.T) {
	w := serving(t, setup{})
	run := w.script("echo ran >>runs")
	first := testkit.Call(w.RunTask(w.ctx, run)).OK(t).ID
	testkit.Equal(t, "id", testkit.Call(w.RunTask(w.ctx, run)).OK(t).ID, first)
	testkit.Equal(t, "state", w.result(first).State, api.TaskSucceeded)
	run.Command = []string{"true"}
	testkit.Call(w.RunTask(w.ctx, run)).Fails(t, api.Conflict, string(first))
	testkit.Equal(t, "runs", w.read("runs"), "ran\n")
}

func TestBadTasksNameTheCause(t *testing.T) {
	w := serving(t, setup{})
	try := func(run api.RunTask) testkit.Result[api.Task] { return testkit.Call(w.RunTask(w.ctx, run)) }
	try(api.RunTask{Dir: "/"}).Fails(t, api.Invalid, "empty")
	try(api.RunTask{Command: []string{"true"}, Dir: "here"}).Fails(t, api.Invalid, "absolute")
	try(api.RunTask{Command: []string{"true"}, Dir: w.home.Path("absent")}).Fails(t, api.Invalid, "no such directory")
	try(api.RunTask{Command: []string{"true"}, Dir: "/", Env: []string{"OLD=\xe9"}}).Fails(t, api.Invalid, "OLD")
	try(api.RunTask{Command: []string{"true", strings.Repeat("x", 4<<20)}, Dir: "/"}).Fails(t, api.TooLarge, "command")
	testkit.Call(w.Task(w.ctx, "nope")).Fails(t, api.NotFound, "nope")
	missing := w.result(try(api.RunTask{Command: []string{"no-such-program"}, Dir: "/"}).OK(t).ID)
	if *missing.ExitStatus != 127 || !bytes.Contains(missing.Output, []byte("no-such-program")) {
		t.Fatalf("got status %d and %q", *missing.ExitStatus, missing.Output)
	}
}

func TestCancelEndsAWholeTaskThatIgnoresTerm(t *testing.T) {
	w := serving(t, setup{})
	id := w.run("trap '' TERM; " + endless("pid"))
	child := w.child("pid")
	for range 2 {
		testkit.Equal(t, "state", testkit.Call(w.CancelTask(w.ctx, id)).OK(t).State, api.TaskCancelled)
	}
	testkit.Equal(t, "child gone", child.Gone(), true)
	done := w.result(w.run("true"))
	testkit.Call(w.CancelTask(w.ctx, done.ID)).Fails(t, api.Conflict, "succeeded")
}

func TestTaskLeavesNoProcessBehind(t *testing.T) {
	w := serving(t, setup{})
	id := w.run("mkfifo go; sleep 600 & echo $! >pid; read x <go")
	child := w.child("pid")
	w.write("go", "\n")
	testkit.Equal(t, "state", w.result(id).State, api.TaskSucceeded)
	testkit.Until(t, "the child's end", child.Gone)
}

func TestBootEndsTheOrphansOfACrash(t *testing.T) {
	w := serving(t, setup{})
	whole := w.run("echo so far; " + endless("whole"))
	headless := w.run("echo $$ >leader; " + endless("headless"))
	children := []proc.ID{w.child("whole"), w.child("headless")}
	testkit.Until(t, "saved output", func() bool { return len(testkit.Call(w.Task(w.ctx, whole)).OK(t).Output) > 0 })
	w.crash()
	leader := w.child("leader")
	testkit.Check(t, leader.End(w.ctx, 0))
	testkit.Equal(t, "orphans run", children[0].Gone() || children[1].Gone(), false)

	w.start(setup{})
	for i, id := range []api.TaskID{whole, headless} {
		task := testkit.Call(w.Task(w.ctx, id)).OK(t)
		if task.State != api.TaskInterrupted || !strings.Contains(task.Reason, "crashed") || task.ExitStatus != nil {
			t.Fatalf("got %+v", task)
		}
		testkit.Until(t, "the orphan's end", children[i].Gone)
	}
	testkit.Equal(t, "output", string(w.result(whole).Output), "so far\n")
}
