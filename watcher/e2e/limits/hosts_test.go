package limits

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

// fleet starts a NATS server, makes this world the host near, and returns the agent main of the host far.
func (w world) fleet() *rig.Agent {
	w.t.Helper()
	program, err := filepath.Abs("../../../.tools/bin/nats-server")
	w.Must(err)
	ip := fmt.Sprintf("127.%d.%d.1", 1+rand.N(254), rand.N(255))
	w.background(program, "--jetstream", "--store_dir", w.Mkdir("nats"), "--addr", ip, "--port", "24222")
	far := w.WithHome("far")
	far.Configure(fmt.Sprintf("nats: {url: 'nats://%s:24222', host: far}\naccounts: {me: {role: owner, hosts: near}}", ip))
	w.Configure(fmt.Sprintf("nats: {url: 'nats://%s:24222', host: near}", ip))
	return far.NewStandIn("main", standin.Faults{})
}

// background starts a program that runs until it is killed, or the world ends.
func (w world) background(program string, args ...string) {
	w.t.Helper()
	command := exec.Command(program, args...)
	command.Env, command.Dir = w.Env, w.Dir
	w.Must(command.Start())
	go func() { _ = command.Wait() }()
}

func TestMessageAndAnswerOfOneMiBCrossToAnotherHost(t *testing.T) {
	w := shell(t, usual)
	far := w.fleet().Up()
	w.up()
	answer := strings.Repeat("<", miB-len("[[say ]]"))
	text := "[[say " + answer + "]]"
	w.refused(w.Begin(text+"<", "send", "--to", "far/main", "-")(), "1 MiB")
	equal(t, "the answer", w.Output(w.Begin(text, "send", "--to", "far/main", "--wait", "answered", "-")()), answer)
	equal(t, "the turns", len(far.Saw(standin.Prompted)), 1)
}
