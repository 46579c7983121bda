package e2e

import (
	"path/filepath"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestTaskCommands(t *testing.T) {
	r := world(t)
	r.Run(home.Daemon)
	shell := r.In(r.Mkdir("project")).With("GREETING=hello")
	equal(t, "a script's output", shell.Rouse("task", "run", "--wait", "--", `echo "$GREETING" "$PWD"`), "hello "+shell.WorkDir)
	equal(t, "a program's output", shell.Rouse("task", "run", "--wait", "--", "echo", "$GREETING;", "--wait"), "$GREETING; --wait")
	refused(t, r.Try("task", "run", "--wait", "--", "exit 3"), "failed (exit 3)")
	equal(t, "the exit code without --", r.Try("task", "run", "ls", "--json").Code, 2)

	id := r.Rouse("task", "run", "--key", "k", "--", "sleep", "600")
	equal(t, "the id of a repeat", r.Rouse("task", "run", "--key", "k", "--", "sleep", "600"), id)
	equal(t, "the exit code of a wait that times out", r.Try("task", "wait", id, "--timeout", "50ms").Code, 124)
	contains(t, "the listing", r.Rouse("task", "list"), id+"  running")
	r.Rouse("task", "cancel", id)
	contains(t, "the task", r.Rouse("task", "show", id), "cancelled")
	refused(t, r.Try("task", "wait", id), "cancelled")
}

func TestBackupAndPruneWhileTheDaemonRuns(t *testing.T) {
	r := world(t)
	r.Run(home.Daemon)
	r.Rouse("task", "run", "--wait", "--", "true")
	r.Rouse("backup", "copy.db")
	contains(t, "the backup", rig.Read(filepath.Join(r.WorkDir, "copy.db")), "SQLite format 3")
	refused(t, r.Try("backup", "copy.db"), "already exists")
	equal(t, "the exit code of a prune with no unit", r.Try("prune", "--older-than", "30").Code, 2)
	equal(t, "old work", rig.JSON[api.Pruned](r, "prune", "--older-than", "30d"), api.Pruned{})
	equal(t, "all work", rig.JSON[api.Pruned](r, "prune", "--older-than", "1ms"), api.Pruned{Tasks: 1})
}

func TestRestartAsksAboutTasksAndTouchesNoAgent(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	pid, daemon, watcher := agent.PID(), r.PID(home.Daemon), r.PID(home.Watcher)
	task := r.Rouse("task", "run", "--", "while ! test -e "+r.Path("done")+"; do sleep 0.05; done")
	refused(t, r.Try("restart", "all"), task)

	restarted := r.Begin("", "restart", "all", "--yes")
	client := api.NewClient(r.Home.DaemonSocket())
	defer client.Close()
	r.Await("the daemon pauses", func() bool { health, _ := client.Health(r.Context()); return health.Pausing })
	r.Write(r.Path("done"), "")
	r.Output(restarted())
	equal(t, "processes that were kept", []bool{agent.PID() == pid, r.PID(home.Daemon) == daemon, r.PID(home.Watcher) == watcher}, []bool{true, false, false})
	r.Rouse("task", "wait", task)
	agent.Ask("still there?")
}

func TestRestartIsRefusedWhereNothingWouldStartTheNextProcess(t *testing.T) {
	r := world(t)
	for name, program := range map[string]home.Program{"daemon": home.Daemon, "watcher": home.Watcher} {
		pid := r.Run(program)
		refused(t, r.Try("restart", name), "nothing would start")
		equal(t, "the pid", r.PID(program), pid)
	}
}
