package daemon

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

var hourly = api.When{Cron: "@hourly"}

// clock sets the time of day, in UTC, that the schedules see. It then stands still.
func (w *world) clock(hourAndMinute string) { w.date("2030-01-01T" + hourAndMinute + ":00Z") }

func (w *world) date(rfc3339 string) {
	w.t.Helper()
	testkit.Check(w.t, renameio.Symlink(rfc3339, w.home.Path(clockLink)))
}

// scheduling returns a world whose clock shows half past midnight.
func scheduling(t *testing.T) *world {
	w := serving(t, setup{})
	w.clock("00:30")
	return w
}

func (w *world) scheduleRequest(when api.When, work api.Work) api.AddSchedule {
	when.Zone, work.Dir = cmp.Or(when.Zone, "UTC"), w.home.Dir
	return api.AddSchedule{When: when, Work: work, Env: shellEnv("WORD=hello"), Key: fmt.Sprint(w.keys.Add(1))}
}

func (w *world) schedule(when api.When, work api.Work) api.ScheduleID {
	w.t.Helper()
	return testkit.Call(w.AddSchedule(w.ctx, w.scheduleRequest(when, work))).OK(w.t).ID
}

func command(text string) api.Work { return api.Work{Kind: api.WorkCommand, Text: text} }

func forAgent(kind api.WorkKind) api.Work {
	return api.Work{Kind: kind, Text: "do the rounds", Starter: api.Starter{Agent: "a"}}
}

// runs lists a schedule's runs, oldest first.
func (w *world) runs(id api.ScheduleID) []api.ScheduledRun {
	w.t.Helper()
	runs := testkit.Call(w.ScheduledRuns(w.ctx, id, 100)).OK(w.t)
	slices.Reverse(runs)
	return runs
}

// awaitRuns waits until the runs read as want, such as "01:00 failed, 02:00 running".
func (w *world) awaitRuns(id api.ScheduleID, want string) (runs []api.ScheduledRun) {
	w.t.Helper()
	var got []string
	defer func() {
		if w.t.Failed() {
			w.t.Log("the runs are:", got)
		}
	}()
	testkit.Until(w.t, "the runs "+want, func() bool {
		runs, got = w.runs(id), nil
		for _, r := range runs {
			got = append(got, fmt.Sprint(r.Slot.UTC().Format("15:04 "), r.State))
		}
		return strings.Join(got, ", ") == want
	})
	return runs
}

// passes sets the clock, and returns once the scheduler has done all that is due then.
func (w *world) passes(rfc3339 string) {
	w.t.Helper()
	now := testkit.Call(time.Parse(time.RFC3339, rfc3339)).OK(w.t)
	w.date(rfc3339)
	// Slots fire in order, so this one comes after any that was due.
	probe := w.schedule(api.When{In: "1s"}, command("true"))
	w.date(now.Add(time.Second).Format(time.RFC3339))
	w.awaitRuns(probe, now.UTC().Format("15:04 succeeded"))
	testkit.Call(w.RemoveSchedule(w.ctx, probe)).OK(w.t)
}

func (w *world) notices(key alert.Key) (count int) {
	for _, a := range testkit.Call(alert.Open(w.home).List()).OK(w.t) {
		if a.Key == key {
			count++
		}
	}
	return count
}

func TestSlotFiresOnceThoughTheClockStepsBack(t *testing.T) {
	w := scheduling(t)
	id := w.schedule(hourly, command("echo $WORD >>ran"))
	w.clock("01:00")
	w.awaitRuns(id, "01:00 succeeded")
	w.passes("2029-12-31T23:59:00Z")
	w.crash()
	w.start(setup{})
	w.passes("2030-01-01T00:00:00Z")
	w.passes("2030-01-01T01:00:00Z")
	w.clock("02:00")
	w.awaitRuns(id, "01:00 succeeded, 02:00 succeeded")
	testkit.Equal(t, "ran", w.read("ran"), "hello\nhello\n")
}

func TestTimeOfDayFiresOnceOnTheNightsThatClocksChange(t *testing.T) {
	w := scheduling(t)
	w.date("2030-03-30T12:00:00Z")
	id := w.schedule(api.When{Cron: "30 2 31,27 mar,oct *", Zone: "Europe/Berlin"}, command("true"))
	w.passes("2030-03-31T01:00:00Z")
	w.awaitRuns(id, "01:00 succeeded")
	w.passes("2030-03-31T01:30:00Z")
	w.passes("2030-10-27T00:30:00Z")
	w.awaitRuns(id, "01:00 succeeded, 00:30 succeeded")
	w.crash()
	w.start(setup{})
	w.passes("2030-10-27T01:30:00Z")
	testkit.Equal(t, "runs", len(w.runs(id)), 2)
}

