package service

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
)

var nameOf = map[string]string{daemonUnit: "daemon", watcherUnit: "watcher"}

// A fault takes a unit down, and returns what brings it back if systemd will not.
type fault func(u *user, unit string, pid int) (repair func())

var faults = []struct {
	name   string
	strike fault
}{
	{"restart", func(u *user, unit string, _ int) func() {
		u.systemctl("restart", "--no-block", unit)
		return nil
	}},
	{"stop", func(u *user, unit string, _ int) func() {
		u.systemctl("stop", unit)
		equal(u.t, "how the unit stopped", u.property(unit, "Result"), "success")
		return func() { u.systemctl("start", unit) }
	}},
	{"crash", func(u *user, _ string, pid int) func() {
		u.Kill(pid)
		return nil
	}},
	{"request", func(u *user, unit string, _ int) func() {
		wait := u.Begin("", "restart", nameOf[unit])
		return func() { u.Output(wait()) }
	}},
	{"watchdog", func(u *user, unit string, pid int) func() {
		// While it is well, it feeds the watchdog.
		fed := u.property(unit, "WatchdogTimestampMonotonic")
		u.Await("the watchdog is fed again", func() bool { return u.property(unit, "WatchdogTimestampMonotonic") != fed })
		equal(u.t, "the pid of a healthy unit", u.unitPID(unit), pid)
		u.Must(syscall.Kill(pid, syscall.SIGSTOP))
		return func() {
			u.Await("the watchdog bites", func() bool { return strings.HasSuffix(rig.Read(u.Path("home", "results")), "watchdog\n") })
		}
	}},
}

func TestTroubleInAUnitLeavesTheAgentAndItsTurnAlone(t *testing.T) {
	t.Parallel()
	for unit, other := range map[string]string{daemonUnit: watcherUnit, watcherUnit: daemonUnit} {
		t.Run(unit, func(t *testing.T) {
			t.Parallel()
			u := login(t)
			u.override(unit, "WatchdogSec=9\nExecStopPost=sh -c 'echo $$SERVICE_RESULT >> %h/results'")
			u.Rouse("service", "install")
			agent := u.claude("main")
			agentPID, otherPID := agent.PID(), u.awaitUnit(other, 0)
			var sent []api.MessageID
			for _, fault := range faults {
				open := u.beginTurn(agent, fault.name)
				old := u.awaitUnit(unit, 0)
				repair := fault.strike(u, unit, old)
				send := u.Begin("", "send", "sent during the "+fault.name)
				if repair != nil {
					repair()
				}
				during := api.MessageID(u.Output(send()))
				after := agent.Send("sent after the " + fault.name)
				u.awaitUnit(unit, old)
				u.endTurn(open)
				u.AwaitMessage(after, api.Answered)
				sent = append(sent, open.id, during, after)
				equal(t, "the agent's pid after the "+fault.name, agent.PID(), agentPID)
				equal(t, "the other unit's pid after the "+fault.name, u.unitPID(other), otherPID)
			}
			u.heard(agent, sent...)
		})
	}
}

