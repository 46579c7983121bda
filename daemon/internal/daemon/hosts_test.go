package daemon

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/fleet/natsd"
	"rouse/daemon/internal/testkit"
)

const trusting = "accounts: {me: {role: owner, hosts: [x, y, z]}}"

func natsServer(t *testing.T) *natsd.Server {
	t.Helper()
	t.Parallel()
	server := natsd.New(t.TempDir())
	t.Cleanup(server.Kill)
	return server
}

// host starts a daemon of that name, with the agent "a".
func host(t *testing.T, server *natsd.Server, name, accounts string) *world {
	t.Helper()
	w := newWorld(t)
	w.write("config.yaml", fmt.Sprintf("nats: {url: 'nats://%s', host: %s}\n%s", server.Address(), name, accounts))
	w.start(setup{})
	testkit.Check(t, w.Register(w.ctx, "a"))
	return w
}

func (w *world) sendTo(host api.HostName, agent api.AgentName, text string) api.MessageID {
	w.t.Helper()
	return testkit.Call(w.SendTo(w.ctx, host, agent, api.Send{Text: text, Key: fmt.Sprintf("%.20s", text)})).OK(w.t).ID
}

func (w *world) fate(id api.MessageID, until api.State) api.Message {
	w.t.Helper()
	return testkit.Call(w.Message(w.ctx, id, until)).OK(w.t)
}

func (w *world) failsWith(id api.MessageID, words string) {
	w.t.Helper()
	if m := w.fate(id, api.Answered); m.State != api.Failed || !strings.Contains(m.Reason, words) {
		w.t.Fatalf("the message is %s: %s; want a failure with %q", m.State, m.Reason, words)
	}
}

// pickUp awaits the next message of "a", and takes it as far as received.
func (w *world) pickUp() (d api.Delivery, text string) {
	w.t.Helper()
	testkit.Until(w.t, "a delivery", func() bool {
		next := w.sync().Delivery
		if next != nil {
			d = *next
		}
		return next != nil
	})
	text = testkit.Call(w.Claim(w.ctx, "a", d)).OK(w.t).Text
	w.sync(fact(api.TurnReceived, d))
	return d, text
}

func answered(d api.Delivery, text string) api.Fact {
	f := fact(api.TurnAnswered, d)
	f.Text = text
	return f
}

func (w *world) awaitMailed() {
	w.t.Helper()
	// Letters go in order, so this one's fate says that those before it have left.
	w.failsWith(w.sendTo("z", "nobody", fmt.Sprint(w.keys.Add(1))), "no agent named")
}

func TestMessageOfTheLargestSizeGoesOutOnceTheServerIsThere(t *testing.T) {
	server := natsServer(t)
	x, y := host(t, server, "X", ""), host(t, server, "y", trusting)
	text := strings.Repeat("é\n", api.MaxMessageBytes/3) + "."
	id := x.sendTo("Y", "a", text)
	testkit.Equal(t, "a repeat", x.sendTo("y", "a", text), id)
	testkit.Call(x.SendTo(x.ctx, "y", "a", api.Send{Text: "other", Key: fmt.Sprintf("%.20s", text)})).Fails(t, api.Conflict, "other text")
	testkit.Equal(t, "cut off", testkit.Call(x.Fleet(x.ctx)).OK(t).Problem != "", true)
	testkit.Equal(t, "its own host", x.fate(x.sendTo("x", "a", "local"), "").Host, "")
	x.crash()
	x.start(setup{})
	testkit.Equal(t, "state", x.fate(id, "").State, api.Queued)

	testkit.Check(t, server.Start(x.ctx))
	d, got := y.pickUp()
	testkit.Equal(t, "the text is whole", got == text, true)
	testkit.Equal(t, "state", x.fate(id, api.Received).State, api.Received)
	y.sync(answered(d, text+text))
	m := x.fate(id, api.Answered)
	testkit.Equal(t, "the end", []any{m.Host, m.State, m.Answer == text+text}, []any{api.HostName("y"), api.Answered, true})

	cancelled := x.sendTo("y", "a", "never mind")
	testkit.Call(x.Cancel(x.ctx, cancelled)).OK(t)
	testkit.Equal(t, "state", x.fate(cancelled, api.Answered).State, api.Cancelled)
	testkit.Equal(t, "pruned", testkit.Call(x.Prune(x.ctx, time.Now())).OK(t).Messages, 2)
}

