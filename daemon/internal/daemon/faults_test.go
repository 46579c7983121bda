package daemon

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

// refuse fails every write that does this, such as "DELETE ON outbox", until mend is called.
func (w *world) refuse(change string) (mend func()) {
	database := w.database()
	testkit.Call(database.Exec("CREATE TRIGGER fault BEFORE " + change + " BEGIN SELECT RAISE(ABORT, 'a planted fault'); END")).OK(w.t)
	return func() { testkit.Call(database.Exec("DROP TRIGGER fault")).OK(w.t) }
}

func (w *world) warns(words string) {
	w.t.Helper()
	testkit.Until(w.t, "the log to say "+words, func() bool { return w.logged(words) > 0 })
}

func TestStepWaitsForRoomForItsInputFile(t *testing.T) {
	w := serving(t, setup{})
	id := w.flow(`
steps:
  a: {run: '` + untilGo + `; echo data'}
  b: {env: {F: "${{ steps.a.file }}"}, run: cat "$F"}`)
	input := w.home.Path("workflows", string(id), "a.b")
	testkit.Check(t, os.MkdirAll(w.home.Path("workflows", string(id)), 0o700))
	testkit.Check(t, os.Symlink("/dev/full", input))
	w.write("go", "")
	w.warns("no space left")
	testkit.Check(t, os.Remove(input))
	testkit.Equal(t, "result", w.flowEnds(id, api.RunSucceeded).Result, "data")
}

func TestWorkflowEndsOnceItsEndCanBeStoredAndIsOwedOnce(t *testing.T) {
	w := serving(t, setup{})
	mend := w.refuse("UPDATE OF ended_at ON workflows")
	id := w.flowFor(api.Starter{Agent: "a", Notify: true}, "steps: {a: {run: echo once | tee -a ran}}")
	w.warns("a planted fault")
	mend()
	w.flowEnds(id, api.RunSucceeded)
	testkit.Equal(t, "results", strings.Count(w.reply("a", "thanks"), "\nonce\n"), 1)
	testkit.Equal(t, "ran", w.read("ran"), "once\n")
}

func TestSlotThatComesWhileTheDatabaseIsLockedIsNotSkipped(t *testing.T) {
	w := scheduling(t)
	id := w.schedule(hourly, command(untilGo))
	w.clock("01:00")
	w.awaitRuns(id, "01:00 running")
	unlock := testkit.Lock(t, w.home.Database())
	w.clock("02:00")
	w.warns("a schedule cannot fire yet")
	unlock()
	w.passes("2030-01-01T02:00:00Z")
	w.write("go", "")
	w.awaitRuns(id, "01:00 succeeded, 02:00 succeeded")
}