func TestTmuxThatTheWatcherStartedOutlivesTheUnits(t *testing.T) {
	t.Parallel()
	u := login(t)
	u.Rouse("service", "install")
	if u.TryTmux("list-sessions").Code == 0 {
		t.Fatal("a tmux server runs already")
	}
	agent := u.claude("main")
	pid, open := agent.PID(), u.beginTurn(agent, "work")
	server := "/proc/" + u.Tmux("display-message", "-p", "#{pid}")
	scope := filepath.Base(strings.TrimSpace(rig.Read(server + "/cgroup")))
	says(t, scope, ".scope")
	// Units stop in the reverse of this order.
	says(t, u.property(watcherUnit, "After"), scope)
	omits(t, rig.Read(server+"/environ")+rig.Read("/proc/"+strconv.Itoa(pid)+"/environ"), "NOTIFY_SOCKET", "WATCHDOG_")

	u.systemctl("restart", daemonUnit, watcherUnit)
	equal(t, "the agent's pid after a restart", agent.PID(), pid)
	// The turn ends while neither runs. Then each starts without the other.
	u.systemctl("stop", daemonUnit, watcherUnit)
	u.Write(agent.Path("work.end"), "")
	u.Await("the agent answers", func() bool {
		transcript := agent.Transcript()
		return transcript[len(transcript)-1].Content.Text() == "work is over"
	})
	u.systemctl("start", watcherUnit)
	if status := u.Status(); status.Watcher == nil || status.Daemon != nil {
		t.Errorf("want the watcher alone, got %+v", status)
	}
	u.systemctl("stop", watcherUnit)
	u.systemctl("start", daemonUnit)
	if status := u.Status(); status.Watcher != nil || status.Daemon == nil {
		t.Errorf("want the daemon alone, got %+v", status)
	}

	agent.Up()
	u.awaitUnit(watcherUnit, 0)
	u.awaitAnswer(open)
	equal(t, "the agent's pid", agent.PID(), pid)
	u.heard(agent, open.id)

	u.Rouse("down", "--all", "--quit")
	equal(t, "the units' pids after quitting", u.unitPID(daemonUnit)+u.unitPID(watcherUnit), 0)
}

func TestStoppingTheDaemonsUnitLetsAShellTaskFinish(t *testing.T) {
	t.Parallel()
	u := login(t)
	u.Rouse("service", "install")
	id := u.Rouse("task", "run", "--", "sh", "-c", "touch began; until test -e end; do sleep 0.1; done; echo finished")
	u.Await("the task runs", func() bool { return rig.Exists(u.Path("began")) })
	u.systemctl("stop", "--no-block", daemonUnit)
	u.Await("the daemon pauses", func() bool {
		return rig.JSON[struct{ Daemon api.Health }](u.Rig, "status").Daemon.Pausing
	})
	u.Write(u.Path("end"), "")
	u.Await("the unit has stopped", func() bool { return u.property(daemonUnit, "ActiveState") == "inactive" })
	u.systemctl("start", daemonUnit)
	equal(t, "the task's output", u.Rouse("task", "wait", id), "finished")
}

func TestUnitsComeBackFromAnyNumberOfCrashesButNotFromTheIncurable(t *testing.T) {
	t.Parallel()
	u := login(t)
	u.Rouse("service", "install")
	// By default systemd gives up after five starts in ten seconds.
	for range 7 {
		daemon, watcher := u.awaitUnit(daemonUnit, 0), u.awaitUnit(watcherUnit, 0)
		u.Kill(daemon)
		u.Kill(watcher)
		u.awaitUnit(daemonUnit, daemon)
		u.awaitUnit(watcherUnit, watcher)
	}

	staysDown := func(unit string) {
		u.systemctl("restart", "--no-block", unit)
		u.Await(unit+" has failed for good", func() bool { return u.property(unit, "ActiveState") == "failed" })
		equal(t, "its exit status", u.property(unit, "ExecMainStatus"), "78")
	}
	u.Configure("monitor: [")
	u.own(u.Dir)
	for unit, name := range nameOf {
		equal(t, "the stop timeout", u.property(unit, "TimeoutStopUSec"), "30s")
		pid := u.unitPID(unit)
		u.refused(u.Home.ConfigFile, "restart", name)
		equal(t, "the pid after a refused restart", u.unitPID(unit), pid)
		staysDown(unit)
	}

	u.Must(os.Remove(u.Home.ConfigFile))
	// It may hold a sound copy of every page.
	u.Must(os.RemoveAll(u.Home.Database() + "-wal"))
	u.Must(os.WriteFile(u.Home.Database(), []byte(strings.Repeat("no database ", 1000)), 0))
	u.systemctl("reset-failed")
	staysDown(daemonUnit)
	says(t, rig.Read(u.Home.LogFile(home.Daemon)), "damaged")
}