func TestHostsAreHeldToTheirAccounts(t *testing.T) {
	server := natsServer(t)
	testkit.Check(t, server.Start(t.Context()))
	x, y, z := host(t, server, "x", ""), host(t, server, "y", "accounts: {guest: {agents: [a, b], hosts: X}}"), host(t, server, "z", "")
	testkit.Check(t, y.Register(y.ctx, "private"))
	x.failsWith(x.sendTo("y", "b", "1"), `no agent named "b"`)
	x.failsWith(x.sendTo("y", "private", "2"), "may not message")
	x.failsWith(testkit.Call(x.SendTo(x.ctx, "y", "a", api.Send{Text: "3", Now: true})).OK(t).ID, "only an owner")
	z.failsWith(z.sendTo("y", "a", "4"), "y refuses z")
	testkit.Call(x.SendTo(x.ctx, "y", "a", api.Send{Text: "/compact", Command: true})).Fails(t, api.Invalid, "only for an agent on this host")
	x.sendTo("absent", "a", "5")
	x.sendTo("y", "a", "6")
	_, text := y.pickUp()
	testkit.Equal(t, "the first to arrive", text, "6")
	testkit.Equal(t, "the fleet", testkit.Call(x.Fleet(x.ctx)).OK(t), api.Fleet{Self: "x", Hosts: []api.Host{
		{Name: "absent", Problem: "it is not connected", Unsettled: 1},
		{Name: "x", Version: "dev", Agents: []api.HostAgent{{Name: "a"}}},
		{Name: "y", Version: "dev", Unsettled: 1, Agents: []api.HostAgent{{Name: "a"}}},
		{Name: "z", Problem: "z refuses x, which is not among the hosts of any of its accounts"},
	}})
}

func TestServerThatLostItsStoreLosesNoMessageAndNoAnswer(t *testing.T) {
	server := natsServer(t)
	testkit.Check(t, server.Start(t.Context()))
	x, y := host(t, server, "x", ""), host(t, server, "y", trusting)
	host(t, server, "z", trusting)
	wipe := func() {
		server.Kill()
		testkit.Check(t, os.RemoveAll(server.Store()))
		testkit.Check(t, server.Start(t.Context()))
	}
	y.crash()
	ids := []api.MessageID{x.sendTo("y", "a", "0"), x.sendTo("y", "a", "1")}
	x.awaitMailed()
	wipe()
	ids = append(ids, x.sendTo("y", "a", "2"))
	y.start(setup{})
	for i := range ids {
		d, text := y.pickUp()
		testkit.Equal(t, "text", text, fmt.Sprint(i))
		if i == len(ids)-1 {
			x.crash()
		}
		y.sync(answered(d, "re "+text))
	}
	y.awaitMailed()
	wipe()
	x.start(setup{})
	for i, id := range ids {
		testkit.Equal(t, "answer", x.fate(id, api.Answered).Answer, fmt.Sprint("re ", i))
	}

	// A host that has lost its own database may have run the message.
	last := x.sendTo("y", "a", "3")
	y.pickUp()
	x.fate(last, api.Received)
	y.crash()
	x.reboot(setup{FleetRecheck: 20 * time.Millisecond})
	host(t, server, "y", trusting)
	x.failsWith(last, "no longer knows it")
}

func TestCredentialsAndTLSComeFromTheConfigAndStayOutOfTheLog(t *testing.T) {
	server, w := natsServer(t), newWorld(t)
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Check(t, err)
	self := &x509.Certificate{IPAddresses: []net.IP{server.IP}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	w.write("cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: testkit.Call(x509.CreateCertificate(rand.Reader, self, self, public, private)).OK(t)})))
	w.write("key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Call(x509.MarshalPKCS8PrivateKey(private)).OK(t)})))
	cert, key := w.home.Path("cert"), w.home.Path("key")
	server.Config = fmt.Sprintf("tls {cert_file: %[1]q, key_file: %[2]q, ca_file: %[1]q, verify: true, timeout: 30}\nauthorization {token: s3cret-right, timeout: 30}", cert, key)
	testkit.Check(t, server.Start(t.Context()))
	own := fmt.Sprintf("cert_file: %q, key_file: %q", cert, key)
	for settings, problem := range map[string]string{
		"url: 'tls://%s', token: s3cret-right, " + own:                        "certificate",
		"url: 'tls://me:s3cret-wrong@%s', ca_file: " + cert + ", " + own:      "Authorization Violation",
		"url: 'tls://%s', token: s3cret-right, ca_file: " + cert + ", " + own: "",
	} {
		w.write("config.yaml", "nats: {host: x, "+fmt.Sprintf(settings, server.Address())+"}")
		w.start(setup{})
		testkit.Until(t, "the outcome of "+settings, func() bool {
			got := testkit.Call(w.Fleet(w.ctx)).OK(t).Problem
			return strings.Contains(got, problem) && (got == "") == (problem == "")
		})
		w.crash()
	}
	w.write("config.yaml", "nats: {host: x, url: 'tls://me:s3cret/x@example.invalid'}")
	w.launch(setup{})
	w.exitsWith(78, "bad value for nats.url")
	testkit.Equal(t, "secrets in the log", w.logged("s3cret"), 0)
}
