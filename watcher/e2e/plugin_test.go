package e2e

import (
	"os"
	"testing"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

func TestPluginFromGitIsAppliedByARestartThatTouchesNoAgent(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	pid := agent.PID()
	repo := r.Mkdir("a repo; $(touch x)")
	r.Write(repo+"/plugin.yaml", "name: greeter\nreconcile: greet\n")
	r.Write(repo+"/greet", "#!/bin/sh\nrouse send --to main --key once --wait answered hello >/dev/null && touch greeted\n")
	r.Must(os.Chmod(repo+"/greet", 0o700))
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "first"}, {"tag", "v1"}, {"rm", "greet"}, {"commit", "-m", "second"}} {
		r.Output(r.Start(r.In(repo).Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...))())
	}
	refused(t, r.Try("plugin", "install", "file://"+repo), "no such file")
	refused(t, r.Try("plugin", "install", "nowhere"), "neither a folder nor a git URL")
	refused(t, r.Try("plugin", "install", "ext::touch "+r.Path("ran")), "not allowed")
	refused(t, r.Try("plugin", "install", "--", "--upload-pack=touch "+r.Path("ran")+" a:b"), "git cannot fetch")
	equal(t, "an address was run", rig.Exists(r.Path("ran")), false)

	equal(t, "the output", r.Rouse("plugin", "install", "file://"+repo, "--ref", "v1", "--wait"), "greeter is installed")
	r.Await("the plugin has its answer", func() bool { return rig.Exists(r.Home.Path("plugin-data", "greeter", "greeted")) })
	equal(t, "the agent's pid", agent.PID(), pid)

	r.Rouse("task", "run", "--", "sleep", "600")
	refused(t, r.Try("plugin", "disable", "greeter", "--wait"), "a shell task is running")
	contains(t, "the listing", r.Rouse("plugin", "list"), "greeter  "+string(api.PluginPending))
	refused(t, r.Try("plugin", "remove", "greeter2"), "no plugin named")
}
