package daemon

import (
	"fmt"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
	"rouse/daemon/proc"
	"rouse/daemon/service"
)

const supervised = service.SupervisedVariable + "=1"

func TestRunningTurnIsAdoptedAfterAPauseOrACrash(t *testing.T) {
	w := serving(t, setup{})
	d := w.begin("first")
	w.send("second")
	waited := make(chan testkit.Result[api.Message])
	go func() { waited <- testkit.Call(w.Message(w.ctx, api.MessageID(d.Turn), api.Answered)) }()
	w.signal(syscall.SIGTERM)
	w.exitsWith(0, "has paused")
	(<-waited).Fails(t, api.Unavailable, "daemon")

	for _, last := range []*api.PauseSummary{{Parked: 1, Queued: 1}, nil} {
		w.start(setup{})
		testkit.Equal(t, "last pause", w.health().LastPause, last)
		testkit.Until(t, "the reconciles", func() bool { return w.health().PlatformsReady })
		testkit.Equal(t, "delivery", *w.sync().Delivery, d)
		testkit.Equal(t, "claim", testkit.Call(w.Claim(w.ctx, "a", d)).OK(t), api.Claim{Text: "first", Repeat: true})
		after := map[bool]string{true: "a pause", false: "a crash"}[last != nil]
		testkit.Until(t, "the marker of "+after, func() bool { return w.logged("adopted after "+after) == 1 })
		w.crash()
	}
}

func TestEndlessTasksShareOneWait(t *testing.T) {
	const limit = 8 * time.Second
	w := serving(t, setup{SettleLimit: limit})
	// A wait for each of these would outlast the test's patience.
	cut := make([]api.TaskID, testkit.Patience/limit+1)
	for i := range cut {
		cut[i] = w.run(endless(fmt.Sprint("pid", i)))
	}
	brief := w.run("mkfifo go; echo $$ >brief; read x <go")
	children := []proc.ID{w.child("pid0"), w.child("pid1"), w.child("brief")}
	start := time.Now()
	w.signal(syscall.SIGINT)

	testkit.Until(t, "tasks to be refused", func() bool {
		task, err := w.RunTask(w.ctx, w.script("true"))
		if err == nil {
			w.result(task.ID)
		}
		return api.KindOf(err) == api.Unavailable
	})
	late := w.send("stored during the pause")
	testkit.Call(w.Claim(w.ctx, "a", api.Delivery{Turn: api.TurnID(late), Attempt: 1})).Fails(t, api.Unavailable, "going down")
	w.write("go", "\n")
	testkit.Equal(t, "exit status", w.exit(), 0)
	if took := time.Since(start); took < limit {
		t.Errorf("the pause took %s, which is less than the wait of %s", took, limit)
	}
	for _, child := range children {
		testkit.Equal(t, "process gone", child.Gone(), true)
	}

	w.start(setup{})
	if last := w.health().LastPause; last.Interrupted != len(cut) || last.Finished < 1 {
		t.Errorf("got the summary %+v", last)
	}
	testkit.Equal(t, "states", []api.TaskState{w.result(cut[0]).State, w.result(cut[1]).State, w.result(brief).State},
		[]api.TaskState{api.TaskInterrupted, api.TaskInterrupted, api.TaskSucceeded})
	testkit.Equal(t, "next", w.sync().Delivery.Turn, api.TurnID(late))
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	w := serving(t, setup{SettleLimit: time.Hour})
	id := w.run(endless("pid"))
	child := w.child("pid")
	w.signal(syscall.SIGTERM)
	w.awaitCheckpoint()
	w.signal(syscall.SIGTERM)
	w.exitsWith(1, "second signal")
	w.start(setup{})
	task := w.result(id)
	testkit.Equal(t, "end", string(task.State)+": "+task.Reason, "interrupted: the daemon went down before it had finished")
	testkit.Until(t, "the orphan's end", child.Gone)
}

func TestCheckpointThatDoesNotCommitEndsWithAnError(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start(setup{CheckpointLimit: 100 * time.Millisecond, HangOn: w.home.Path("hang")})
	w.write("hang", "")
	w.signal(syscall.SIGTERM)
	w.exitsWith(1, "checkpoint did not commit within 100ms")
}

