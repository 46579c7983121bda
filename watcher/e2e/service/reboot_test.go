package service

import (
	"os"
	"slices"
	"testing"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"rouse/daemon/api"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
)

// It is not parallel, since a new boot id is the whole host's.
func TestEveryAgentComesBackOnItsSessionAfterAReboot(t *testing.T) {
	for name, shutDown := range map[string]func(*user){
		"power cut": func(*user) {},
		"shutdown": func(u *user) {
			u.systemctl("exit")
			u.Await("the service manager has stopped everything", func() bool { return !rig.Alive(u.manager.Process.Pid) })
			equal(u.t, "the respawns during the shutdown", u.Status().Agents[0].Respawns, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := login(t)
			u.Rouse("service", "install")
			keep := []string{"--env-file", u.envFile()}
			busy, idle, stopped := u.claude("busy", keep...), u.claude("idle", keep...), u.claude("stopped", keep...)
			u.Rouse("down", "stopped")
			earlier := idle.Send("remember this")
			u.AwaitMessage(earlier, api.Answered)
			open := u.beginTurn(busy, "deploy")
			first, second := busy.Send("first in the queue"), busy.Send("second in the queue")
			before := map[*rig.Agent]rig.AgentStatus{busy: busy.Status(), idle: idle.Status()}

			shutDown(u)
			u.cutPower()
			newBootID(u)
			u.boot()

			u.awaitAnswer(open)
			u.AwaitMessage(second, api.Answered)
			// A shutdown ends the call too, and the agent may live to record its failure.
			if told := u.AwaitRequest(model.Continuation).Messages; name != "shutdown" || !sawCallFail(told) {
				says(t, told.Prompt(), open.call)
			}
			u.heard(busy, open.id, open.id+".1", first, second)
			u.heard(idle, earlier)
			for agent, old := range before {
				now := agent.Status()
				equal(t, "the session of "+string(agent.Name), now.Session, old.Session)
				if now.PID == old.PID || rig.Alive(old.PID) {
					t.Errorf("%s was not restarted: pid %d, then %d", agent.Name, old.PID, now.PID)
				}
			}
			equal(t, "the agent that was down", stopped.Status().State, "stopped")
		})
	}
}

// sawCallFail reports whether a call has a failure of its own, and not the one that a resume makes up.
func sawCallFail(conversation model.Conversation) bool {
	return slices.ContainsFunc(conversation, func(message model.Message) bool {
		return slices.ContainsFunc(message.Content, func(block model.Block) bool {
			return block.IsError && !block.Result.Mentions("outcome is unknown")
		})
	})
}

func newBootID(u *user) {
	const bootID = "/proc/sys/kernel/random/boot_id"
	path := "/run/boot-" + uuid.NewString()
	u.Must(os.WriteFile(path, []byte(uuid.NewString()+"\n"), 0o444))
	u.Must(unix.Mount(path, bootID, "", unix.MS_BIND, ""))
	u.t.Cleanup(func() { u.Must(unix.Unmount(bootID, unix.MNT_DETACH)) })
}
