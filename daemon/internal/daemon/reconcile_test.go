package daemon

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

func TestBootWaitsForTheSandboxesAndHasReconciledTheSchedulesBefore(t *testing.T) {
	// Not parallel: a fork elsewhere would hold this git open for writing.
	w := newWorld(t)
	w.clock("00:30")
	w.start(setup{})
	testkit.Check(t, w.Register(w.ctx, "a"))
	w.schedule(hourly, command("true"))
	testkit.Call(w.Delegate(w.ctx, api.Delegate{Parent: "a", Prompt: "p", Dir: testkit.Repo(t), Worktree: true})).OK(t)
	w.crash()
	w.clock("01:00")
	w.write("git", "#!/bin/sh\nfrom=$PWD; cd \"$ROUSE_HOME\"; touch asked; "+untilGo+"\ncd \"$from\"; exec "+testkit.Call(exec.LookPath("git")).OK(t)+` "$@"`)
	w.env = []string{"PATH=" + w.home.Dir + ":" + os.Getenv("PATH")}
	w.start(setup{})
	testkit.Until(t, "the sweep", func() bool { return exists(w.home.Path("asked")) })
	testkit.Equal(t, "ready during the sweep", w.health().PlatformsReady, false)
	testkit.Equal(t, "schedule reconciles", w.logged("slots passed while the daemon was down"), 1)
	w.write("go", "")
	testkit.Until(t, "platformsReady", func() bool { return w.health().PlatformsReady })
}

func TestChildOfATaskStartsNoPlatformAndNoPluginService(t *testing.T) {
	c := chatting(t, setup{})
	c.install("busy", map[string]string{"service": "echo $$ >>pids; exec sleep 600"})
	c.reboot(setup{PluginBackoff: time.Hour})
	c.lines("busy/pids", 1)
	connects := c.logged("the platform is connected")
	task := testkit.Call(c.Delegate(c.ctx, api.Delegate{Parent: "a", Prompt: "p"})).OK(t).Task
	// A child inherits the home, so that is where a daemon of its own would start.
	testkit.Equal(t, "a second daemon is up", c.launch(setup{}), false)
	c.reply(task.Agent.Child, "done")
	c.result(task.ID)
	testkit.Equal(t, "services", len(c.lines("busy/pids", 1)), 1)
	testkit.Equal(t, "connects", c.logged("the platform is connected"), connects)
}