func TestTenRestartRequestsGiveTenRepliesAndOneRestart(t *testing.T) {
	w := serving(t, setup{Quiet: 6 * time.Second}, supervised)
	replies := make([]testkit.Result[api.RestartReply], 10)
	var asking sync.WaitGroup
	for i := range replies {
		asking.Go(func() { replies[i] = testkit.Call(w.Restart(w.ctx, api.Restart{User: "me", Reason: "upgrade"})) })
	}
	asking.Wait()
	for _, reply := range replies {
		testkit.Equal(t, "reply", reply.OK(t), api.RestartReply{Queued: true, QuietMs: 6000, Boot: 1})
	}
	testkit.Equal(t, "exit status", w.exit(), service.ExitRestart)
	w.start(setup{})
	testkit.Equal(t, "boot", w.health().Boot, 2)
	testkit.Equal(t, "pauses", w.logged("has paused"), 1)
}

func TestRestartIsRefusedWithoutASupervisor(t *testing.T) {
	w := serving(t, setup{}, "INVOCATION_ID=inherited-from-a-terminal")
	if reply := testkit.Call(w.Restart(w.ctx, api.Restart{})).OK(t); reply.Queued || reply.Refusal == "" {
		t.Fatalf("got %+v", reply)
	}
}

func TestSignalSkipsTheQuietWindowAndStaysDown(t *testing.T) {
	w := serving(t, setup{Quiet: time.Hour}, supervised)
	testkit.Equal(t, "queued", testkit.Call(w.Restart(w.ctx, api.Restart{})).OK(t).Queued, true)
	w.signal(syscall.SIGTERM)
	testkit.Equal(t, "exit status", w.exit(), 0)
}

func TestClientThatStallsDoesNotHoldUpTheExit(t *testing.T) {
	w := serving(t, setup{})
	conn := testkit.Call(proc.Dial(w.ctx, w.home.DaemonSocket())).OK(t)
	defer conn.Close()
	testkit.Call(conn.Write([]byte("GET /tasks/" + w.result(w.run("head -c 2000000 /dev/zero")).ID + " HTTP/1.1\r\nHost: rouse\r\n\r\n"))).OK(t)
	testkit.Call(conn.Read(make([]byte, 1))).OK(t)
	w.signal(syscall.SIGTERM)
	testkit.Equal(t, "exit status", w.exit(), 0)
}

func TestWatchdogIsFedOnlyWhileWritesGoThrough(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	name := "@rouse-test-" + w.home.ID()
	systemd := testkit.Call(net.ListenPacket("unixgram", name)).OK(t)
	defer systemd.Close()
	hear := func(within time.Duration) string {
		notice := make([]byte, 64)
		testkit.Check(t, systemd.SetReadDeadline(time.Now().Add(within)))
		n, _, _ := systemd.ReadFrom(notice)
		return string(notice[:n])
	}
	w.env = []string{"NOTIFY_SOCKET=" + name, "INVOCATION_ID=x", "WATCHDOG_USEC=150000"}
	w.start(setup{HangOn: w.home.Path("hang")})
	for _, want := range []string{"READY=1", "WATCHDOG=1", "WATCHDOG=1"} {
		testkit.Equal(t, "notice", hear(testkit.Patience), want)
	}
	testkit.Equal(t, "supervised", w.health().Supervised, true)
	w.write("hang", "")
	testkit.Until(t, "a write to hang", func() bool {
		// A full socket would hold the next check up.
		hear(time.Millisecond)
		return exists(w.home.Path("hang.met"))
	})
	pingsBefore := func(last string) (pings int) {
		for notice := hear(testkit.Patience); notice != last; notice = hear(testkit.Patience) {
			testkit.Equal(t, "notice", notice, "WATCHDOG=1")
			pings++
		}
		return pings
	}
	go func() { _, _ = systemd.WriteTo([]byte("HUNG"), systemd.LocalAddr()) }()
	pingsBefore("HUNG")
	time.AfterFunc(time.Second, func() { w.signal(syscall.SIGTERM) })
	// One check may have been past its write.
	if pings := pingsBefore("STOPPING=1"); pings > 1 {
		t.Errorf("%d pings came while a write hung", pings)
	}
}

func TestTurnThatIsSlowToStartIsLogged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.start(setup{HangOn: w.home.Path("hang")})
	testkit.Check(t, w.Register(w.ctx, "a"))
	d := api.Delivery{Turn: api.TurnID(w.send("work")), Attempt: 1}
	w.write("hang", "")
	go func() { _, _ = w.Claim(w.ctx, "a", d) }()
	testkit.Until(t, "the warning", func() bool { return w.logged("slow step: the start of a turn of a") > 0 })
}