func TestSlotsMissedWhileDownBecomeOneRunEvenBehindAnOpenOne(t *testing.T) {
	w := scheduling(t)
	shell, once, message := w.schedule(hourly, command("true")), w.schedule(api.When{At: "03:00"}, command("true")), w.schedule(hourly, forAgent(api.WorkMessage))
	w.clock("01:00")
	w.awaitRuns(shell, "01:00 succeeded")
	w.awaitRuns(message, "01:00 running")
	w.crash()
	w.clock("07:30")
	w.start(setup{})
	w.passes("2030-01-01T07:30:00Z")
	w.awaitRuns(shell, "01:00 succeeded, 02:00 succeeded")
	w.awaitRuns(once, "03:00 succeeded")
	w.awaitRuns(message, "01:00 running")
	w.reply("a", "done")
	w.awaitRuns(message, "01:00 succeeded, 02:00 running")
	for i, want := range []string{"08:00", "00:00", "08:00"} {
		testkit.Equal(t, "next", testkit.Call(w.Schedules(w.ctx)).OK(t)[i].Next.UTC().Format("15:04"), want)
	}
}

func TestRunIsOpenUntilItsWorkHasFinishedAndNoneOverlapsIt(t *testing.T) {
	t.Parallel()
	flow := api.Work{Kind: api.WorkWorkflow, File: api.WorkflowFile{Path: "f", Content: []byte("steps: {a: {run: 'test $WORD = hello; " + untilGo + "'}}")}}
	for _, work := range []api.Work{command(untilGo), flow, forAgent(api.WorkMessage), forAgent(api.WorkDelegate)} {
		t.Run(string(work.Kind), func(t *testing.T) {
			w := scheduling(t)
			id := w.schedule(hourly, work)
			w.clock("01:00")
			first := w.awaitRuns(id, "01:00 running")[0]
			w.passes("2030-01-01T02:00:00Z")
			testkit.Equal(t, "skipped", testkit.Call(w.Schedules(w.ctx)).OK(t)[0].Skipped, 1)
			switch w.write("go", ""); work.Kind {
			case api.WorkMessage:
				testkit.Equal(t, "text", w.reply("a", "done"), work.Text)
			case api.WorkDelegate:
				says(t, w.reply(api.ChildName(api.TaskID(first.Work)), "done"), work.Text)
			default:
			}
			w.awaitRuns(id, "01:00 succeeded")
			w.passes("2030-01-01T03:00:00Z")
			testkit.Equal(t, "the next slot", w.runs(id)[1].Slot.UTC().Hour(), 3)
		})
	}
}

func TestRunWhoseTurnBreaksIsInterruptedForGoodWithOneNotice(t *testing.T) {
	t.Parallel()
	for _, kind := range []api.WorkKind{api.WorkMessage, api.WorkDelegate} {
		for _, landed := range []bool{true, false} {
			t.Run(fmt.Sprint(kind, "/landed=", landed), func(t *testing.T) {
				w := scheduling(t)
				id, agent := w.schedule(hourly, forAgent(kind)), api.AgentName("a")
				w.clock("01:00")
				if run := w.awaitRuns(id, "01:00 running")[0]; kind == api.WorkDelegate {
					agent = api.ChildName(api.TaskID(run.Work))
				}
				d, claim := w.next(agent)
				testkit.Equal(t, "the watcher is told", claim.Once, true)
				broken := fact(api.TurnBroken, d)
				broken.Break = &api.Break{Reason: "the agent died", Landed: landed}
				for range 2 {
					w.crash()
					w.start(setup{})
					testkit.Equal(t, "ordered", testkit.Call(w.Sync(w.ctx, agent, []api.Fact{broken})).OK(t).Delivery, nil)
					w.passes("2030-01-01T01:00:00Z")
				}
				testkit.Equal(t, "reason", w.awaitRuns(id, "01:00 interrupted")[0].Reason, "the agent died")
				testkit.Equal(t, "notices", w.notices(alert.RunInterrupted), 1)
				w.send("an ordinary message")
				_, claim = w.next("a")
				testkit.Equal(t, "it is a run", claim.Once, false)
			})
		}
	}
}

func TestRejectedNoticeIsLoggedOnceWithACodeOnly(t *testing.T) {
	w := scheduling(t)
	id := w.schedule(hourly, command(endless("pid")))
	w.clock("01:00")
	orphan := w.child("pid")
	w.crash()
	testkit.Check(t, os.RemoveAll(w.home.Path("alerts")))
	w.write("alerts", "a file where the folder belongs")
	for range 2 {
		w.start(setup{})
		w.passes("2030-01-01T01:00:00Z")
		w.awaitRuns(id, "01:00 interrupted")
		w.crash()
	}
	testkit.Equal(t, "its process is gone", orphan.Gone(), true)
	testkit.Equal(t, "records", w.logged("platform.notice_delivery_failed"), 1)
	testkit.Equal(t, "with a code and no more", w.logged(`platform.notice_delivery_failed","code":"ENOTDIR"}`), 1)
}

