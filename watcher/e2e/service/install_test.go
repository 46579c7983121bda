package service

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
)

func (u *user) refused(cause string, args ...string) {
	u.t.Helper()
	result := u.Try(args...)
	equal(u.t, fmt.Sprint("the exit code of ", args), result.Code, 1)
	says(u.t, result.Stderr, cause)
}

func TestInstallTakesOverFromServeAndUninstallLeavesTheAgents(t *testing.T) {
	t.Parallel()
	u := login(t)
	u.Env = append(u.Env, "MY_TOKEN=hunter2")
	agent := u.NewClaude("main")
	u.own(u.Dir)
	up := u.Try(agent.UpArgs()...)
	u.Output(up)
	says(t, up.Stderr, "rouse service install", "ANTHROPIC_API_KEY", "MY_TOKEN", "--env-file")
	omits(t, up.Stderr, "hunter2", "dummy-key", "PATH")
	equal(t, "what a second up says", u.Try(agent.UpArgs()...).Stderr, "")
	pid, open := agent.PID(), u.beginTurn(agent, "work")

	served := u.PID(home.Watcher)
	u.Rouse("restart", "watcher")
	if rig.Alive(served) {
		t.Error("serve's watcher was not restarted")
	}

	// This host has no logind to ask.
	install := u.Try("service", "install")
	u.Output(install)
	says(t, install.Stderr, "sudo loginctl enable-linger "+account(u.uid), "MY_TOKEN")
	daemon, watcher := u.awaitUnit(daemonUnit, 0), u.awaitUnit(watcherUnit, 0)
	says(t, u.Rouse("doctor"), "installed for this home, and enabled", "enable-linger "+account(u.uid), "MY_TOKEN")
	for _, process := range u.Processes() {
		if argv, _ := process.CmdLine(); len(argv) > 1 && argv[1] == "serve" {
			t.Errorf("%q still runs", argv)
		}
	}
	u.endTurn(open)

	u.WriteProgram(u.Path("path", "loginctl"), "#!/bin/sh\necho \"$@\" > \"$HOME/loginctl\"\n")
	u.Must(os.Chmod(u.Path("path", "loginctl"), 0o755))
	omits(t, u.Try("service", "install").Stderr, "linger")
	says(t, rig.Read(u.Path("home", "loginctl")), "enable-linger "+account(u.uid))
	equal(t, "the pids after a second install", [2]int{u.unitPID(daemonUnit), u.unitPID(watcherUnit)}, [2]int{daemon, watcher})

	says(t, u.Rouse("service", "uninstall"), "main, pid "+strconv.Itoa(pid), u.Home.Dir)
	equal(t, "the files left", u.run("find", u.unitDir(), "-name", "rouse*"), "")
	if rig.Alive(daemon) || rig.Alive(watcher) {
		t.Error("a unit still runs")
	}
	says(t, u.Rouse("service", "uninstall"), "not installed")
	equal(t, "the agent's pid", agent.Up().PID(), pid)
	u.awaitAnswer(open)
	u.heard(agent, open.id)
}

func TestOddPathsAndOtherHomesWork(t *testing.T) {
	t.Parallel()
	const odd = "a b %h 100% $HOME ${X} é"
	for name, variables := range map[string][]string{"custom": {"ROUSE_HOME"}, "xdg": {"XDG_STATE_HOME", "XDG_CONFIG_HOME"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := login(t)
			plain := *u.Rig
			for _, variable := range variables {
				u.selectHome(variable + "=" + u.Path(odd+` "it's" \n`, variable))
			}
			u.CLI = filepath.Join(u.Mkdir(odd), "rouse")
			asRoot(t, rig.Program(""), "cp", "rouse", "roused", "rouse-hook", u.Path(odd))
			u.own(u.Dir)
			u.Rouse("service", "install")
			u.awaitUnit(daemonUnit, 0)
			u.awaitUnit(watcherUnit, 0)
			equal(t, "the answer", u.claude("main").Ask("[[say hello]]"), "hello")

			// The default home must leave these units alone.
			u.systemctl("stop", daemonUnit, watcherUnit)
			other := &user{Rig: &plain, t: t, uid: u.uid}
			equal(t, "the other home's answer", other.claude("other").Ask("[[say hi]]"), "hi")
			other.refused(u.Home.Dir, "service", "install")
			other.refused(u.Home.Dir, "service", "uninstall")
			equal(t, "the units' pids", u.unitPID(daemonUnit)+u.unitPID(watcherUnit), 0)
			u.systemctl("start", daemonUnit)
			other.Rouse("down", "--all", "--quit")
			equal(t, "the daemon's unit", u.property(daemonUnit, "ActiveState"), "active")
		})
	}
}

func TestInstallChangesNothingWhenItCannotWork(t *testing.T) {
	t.Parallel()
	u := login(t)
	noManager := &user{Rig: u.With("XDG_RUNTIME_DIR=" + u.Path("tmp")), t: t}
	noManager.refused("cannot reach your systemd user manager", "service", "install")

	u.Configure("monitor: [")
	u.own(u.Dir)
	u.refused(u.Home.ConfigFile, "service", "install")
	u.Must(os.Remove(u.Home.ConfigFile))

	byHand := u.Command(u.CLI, "watch")
	wait := u.Start(byHand)
	u.PID(home.Watcher)
	u.refused("started by hand", "service", "install")
	u.Must(byHand.Process.Signal(os.Interrupt))
	wait()

	const own = "[Service]\nExecStart=/bin/true\n"
	u.Write(u.unitDir(daemonUnit), own)
	u.own(u.Dir)
	u.refused("not a file that rouse wrote", "service", "install")
	equal(t, "the user's own unit", rig.Read(u.unitDir(daemonUnit)), own)
	equal(t, "the unit files", u.run("find", u.unitDir(), "-mindepth", "1"), u.unitDir(daemonUnit))
}
