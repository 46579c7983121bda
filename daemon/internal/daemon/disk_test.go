package daemon

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
	"rouse/daemon/service"
)

func TestSecondDaemonIsRefusedAndTheFirstGoesOn(t *testing.T) {
	w := serving(t, setup{})
	testkit.Equal(t, "second is up", w.launch(setup{}), false)
	w.exitsWith(1, "already running")
	w.send("still served")
	for _, name := range []string{"rouse.db", "rouse.db-wal", "rouse.db-shm", "roused.sock"} {
		testkit.Equal(t, name, testkit.Call(os.Stat(w.home.Path(name))).OK(t).Mode().Perm(), 0o600)
	}
}

func TestUnusableDatabaseIsReportedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(*world)
		words string
	}{
		"not a database": {func(w *world) { w.write("rouse.db", strings.Repeat("junk", 4096)) }, "is damaged"},
		"cut short":      {func(w *world) { w.write("rouse.db", w.read("rouse.db")[:6000]) }, "is damaged"},
		"only its log":   {func(w *world) { w.write("rouse.db", ""); w.write("rouse.db-wal", "frames") }, "is damaged"},
		"newer schema": {func(w *world) {
			file := testkit.Call(sql.Open("sqlite3", w.home.Database())).OK(w.t)
			defer file.Close()
			testkit.Call(file.Exec("PRAGMA user_version = 999")).OK(w.t)
		}, "newer rouse"},
	} {
		t.Run(name, func(t *testing.T) {
			w := serving(t, setup{})
			w.signal(syscall.SIGTERM)
			w.exit()
			testkit.Equal(t, "the log outlasts a pause", exists(w.home.Path("rouse.db-wal")), false)
			c.spoil(w)
			before := w.read("rouse.db") + w.read("rouse.db-wal")
			w.launch(setup{})
			w.exitsWith(service.ExitIncurable, c.words)
			testkit.Equal(t, "file unchanged", w.read("rouse.db")+w.read("rouse.db-wal") == before, true)
		})
	}
}

// inOwnMounts runs the calling test again in a mount namespace, and reports
// whether this is that run.
func inOwnMounts(t *testing.T) bool {
	const variable = "ROUSE_TEST_OWN_MOUNTS"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.Command(testkit.Call(os.Executable()).OK(t), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if output, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS")) {
		t.Fatalf("in a mount namespace: %v\n%s", err, output)
	}
	return false
}

// onSmallDisk returns a serving world whose home has room for 8 MiB.
func onSmallDisk(t *testing.T) *world {
	w := newWorld(t)
	testkit.Check(t, syscall.Mount("tmpfs", w.home.Dir, "tmpfs", 0, "size=8m,mode=0700"))
	t.Cleanup(func() { _ = syscall.Unmount(w.home.Dir, syscall.MNT_DETACH) })
	w.start(setup{})
	testkit.Check(t, w.Register(w.ctx, "a"))
	return w
}

func TestFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	if !inOwnMounts(t) {
		return
	}
	w := onSmallDisk(t)
	d := w.begin("before")
	task := w.run("mkfifo go; echo $$ >pid; read x <go; echo done")
	w.child("pid")
	if os.WriteFile(w.home.Path("filler"), make([]byte, 8<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}

	for _, size := range []int{1, api.MaxMessageBytes} {
		testkit.Call(w.Send(w.ctx, "a", api.Send{Text: strings.Repeat("x", size), Key: "k"})).Fails(t, api.DiskFull, w.home.Dir)
	}
	testkit.Call(w.Sync(w.ctx, "a", []api.Fact{fact(api.TurnAnswered, d)})).Fails(t, api.DiskFull, "is full")
	testkit.Call(w.Backup(w.ctx, w.home.Path("copy.db"))).Fails(t, api.DiskFull, "no room")
	testkit.Equal(t, "order", *w.sync().Delivery, d)
	shell := w.child("pid")
	w.write("go", "\n")
	testkit.Until(t, "the task's exit", shell.Gone)

	testkit.Check(t, os.Remove(w.home.Path("filler")))
	testkit.Equal(t, "task output", string(w.result(task).Output), "done\n")
	receipt := testkit.Call(w.Send(w.ctx, "a", api.Send{Text: "x", Key: "k"})).OK(t)
	w.crash()
	w.start(setup{})
	testkit.Equal(t, "next", w.sync(fact(api.TurnAnswered, d)).Delivery.Turn, api.TurnID(receipt.ID))
}

