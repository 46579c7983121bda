package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
)

const programs = `
monitor: {watcher: {frozen_seconds: 6, turn_hung_seconds: 6, paste_response_grace_seconds: 6, unstick_window_seconds: 0.5, orchestrator_dead_threshold_seconds: 7}}
generic:
  bash:
    start: echo start $ROUSE_SESSION >> starts; PS1='ready> ' bash --norc
    resume: echo resume $ROUSE_SESSION >> starts; PS1='ready> ' bash --norc
    ready: ^ready> $
    dialog: \(y/n\)
    bracketed_paste: true
    settle_seconds: 0.1
  loop:
    start: while printf 'say> '; read -r line; do eval "$line"; done
    ready: 'say>'
    wait_for_signal: true
    settle_seconds: 0.1
`

func newGeneric(r *rig.Rig, program string) *rig.Agent {
	r.Configure(programs)
	agent := r.NewClaude("main")
	agent.Flags = []string{"--kind", "generic", "--program", program}
	return agent.Up()
}

func TestAShellIsGivenEachMessageOnceAndAnswersWithItsOutput(t *testing.T) {
	r := world(t)
	agent := newGeneric(r, "bash")
	equal(t, "the answer", agent.Ask("echo $((6 * 7))"), "42")
	equal(t, "the answer to two lines", agent.Ask("echo 'a\tb' | tr '\t' -\necho ü"), "a-b\nü")
	equal(t, "the answer to keys", agent.Ask("echo 'x\x1b[201~\x03\x04\x15y'"), "x[201~y")

	id := agent.Send("echo ran >> effects; sleep 600", "--wait", "received")
	next := agent.Send("echo next")
	r.Await("it has taken effect", func() bool { return rig.Read(agent.Path("effects")) != "" })
	r.Kill(r.PID(home.Watcher))
	agent.Kill()
	r.AwaitMessage(id, api.Interrupted)
	equal(t, "the next answer", r.AwaitMessage(next, api.Answered).Answer, "next")
	equal(t, "the effects", rig.Read(agent.Path("effects")), "ran\n")
	equal(t, "the starts", rig.Read(agent.Path("starts")), fmt.Sprintf("start %s\nresume %[1]s\n", agent.Status().Session))

	contains(t, "the refusal", r.Try("delegate", "anything").Stderr, "generic")
	agent.Send("exit")
	r.Await("it stays stopped", func() bool { return agent.Status().State == "stopped" })
}

func TestASilentGenericAgentIsLeftToWorkAndAFrozenOneIsNot(t *testing.T) {
	r := world(t)
	agent := newGeneric(r, "bash")
	pid := agent.PID()
	id := agent.Send("sleep 10; read -r; read -rp 'sure (y/n) '; echo finished", "--wait", "received")
	agent.Pane().Write("typed ahead\r")
	r.Await("it needs a person", func() bool { return agent.Status().State == "blocked" })
	agent.Pane().Write("y\r")
	contains(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "finished")

	id = agent.Send("echo sleeping; sleep 600", "--wait", "received")
	agent.Pane().AwaitText("\nsleeping")
	r.Rouse("interrupt")
	r.AwaitMessage(id, api.Interrupted)
	equal(t, "the pid", agent.PID(), pid)

	var shell int
	_, err := fmt.Sscan(agent.Ask("echo $$"), &shell)
	r.Must(err)
	r.Freeze(shell)
	r.AwaitMessage(agent.Send("echo never"), api.Interrupted)
	equal(t, "the answer after the respawn", agent.Ask("echo back"), "back")
}

func TestAGenericAgentSignalsTheEndOfItsTurnAndTakesOneLine(t *testing.T) {
	r := world(t)
	agent := newGeneric(r, "loop")
	id := agent.Send(`(until [ -e go ]; do sleep 0.05; done; touch "$ROUSE_HEARTBEAT") & echo begun`, "--wait", "received")
	r.Never("the turn ends unsignalled", 2*time.Second, func() bool { return r.Peek(id).State.Settled() })
	r.Write(agent.Path("go"), "")
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "begun")
	equal(t, "the answer by hook", agent.Ask("echo shown; echo meant | "+rig.Program("rouse-hook")+" Stop"), "meant")
	for _, text := range []string{"touch one\ntouch two", "touch one # " + strings.Repeat("x", 5000)} {
		contains(t, "the reason", r.AwaitMessage(agent.Send(text), api.Failed).Reason, "bracketed_paste")
	}
	equal(t, "whether a part was run", rig.Exists(agent.Path("one")), false)
}

func TestAnAnswerInPlainTextIsNotTakenWhileItIsBeingWritten(t *testing.T) {
	r := world(t)
	agent := newGeneric(r, "loop")
	id := agent.Send("mkfifo gate; (printf 'first half, '; touch begun; cat gate) | " + rig.Program("rouse-hook") + " Stop &")
	r.Await("the first half is written", func() bool { return rig.Exists(agent.Path("begun")) })
	r.Never("the message is answered", time.Second, func() bool { return r.Peek(id).State == api.Answered })
	r.Write(agent.Path("gate"), "second half")
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "first half, second half")
}

func TestAnAnswerInPlainTextThatItsAgentsEndCutShortIsNotStored(t *testing.T) {
	for name, end := range map[string]func(*rig.Rig, *rig.Agent){
		"killed":  func(_ *rig.Rig, agent *rig.Agent) { agent.Kill() },
		"stopped": func(r *rig.Rig, agent *rig.Agent) { r.Rouse("down"); agent.Up() },
	} {
		t.Run(name, func(t *testing.T) {
			r := world(t)
			agent := newGeneric(r, "loop")
			id := agent.Send("(printf 'first half, '; sleep 600) | "+rig.Program("rouse-hook")+" Stop", "--wait", "received")
			r.Await("the first half is written", func() bool {
				files, _ := filepath.Glob(filepath.Join(r.Home.Dir, "events", "main", "Stop.*"))
				return len(files) == 1 && rig.Read(files[0]) != ""
			})
			end(r, agent)
			equal(t, "the answer", r.AwaitMessage(id, api.Interrupted).Answer, "")
			equal(t, "an answer just before a clean exit", agent.Ask("echo whole | "+rig.Program("rouse-hook")+" Stop; exit"), "whole")
		})
	}
}