func TestKillAtEitherSideOfEveryCommitFiresASlotOnce(t *testing.T) {
	t.Parallel()
	for side, killed := 1, true; killed; side++ {
		w := newWorld(t)
		w.clock("00:30")
		w.start(setup{})
		testkit.Check(t, w.Register(w.ctx, "a"))
		shell, message := w.schedule(hourly, command("echo >>ran")), w.schedule(hourly, forAgent(api.WorkMessage))
		w.crash()
		w.clock("01:00")
		w.launch(setup{DieAt: side})
		testkit.Until(t, "the kill, or the end of the work", func() bool {
			all, err := w.Schedules(w.ctx)
			killed = err != nil
			return killed || all[0].Last != nil && !all[0].Last.State.Open() && all[1].Last != nil
		})
		w.crash()
		w.start(setup{})
		w.passes("2030-01-01T01:00:00Z")
		w.awaitRuns(message, "01:00 running")
		testkit.Equal(t, "messages", testkit.Call(w.Queue(w.ctx, "a", 9)).OK(t).Total, 1)
		testkit.Until(t, "the command", func() bool { return !w.runs(shell)[0].State.Open() })
		if runs, ran := w.runs(shell), len(w.read("ran")); len(runs) != 1 || ran > 1 || ran == 0 && runs[0].State != api.RunInterrupted {
			t.Fatalf("killed at %d, the command ran %d times, as %+v", side, ran, runs)
		}
		w.crash()
	}
}

func TestPauseFiresNoSlot(t *testing.T) {
	w := scheduling(t)
	id := w.schedule(hourly, forAgent(api.WorkMessage))
	task := w.run(untilGo + "; sleep 0.1")
	w.signal(syscall.SIGTERM)
	w.awaitCheckpoint()
	w.clock("01:00")
	w.write("go", "")
	w.exit()
	w.clock("00:59")
	w.start(setup{})
	testkit.Equal(t, "the pause lasted", w.result(task).State, api.TaskSucceeded)
	testkit.Equal(t, "runs", len(w.runs(id)), 0)
}

func TestRunsOfAChildThatIsGoneFailWithOneNotice(t *testing.T) {
	w := scheduling(t)
	task := testkit.Call(w.Delegate(w.ctx, api.Delegate{Parent: "a", Prompt: "p"})).OK(t).Task
	work := command("touch ran")
	work.Starter.Agent = task.Agent.Child
	id := w.schedule(hourly, work)
	w.reply(task.Agent.Child, "done")
	w.passes("2030-01-01T01:00:00Z")
	w.passes("2030-01-01T02:00:00Z")
	says(t, w.awaitRuns(id, "01:00 failed, 02:00 failed")[1].Reason, "is gone")
	w.passes("2030-01-01T02:01:00Z")
	testkit.Equal(t, "notices", w.notices(alert.RunFailed), 1)
	testkit.Equal(t, "it ran", exists(w.home.Path("ran")), false)
}

func TestScheduleThatCouldNeverRunIsRefusedAndAKeyStoresOne(t *testing.T) {
	w := scheduling(t)
	stranger := forAgent(api.WorkMessage)
	stranger.Starter.Agent = "b"
	testkit.Call(w.AddSchedule(w.ctx, w.scheduleRequest(hourly, stranger))).Fails(t, api.NotFound, `no agent named "b"`)
	flow := api.Work{Kind: api.WorkWorkflow, File: api.WorkflowFile{Path: "f", Content: []byte("steps: {a: {needs: z, run: x}}")}}
	testkit.Call(w.AddSchedule(w.ctx, w.scheduleRequest(hourly, flow))).Fails(t, api.Invalid, "no such step")

	add := w.scheduleRequest(api.When{At: "2030-01-01 01:00"}, command("true"))
	id := testkit.Call(w.AddSchedule(w.ctx, add)).OK(t).ID
	w.clock("01:00")
	w.awaitRuns(id, "01:00 succeeded")
	testkit.Equal(t, "a repeat", testkit.Call(w.AddSchedule(w.ctx, add)).OK(t).ID, id)
	w.awaitEmpty(w.home.MemoryDir())
	add.Key = ""
	testkit.Call(w.AddSchedule(w.ctx, add)).Fails(t, api.Invalid, "in the past")
	testkit.Equal(t, "pruned", testkit.Call(w.Prune(w.ctx, time.Now().AddDate(100, 0, 0))).OK(t).ScheduledRuns, 1)
	testkit.Equal(t, "schedules", len(testkit.Call(w.Schedules(w.ctx)).OK(t)), 0)
}