func TestDiskThatFillsUnderManySendsKeepsExactlyThoseThatWereAcknowledged(t *testing.T) {
	t.Parallel()
	if !inOwnMounts(t) {
		return
	}
	w := onSmallDisk(t)
	var mu sync.Mutex
	acknowledged := map[api.MessageID]bool{}
	// Together they overflow the page cache, so the disk fills in the middle of a
	// transaction, and of a checkpoint, as well as in a commit.
	for round := range 3 {
		var sending sync.WaitGroup
		for client := range 16 {
			sending.Go(func() {
				for {
					receipt, err := w.Send(w.ctx, "a", api.Send{Text: strings.Repeat("x", api.MaxMessageBytes>>(client%4)), Now: client%2 == 0})
					if err != nil {
						if api.KindOf(err) != api.DiskFull {
							t.Errorf("a send gave %v", err)
						}
						return
					}
					mu.Lock()
					acknowledged[receipt.ID] = true
					mu.Unlock()
				}
			})
		}
		sending.Wait()
		testkit.Check(t, syscall.Mount("", w.home.Dir, "", syscall.MS_REMOUNT, fmt.Sprintf("size=%dm", 16+8*round)))
		acknowledged[w.send("there is room again")] = true
	}
	w.crash()
	w.start(setup{})
	queue, stored := testkit.Call(w.Queue(w.ctx, "a", api.MaxQueued)).OK(t), map[api.MessageID]bool{}
	for _, entry := range queue.Messages {
		stored[entry.ID] = true
	}
	testkit.Equal(t, "stored", stored, acknowledged)
	testkit.Equal(t, "count", queue.Total, len(stored))
	testkit.Equal(t, "damage", testkit.Call(w.Check(w.ctx)).OK(t).Damage, "")
}

func TestLockedDatabaseIsNamedAndAllGoesOnAfterIt(t *testing.T) {
	s := setup{BusyTimeout: 20 * time.Millisecond, Tick: time.Millisecond}
	w := serving(t, s)
	// The boot after this has an orphan to end, which outlasts TERM.
	orphan := w.run("trap '' TERM; " + endless("orphan"))
	w.child("orphan")
	w.crash()
	unlock := testkit.Lock(t, w.home.Database())
	testkit.Equal(t, "up while locked", w.launch(s), false)
	w.exitsWith(1, "another program holds a lock")
	unlock()

	w.start(s)
	task := w.run("mkfifo go; echo $$ >pid; read x <go; echo done")
	w.child("pid")
	expiring := testkit.Call(w.Send(w.ctx, "a", api.Send{Text: "soon over", ExpiresAt: time.Now().Add(time.Second)})).OK(t).ID
	unlock = testkit.Lock(t, w.home.Database())
	testkit.Call(w.Send(w.ctx, "a", api.Send{Text: "x", Key: "k"})).Fails(t, api.Unavailable, "another program holds a lock")
	w.write("go", "\n")
	ended := func() bool { return w.logged("task "+string(orphan)+" ended") == 1 }
	testkit.Until(t, "each write to fail, unless it came before the lock", func() bool {
		return w.logged("cannot store the result") == 1 && (ended() || w.logged("cannot store the end") == 1) &&
			(w.logged("or an expiry yet") > 0 || w.logged("expired before it began") > 0)
	})
	unlock()

	testkit.Equal(t, "task output", string(w.result(task).Output), "done\n")
	testkit.Equal(t, "expired", testkit.Call(w.Message(w.ctx, expiring, api.Answered)).OK(t).State, api.Cancelled)
	testkit.Until(t, "the end of the orphan to be stored", ended)
	testkit.Equal(t, "stored before", testkit.Call(w.Send(w.ctx, "a", api.Send{Text: "x", Key: "k"})).OK(t).Duplicate, false)
}

func TestBackupOfARunningDaemonCanBeBootedFrom(t *testing.T) {
	w := serving(t, setup{})
	d := w.begin("kept")
	restored := newWorld(t)
	backup := testkit.Call(w.Backup(w.ctx, restored.home.Database())).OK(t)
	info := testkit.Call(os.Stat(backup.Path)).OK(t)
	testkit.Equal(t, "size and mode", fmt.Sprint(info.Size(), info.Mode()), fmt.Sprint(backup.Bytes, " -rw-------"))
	testkit.Call(w.Backup(w.ctx, w.home.Database())).Fails(t, api.Conflict, "already exists")
	testkit.Call(w.Backup(w.ctx, "copy.db")).Fails(t, api.Invalid, "absolute")
	testkit.Call(w.Backup(w.ctx, filepath.Join(t.TempDir(), "no", "copy.db"))).Fails(t, api.Invalid, "no such file")
	restored.start(setup{})
	testkit.Equal(t, "order", *restored.sync().Delivery, d)
}

func TestPruneForgetsOnlyWhatHadEndedAndGivesSpaceBack(t *testing.T) {
	w := serving(t, setup{})
	var old api.Delivery
	for range 10 {
		old = w.begin(strings.Repeat("x", api.MaxMessageBytes))
		w.sync(fact(api.TurnAnswered, old))
	}
	w.result(w.run("true"))
	running := w.run(endless("pid"))
	w.child("pid")
	recent, open := w.begin("ends late"), w.send("still owed")
	before := time.Now()
	w.sync(fact(api.TurnAnswered, recent))
	size := len(w.read("rouse.db"))

	testkit.Equal(t, "pruned", testkit.Call(w.Prune(w.ctx, before)).OK(t), api.Pruned{Messages: 10, Turns: 10, Tasks: 1})
	testkit.Call(w.Message(w.ctx, api.MessageID(old.Turn), "")).Fails(t, api.NotFound, string(old.Turn))
	testkit.Call(w.Message(w.ctx, api.MessageID(recent.Turn), "")).OK(t)
	testkit.Equal(t, "next", w.sync().Delivery.Turn, api.TurnID(open))
	testkit.Call(w.CancelTask(w.ctx, running)).OK(t)
	if after := len(w.read("rouse.db")); after > size/10 {
		t.Fatalf("the file went from %d to %d bytes", size, after)
	}
}
