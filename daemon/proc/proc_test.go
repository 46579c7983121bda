package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a script in a session of its own, and returns its process and those
// whose pids it prints on its first line. None is reaped before the test ends.
func start(t *testing.T, script string) (leader ID, others []ID) {
	t.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Env, cmd.SysProcAttr = []string{"PATH=" + os.Getenv("PATH"), tag(t)}, &syscall.SysProcAttr{Setsid: true}
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	leader, err = Identify(cmd.Process.Pid)
	must(t, err)
	t.Cleanup(func() {
		for _, id := range append(others, leader) {
			must(t, id.Signal(unix.SIGKILL))
		}
		_, _ = cmd.Process.Wait()
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	for word := range strings.FieldsSeq(line) {
		var pid int
		_, _ = fmt.Sscan(word, &pid)
		id, err := Identify(pid)
		must(t, err)
		others = append(others, id)
	}
	return leader, others
}

func tag(t *testing.T) string { return fmt.Sprint("TAG=", t.Name(), os.Getpid()) }

func TestAnExitIsSeenBeforeItIsReaped(t *testing.T) {
	id, _ := start(t, "echo; exec sleep 600")
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := id.Wait(brief); !errors.Is(err, context.DeadlineExceeded) || id.Gone() || !Exists(id.PID) {
		t.Fatalf("a live process was taken for gone: %v", err)
	}
	must(t, id.Signal(unix.SIGUSR1))
	must(t, id.Wait(t.Context()))
	if status, known := id.ZombieStatus(); !id.Gone() || Exists(id.PID) || !known || status.Signal() != unix.SIGUSR1 {
		t.Errorf("gone: %t, with status %v, %t", id.Gone(), status, known)
	}
}

func TestAReusedPidIsAnotherProcess(t *testing.T) {
	id, _ := start(t, "echo; exec sleep 600")
	for _, earlier := range []ID{{id.PID, id.Start - 1, id.Boot}, {id.PID, id.Start, "another boot"}, {}} {
		must(t, earlier.End(t.Context(), 0))
		must(t, earlier.EndSession(t.Context(), "TAG=another", 0))
		if _, err := earlier.Activity(); !earlier.Gone() || !errors.Is(err, ErrGone) || id.Gone() {
			t.Fatalf("%+v was taken for %+v", earlier, id)
		}
	}
}

func TestEndAsksFirstAndThenKills(t *testing.T) {
	stopped, _ := start(t, "echo; exec sleep 600")
	must(t, stopped.Signal(unix.SIGSTOP))
	must(t, unix.Waitid(unix.P_PID, stopped.PID, new(unix.Siginfo), unix.WSTOPPED, nil))
	if activity, err := stopped.Activity(); err != nil || !activity.Stopped {
		t.Errorf("got %+v, %v", activity, err)
	}
	deaf, _ := start(t, "trap '' TERM HUP; echo; exec sleep 600")
	must(t, stopped.End(t.Context(), time.Minute))
	must(t, deaf.End(t.Context(), 20*time.Millisecond))
	for id, want := range map[ID]syscall.Signal{stopped: unix.SIGTERM, deaf: unix.SIGKILL} {
		if status, _ := id.ZombieStatus(); status.Signal() != want {
			t.Errorf("it ended by %v, not %v", status.Signal(), want)
		}
	}
}

func TestTagsFindDescendantsAndASessionEndsWithoutThoseThatLeftIt(t *testing.T) {
	before := Uptime()
	// Each child prints its pid only once it has its own session or environment.
	leader, children := start(t, `child='echo $$; exec >&-; sleep 600 & trap "kill $!; exit" TERM; wait'
		echo $(sh -c "$child" &) $(setsid sh -c 'echo $$; exec sleep 600 >&-' &) $(env -u TAG sh -c "$child" &); exec sleep 600`)
	member, apart, untagged := children[0], children[1], children[2]
	found, err := Tagged(tag(t), leader)
	must(t, err)
	has := func(id ID) bool {
		return slices.ContainsFunc(found, func(p Process) bool { return p.ID == id && p.Started >= before })
	}
	if !has(member) || has(untagged) {
		t.Errorf("of %+v it found %+v", children, found)
	}
	if value, err := Getenv(member.PID, "TAG"); err != nil || "TAG="+value != tag(t) {
		t.Errorf("got %q, %v", value, err)
	}
	must(t, leader.EndSession(t.Context(), tag(t), time.Minute))
	if !leader.Gone() || !member.Gone() || !untagged.Gone() || apart.Gone() {
		t.Errorf("gone: %t %t %t, and the one apart: %t", leader.Gone(), member.Gone(), untagged.Gone(), apart.Gone())
	}
}

func TestUnreadInputIsCountedAtOnce(t *testing.T) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer func() { _ = master.Close() }()
	must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	must(t, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer func() { _ = tty.Close() }()
	for range 100 {
		_, err := master.WriteString("ab\n")
		must(t, err)
		waiting, _ := InputOf(tty.Name())
		_, err = tty.Read(make([]byte, 3))
		must(t, err)
		if left, err := InputOf(tty.Name()); waiting.Unread != 3 || left.Unread != 0 || err != nil {
			t.Fatalf("%+v bytes were unread, and then %+v, %v", waiting, left, err)
		}
	}
}

func TestASocketWorksAtAnyDepthAndReplacesAStaleOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("d", 200), "s.sock")
	must(t, os.Mkdir(filepath.Dir(path), 0o700))
	for range 2 {
		listener, err := Listen(path)
		must(t, err)
		conn, err := Dial(t.Context(), path)
		must(t, err)
		must(t, errors.Join(conn.Close(), listener.Close()))
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatalf("got %v, %v", info, err)
		}
	}
}

func TestADirectoryThatOthersPreparedIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, errors.Join(PrivateDir("own"), PrivateDir("own"), os.Symlink("own", "link"), os.Mkdir("open", 0o700), os.Chmod("open", 0o755), os.WriteFile("file", nil, 0o600)))
	for _, path := range []string{"link", "open", "file"} {
		if PrivateDir(path) == nil {
			t.Errorf("%s was accepted", path)
		}
	}
}

func TestAStartingProcessIsNotTakenToLackAVariable(t *testing.T) {
	_, others := start(t, "(read -r _ </dev/ptmx) & echo $!; wait")
	if _, err := Getenv(others[0].PID, "TAG"); !errors.Is(err, ErrStarting) {
		t.Errorf("forked, with no program yet: got %v", err)
	}
	for range 50 {
		id, _ := start(t, "echo; exec sleep 600")
		for asleep := false; !asleep; {
			stat, err := id.stat()
			must(t, err)
			asleep = stat.Comm == "sleep" && stat.State == "S"
			if value, err := Getenv(id.PID, "TAG"); value == "" && err == nil {
				t.Fatal("the variable went missing in an exec")
			}
		}
		if value, err := Getenv(id.PID, "UNSET"); value != "" || err != nil {
			t.Fatalf("a variable that is not set: got %q, %v", value, err)
		}
	}
}

func TestASharedCensusIsNeverOlderThanTheQuestion(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	for range 2 {
		others.Go(func() {
			for ctx.Err() == nil {
				_, _ = census()
			}
		})
	}
	for range 20 {
		id, _ := start(t, "echo; exec sleep 600")
		if family, err := Family(id.PID); err != nil || len(family) != 1 {
			t.Fatalf("a process that had just started: got %v, %v", family, err)
		}
	}
}