func TestLongHistoryOfAScheduleIsRemovedInSeveralWrites(t *testing.T) {
	w := scheduling(t)
	id := w.schedule(hourly, command("true"))
	database := w.database()
	testkit.Call(database.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500)
		INSERT INTO scheduled_runs (schedule, slot, state, kind, started_at, ended_at) SELECT id, i, 'failed', kind, i, i FROM schedules, n`)).OK(t)
	left := func() (runs int) {
		testkit.Check(t, database.QueryRow("SELECT count(*) FROM scheduled_runs").Scan(&runs))
		return runs
	}
	mend := w.refuse("DELETE ON schedules")
	testkit.Call(w.RemoveSchedule(w.ctx, id)).Fails(t, api.Internal, "a planted fault")
	testkit.Equal(t, "runs left to the last write", left(), 500)
	mend()
	testkit.Equal(t, "its last run", testkit.Call(w.RemoveSchedule(w.ctx, id)).OK(t).Last.Slot.UnixMicro(), 2500)
	testkit.Equal(t, "runs left", left(), 0)
}

func TestNoticeOfARunOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	if !inOwnMounts(t) {
		return
	}
	w := newWorld(t)
	alerts := w.home.Path("alerts")
	testkit.Check(t, os.Mkdir(alerts, 0o700))
	// With no inode left, an alert cannot even wait in memory behind a link.
	testkit.Check(t, syscall.Mount("tmpfs", alerts, "tmpfs", 0, "nr_inodes=1,mode=0700"))
	t.Cleanup(func() { _ = syscall.Unmount(alerts, syscall.MNT_DETACH) })
	w.clock("00:30")
	w.start(setup{})
	w.schedule(hourly, command("false"))
	w.clock("01:00")
	w.warns("no space left")
	testkit.Check(t, syscall.Mount("tmpfs", alerts, "tmpfs", syscall.MS_REMOUNT, "nr_inodes=100"))
	testkit.Until(t, "the notice", func() bool { return w.notices(alert.RunFailed) == 1 })
}

func TestHookRunsOnceThoughThatCannotBeStoredOrLogged(t *testing.T) {
	w := serving(t, setup{PluginBackoff: time.Millisecond})
	w.install("ear", map[string]string{"on_result": "set -e; head -c 1000000 /dev/zero; cat >>events"})
	testkit.Check(t, os.MkdirAll(w.home.Path("log", "plugins"), 0o700))
	testkit.Check(t, os.Symlink("/dev/full", w.home.Path("log", "plugins", "ear.log")))
	w.reboot(setup{})

	mend := w.refuse("DELETE ON plugin_events")
	w.run("true")
	w.warns("cannot store that a hook has run")
	mend()
	testkit.Until(t, "an empty backlog", func() bool { return w.plugin("ear").Backlog == 0 })
	testkit.Equal(t, "events", strings.Count(w.read("plugin-data/ear/events"), "\n"), 1)
}

func TestRepliesGoOnceWhicheverOfTheirWritesFails(t *testing.T) {
	for _, change := range []string{"INSERT ON inbox", "INSERT ON outbox", "DELETE ON outbox"} {
		t.Run(change, func(t *testing.T) {
			c := chatting(t, setup{})
			c.asks(owner, "/help")
			mend := c.refuse(change)
			c.bot.Say(owner, "/restart")
			c.warns("a planted fault")
			mend()
			c.asks(owner, "/help")
			testkit.Equal(t, "replies", len(c.bot.Sent(owner, "No restart")), 1)
			testkit.Equal(t, "other replies", len(c.bot.Sent(owner, "Write to me")), 2)
		})
	}
}

func TestBootIsAnnouncedOnceThatCanBeStored(t *testing.T) {
	c := chatting(t, setup{})
	c.asks(owner, "/help")
	c.stop()
	testkit.Call(c.database().Exec("DELETE FROM announced")).OK(t)
	mend := c.refuse("INSERT ON announced")
	c.start(setup{})
	c.warns("a planted fault")
	mend()
	testkit.Until(t, "the notice", func() bool { return len(c.bot.Sent(owner, "has started")) == 2 })
}

func TestReplyIsKeptWhileTheBotIsLoggedOut(t *testing.T) {
	c := chatting(t, setup{})
	c.bot.LogOut(true)
	c.bot.Say(member, "/help")
	c.warns("cannot send")
	c.bot.LogOut(false)
	c.hears(member, "Write to me")
}

func TestLetterInPartsOutlastsAFailedWriteAndFitsTheStreamsOwnLimit(t *testing.T) {
	server := natsServer(t)
	testkit.Check(t, server.Start(t.Context()))
	conn := testkit.Call(nats.Connect(server.Address(), nats.Timeout(testkit.Patience))).OK(t)
	defer conn.Close()
	streams := testkit.Call(jetstream.New(conn)).OK(t)
	stream := jetstream.StreamConfig{Name: "ROUSE", Subjects: []string{"rouse.mail.*.*"}, Retention: jetstream.WorkQueuePolicy}
	testkit.Call(streams.CreateStream(t.Context(), stream)).OK(t)
	x, y := host(t, server, "x", ""), host(t, server, "y", trusting)
	x.failsWith(x.sendTo("y", "nobody", "both are connected"), "no agent named")
	stream.MaxMsgSize = 4096
	testkit.Call(streams.UpdateStream(t.Context(), stream)).OK(t)

	mend := y.refuse("INSERT ON remote_taken")
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintln(&text, i)
	}
	x.sendTo("y", "a", text.String())
	y.warns("a planted fault")
	mend()
	_, got := y.pickUp()
	testkit.Equal(t, "the text is whole", got == text.String(), true)
	testkit.Equal(t, "sent again", x.logged("lacks a message"), 0)
}
