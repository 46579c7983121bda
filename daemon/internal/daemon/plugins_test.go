package daemon

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
	"rouse/daemon/proc"
	"rouse/daemon/service"
)

// install installs a plugin, given each key of its manifest with its script.
func (w *world) install(name api.PluginName, scripts map[string]string) api.PluginChanged {
	w.t.Helper()
	dir, manifest := w.t.TempDir(), "name: "+string(name)+"\n"
	for key, script := range scripts {
		if key != "hook_timeout_seconds" {
			testkit.Check(w.t, os.WriteFile(filepath.Join(dir, key), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
			script = key
		}
		manifest += key + ": " + script + "\n"
	}
	testkit.Check(w.t, os.WriteFile(filepath.Join(dir, "plugin.yaml"), []byte(manifest), 0o600))
	return w.changePlugin(api.ChangePlugin{Action: api.InstallPlugin, Dir: dir})
}

func (w *world) changePlugin(change api.ChangePlugin) api.PluginChanged {
	w.t.Helper()
	return testkit.Call(w.ChangePlugin(w.ctx, change)).OK(w.t)
}

func (w *world) reboot(s setup) {
	w.t.Helper()
	w.signal(syscall.SIGTERM)
	testkit.Equal(w.t, "exit status", w.exit(), 0)
	w.start(s)
	testkit.Until(w.t, "platformsReady", func() bool { return w.health().PlatformsReady })
}

func (w *world) plugin(name api.PluginName) api.Plugin {
	w.t.Helper()
	list := testkit.Call(w.Plugins(w.ctx)).OK(w.t).Plugins
	if i := slices.IndexFunc(list, func(p api.Plugin) bool { return p.Name == name }); i >= 0 {
		return list[i]
	}
	return api.Plugin{}
}

// lines awaits n lines in a file of a plugin's data folder.
func (w *world) lines(file string, n int) (lines []string) {
	w.t.Helper()
	testkit.Until(w.t, fmt.Sprint(n, " lines in ", file), func() bool {
		lines = strings.Split(w.read("plugin-data/"+file), "\n")
		return len(lines) > n
	})
	return lines[:len(lines)-1]
}

func (w *world) awaitDeaths(pids []string) {
	w.t.Helper()
	for _, pid := range pids {
		testkit.Until(w.t, "the end of process "+pid, func() bool { return !proc.Exists(testkit.Call(strconv.Atoi(pid)).OK(w.t)) })
	}
}

func TestThreePluginChangesInABurstCauseOneRestart(t *testing.T) {
	w := serving(t, setup{Quiet: 5 * time.Second}, service.SupervisedVariable+"=1")
	first, waiting := w.health().Boot, w.send("before")
	count := map[string]string{"reconcile": "echo >>runs"}
	for _, changed := range []api.PluginChanged{w.install("one", count), w.install("two", count), w.changePlugin(api.ChangePlugin{Action: api.DisablePlugin, Name: "Two"})} {
		testkit.Equal(t, "the restart", []any{changed.Restart.Queued, changed.Restart.Boot}, []any{true, first})
	}
	testkit.Equal(t, "exit status", w.exit(), service.ExitRestart)
	testkit.Equal(t, "installing ran something", exists(w.home.Path("plugin-data")), false)

	w.start(setup{Quiet: time.Millisecond})
	testkit.Until(t, "platformsReady", func() bool { return w.health().PlatformsReady })
	testkit.Equal(t, "the registry", testkit.Call(w.Plugins(w.ctx)).OK(t), api.Plugins{
		Generation: first + 1, Plugins: []api.Plugin{{Name: "one", State: api.PluginActive}, {Name: "two", State: api.PluginDisabled}},
	})
	testkit.Equal(t, "reconciles", []string{w.read("plugin-data/one/runs"), w.read("plugin-data/two/runs")}, []string{"\n", ""})
	testkit.Equal(t, "a change that changes nothing", w.changePlugin(api.ChangePlugin{Action: api.EnablePlugin, Name: "one"}), api.PluginChanged{Name: "one"})
	testkit.Equal(t, "pauses", w.logged("the daemon has paused"), 1)
	testkit.Equal(t, "the message", testkit.Call(w.Message(w.ctx, waiting, "")).OK(t).State, api.Queued)
}

func TestEndlessReconcileHoldsUpNoSendAndOutlivesTheDeadline(t *testing.T) {
	w := serving(t, setup{})
	w.install("slow", map[string]string{"reconcile": "mkfifo $$; echo $$ >>pids; read -r _ <$$; exit 7", "service": "echo >>started; exec sleep 600"})
	w.crash()
	w.start(setup{PluginPatience: time.Hour})
	w.lines("slow/pids", 1)
	w.begin("at once")
	testkit.Equal(t, "ready, and the service started", []bool{w.health().PlatformsReady, exists(w.home.Path("plugin-data/slow/started"))}, []bool{false, false})

	w.reboot(setup{PluginPatience: 50 * time.Millisecond})
	pids := w.lines("slow/pids", 2)
	w.awaitDeaths(pids[:1])
	w.lines("slow/started", 1)
	testkit.Equal(t, "state", w.plugin("slow").State, api.PluginReconciling)
	testkit.Equal(t, "failures", w.logged("reconcile failed"), 0)
	w.write("plugin-data/slow/"+pids[1], "\n")
	testkit.Until(t, "the late failure", func() bool { return w.plugin("slow").Problem == "its reconcile failed: exit status 7" })
	testkit.Equal(t, "failures", w.logged("reconcile failed"), 1)
}

func TestServiceIsStartedAgainAndNeverOutlivesTheDaemon(t *testing.T) {
	w := serving(t, setup{}, "ROUSE_NTFY_TOKEN=secret")
	w.install("web", map[string]string{"service": `
		echo "[$ROUSE_NTFY_TOKEN] $ROUSE_PLUGIN"; trap '' TERM
		sleep 600 & printf '%s\n' $$ $! >>pids
		[ "$(wc -l <pids)" -gt 4 ] || exit 3
		wait`})
	w.reboot(setup{PluginBackoff: time.Millisecond})
	pids := w.lines("web/pids", 6)
	w.awaitDeaths(pids[:4])
	testkit.Until(t, "its pid", func() bool { return strconv.Itoa(w.plugin("web").ServicePID) == pids[4] })
	testkit.Equal(t, "back-off", []int{w.logged("exit status 3; it starts again after 1ms"), w.logged("again after 2ms")}, []int{1, 1})
	w.crash()
	w.awaitDeaths(pids)

	w.start(setup{})
	pids = w.lines("web/pids", 8)
	w.signal(syscall.SIGTERM)
	testkit.Equal(t, "exit status", w.exit(), 0)
	w.awaitDeaths(pids)
	testkit.Equal(t, "its output", strings.HasPrefix(w.read("log/plugins/web.log"), "[] web\n"), true)
}

func TestBrokenPluginIsReportedAndSkippedAndItsResultsWait(t *testing.T) {
	w := serving(t, setup{})
	record := map[string]string{"on_result": "cat >>events"}
	w.install("bad", record)
	w.install("good", record)
	w.reboot(setup{})
	testkit.Check(t, os.Chmod(w.home.Path("plugins/bad/on_result"), 0o600))
	w.reboot(setup{})
	w.run("true")
	w.lines("good/events", 1)
	bad, open := w.plugin("bad"), testkit.Call(alert.Open(w.home).Active()).OK(t)
	if bad.State != api.PluginBroken || !strings.Contains(bad.Problem, "not executable") || bad.Backlog != 1 || len(open) != 1 || open[0].Key != alert.PluginBroken {
		t.Fatalf("got %+v and %+v", bad, open)
	}
	w.install("bad", record)
	w.changePlugin(api.ChangePlugin{Action: api.RemovePlugin, Name: "good"})
	testkit.Equal(t, "states", []api.PluginState{w.plugin("bad").State, w.plugin("good").State}, []api.PluginState{api.PluginPending, api.PluginPending})
	w.reboot(setup{})
	testkit.Equal(t, "events", w.lines("bad/events", 1), w.lines("good/events", 1))
	testkit.Equal(t, "the removed one", w.plugin("good"), api.Plugin{})
	testkit.Equal(t, "alerts", len(testkit.Call(alert.Open(w.home).Active()).OK(t)), 0)
}

// digest gives the part of each event that does not vary.
func digest(t *testing.T, lines []string) (events []string) {
	t.Helper()
	for _, line := range lines {
		var e struct {
			Type   string
			Alert  struct{ Event, Key, Reason string }
			Result struct{ Kind, State, Output string }
		}
		testkit.Check(t, json.Unmarshal([]byte(line), &e))
		events = append(events, strings.Join(strings.Fields(fmt.Sprintln(e.Type, e.Alert.Event, e.Alert.Key, e.Alert.Reason, e.Result.Kind, e.Result.State, e.Result.Output)), " "))
	}
	return events
}

func TestHooksGetEveryEventAsDataAcrossACrash(t *testing.T) {
	w := serving(t, setup{})
	alerts := alert.Open(w.home)
	testkit.Check(t, alerts.Record(alert.Alert{Key: alert.MessageFailed, Reason: "before the plugin"}, "old"))
	const hook = "cat >>events; ! rm hang 2>/dev/null || exec sleep 600"
	w.install("ear", map[string]string{"on_alert": hook, "on_result": hook})
	w.install("deaf", map[string]string{"on_result": "echo $$ >>pids; exec sleep 600", "hook_timeout_seconds": "50ms"})
	w.reboot(setup{})

	w.run(`printf '$(touch x) "\377'; exit 2`)
	w.lines("ear/events", 1)
	testkit.Until(t, "the time limit", func() bool { return strings.Contains(w.plugin("deaf").Problem, "it was ended after 50ms") })
	w.awaitDeaths(strings.Fields(w.read("plugin-data/deaf/pids")))
	testkit.Until(t, "the hook's end", func() bool { return w.plugin("ear").Backlog == 0 })

	w.write("plugin-data/ear/hang", "")
	testkit.Call(alerts.Raise(alert.Alert{Key: alert.CrashLoop, Reason: "again", Detail: "private"})).OK(t)
	testkit.Until(t, "the hook to hang", func() bool { return !exists(w.home.Path("plugin-data/ear/hang")) })
	child := testkit.Call(w.Delegate(w.ctx, api.Delegate{Parent: "a", Prompt: "p", Dir: w.home.Dir})).OK(t).Task
	testkit.Call(w.CancelTask(w.ctx, child.ID)).OK(t)
	w.run("sleep 600")
	w.crash()
	testkit.Check(t, alerts.Resolve("", alert.CrashLoop))
	for _, a := range testkit.Call(alerts.Unarchived()).OK(t) {
		testkit.Check(t, alerts.Archive(a))
	}
	w.start(setup{})
	w.lines("ear/events", 6)
	w.flow("steps: {a: {run: exit 1}}")
	lines := w.lines("ear/events", 8)
	events := digest(t, lines)
	testkit.Equal(t, "events", events[:7], []string{
		"result command failed $(touch x) \"\ufffd", "alert raised crash-loop again", "alert raised crash-loop again",
		"result agent cancelled", "result command interrupted", "alert resolved crash-loop again", "result command failed",
	})
	testkit.Equal(t, events[7], strings.HasPrefix(events[7], "result workflow failed"), true)
	testkit.Equal(t, "the repeat", lines[2], lines[1])
	testkit.Equal(t, "detail given", strings.Contains(lines[1], "private"), false)
}

func TestExampleJournalRecordsEventsAndExpiresOldDays(t *testing.T) {
	w := serving(t, setup{})
	w.changePlugin(api.ChangePlugin{Action: api.InstallPlugin, Dir: testkit.Call(filepath.Abs("../../../deploy/plugins/journal")).OK(t)})
	testkit.Check(t, os.MkdirAll(w.home.Path("plugin-data/journal"), 0o700))
	for name, days := range map[string]int{"old": 92, "recent": 89} {
		w.write("plugin-data/journal/"+name+".jsonl", "")
		testkit.Check(t, os.Chtimes(w.home.Path("plugin-data/journal", name+".jsonl"), time.Time{}, time.Now().AddDate(0, 0, -days)))
	}
	w.reboot(setup{})
	testkit.Equal(t, "days kept", []bool{exists(w.home.Path("plugin-data/journal/old.jsonl")), exists(w.home.Path("plugin-data/journal/recent.jsonl"))}, []bool{false, true})
	w.result(w.run(`printf '%s' 'a\nb'`))
	testkit.Check(t, alert.Open(w.home).Record(alert.Alert{Key: alert.MessageFailed, Reason: "lost"}, "once"))
	var days string
	testkit.Until(t, "two events", func() bool {
		days = ""
		for _, day := range testkit.Call(os.ReadDir(w.home.Path("plugin-data/journal"))).OK(t) {
			days += w.read("plugin-data/journal/" + day.Name())
		}
		return strings.Count(days, "\n") == 2
	})
	testkit.Equal(t, "the journal", digest(t, slices.Collect(strings.Lines(days))), []string{`result command succeeded a\nb`, "alert raised message-failed lost"})
}
