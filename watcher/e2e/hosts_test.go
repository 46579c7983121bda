package e2e

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"rouse/daemon/home"
	"rouse/watcher/e2e/standin"
)

func TestSendToAnAgentOnAnotherHost(t *testing.T) {
	far := world(t)
	near := far.WithHome("near")
	near.Run(home.Daemon)
	refused(t, near.Try("send", "--to", "far/main", "hello"), "in no fleet")
	equal(t, "the exit code for a bad host", near.Try("send", "--to", "a.b/main", "hello").Code, 2)

	program, err := filepath.Abs("../../.tools/bin/nats-server")
	far.Must(err)
	ip := fmt.Sprintf("127.%d.%d.1", 1+rand.N(254), rand.N(255))
	far.Start(far.Command(program, "--jetstream", "--store_dir", far.Mkdir("nats"), "--addr", ip, "--port", "24222"))
	far.Configure(fmt.Sprintf("nats: {url: 'nats://%s:24222', host: far}\naccounts: {me: {role: owner, hosts: near}}", ip))
	near.Configure(fmt.Sprintf("nats: {url: 'nats://%s:24222', host: near}", ip))
	far.Kill(near.PID(home.Daemon))
	near.Run(home.Daemon)

	agent := far.NewStandIn("main", standin.Faults{}).Up()
	id := near.Rouse("send", "--to", "Far/main", "--key", "k", "--wait", "received", "hello")
	equal(t, "the id of a repeat", near.Rouse("send", "--to", "far/main", "--key", "k", "hello"), id)
	equal(t, "the answer", near.Rouse("send", "--to", "far/main", "--wait", "answered", "again"), agent.Ask("again"))
	contains(t, "the message", near.Rouse("show", id), "far/main")
	refused(t, near.Try("send", "--to", "far/other", "--wait", "answered", "hello"), `no agent named "other"`)
	// A host that is slow to look leaves the state out.
	near.Await("the fleet shows the agent", func() bool { return strings.Contains(near.Rouse("status", "--fleet"), "far/main  idle") })
}
