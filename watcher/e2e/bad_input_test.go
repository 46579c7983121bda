package e2e

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

// refused checks that a command failed with an error that names the cause.
func refused(t *testing.T, result rig.Result, cause string) {
	t.Helper()
	if result.Code != 1 && result.Code != 2 {
		t.Errorf("want exit code 1 or 2 for %q, got %+v", cause, result)
	}
	contains(t, "the error", result.Stderr, cause)
}

func TestBadMessagesAreRefusedAndNeverStored(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	for text, cause := range map[string]string{
		"":              "empty",
		"\r\n \t\u200b": "empty",
		"caf\xe9":       "UTF-8",
		strings.Repeat("x", api.MaxMessageBytes+1): "1 MiB",
	} {
		refused(t, r.Begin(text, "send", "-")(), cause)
	}
	refused(t, r.Try("send", "caf\xe9"), "UTF-8")
	refused(t, r.Try("send", "--to", "nobody", "hello"), "nobody")
	refused(t, r.Try("send", "--wait", "soon", "hello"), "soon")
	refused(t, r.Try("show", "zzzzzzzzzz"), "zzzzzzzzzz")
	refused(t, r.Try("cancel", "zzzzzzzzzz"), "zzzzzzzzzz")
	for _, command := range []string{"down", "attach", "queue", "interrupt"} {
		refused(t, r.Try(command, "nobody"), "nobody")
	}
	equal(t, "exit code with no text", r.Try("send").Code, 2)
	equal(t, "exit code of an unknown command", r.Try("snd", "hello").Code, 2)

	id := agent.Send("good")
	r.AwaitMessage(id, api.Answered)
	framed(t, agent.Saw(standin.Prompted), id)
}

func TestFlagAfterTheTextNeverBecomesText(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	equal(t, "the output", r.Rouse("send", "[[say worked]]", "--wait", "answered"), "worked")
	equal(t, "exit code of an unknown flag", r.Try("send", "hello", "--wiat").Code, 2)
	agent.Ask("last")
	equal(t, "a flag reached the agent", strings.Contains(strings.Join(agent.Saw(standin.Prompted), ""), "--w"), false)
}

func TestUnsafeNamesAreRefused(t *testing.T) {
	r := world(t)
	for _, name := range []string{"../escape", "a/b", "a:b", "a.b", "a b", "%1", "a;b", "#{pid}", "é", strings.Repeat("n", 65), "watcher"} {
		refused(t, r.Try("up", "--detach", "--program", rig.Program("standin"), name), "name")
	}
	none(t, "agents", r.Status().Agents)
}

func TestUpNamesWhatIsMissing(t *testing.T) {
	r := world(t)
	refused(t, r.With("PATH="+r.Path("path")).Try("up", "--detach"), "tmux")
	refused(t, r.Try("up", "--detach", "--program", "/no/such/agent"), "/no/such/agent")
	refused(t, r.Try("up", "--detach", "--dir", "/no/such/dir"), "/no/such/dir")
	refused(t, r.Try("up", "--detach", "--kind", "eliza"), "eliza")
	r.Must(os.Remove(r.Path("path", "claude")))
	// With only tmux on PATH, no other installation can be found.
	r.Must(os.Symlink(r.LookPath("tmux"), r.Path("path", "tmux")))
	refused(t, r.With("PATH="+r.Path("path")).Try("up", "--detach"), "claude")
	none(t, "agents", r.Status().Agents)
}

func TestUpReportsAnAgentThatCannotStart(t *testing.T) {
	r := world(t)
	refused(t, r.Try("up", "--detach", "--", "--no-such-option"), "no-such-option")
}

// smallDisk puts the home on a disk of its own.
func smallDisk(t *testing.T, r *rig.Rig) (fill func() (makeRoom func())) {
	r.Must(syscall.Mount("tmpfs", r.Mkdir("rouse"), "tmpfs", 0, "size=8m,mode=700"))
	t.Cleanup(func() { _ = syscall.Unmount(r.Home.Dir, syscall.MNT_DETACH) })
	return func() func() {
		filler := r.Home.Path("filler")
		if err := os.WriteFile(filler, make([]byte, 9<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk did not fill: %v", err)
		}
		return func() { r.Must(os.Remove(filler)) }
	}
}

func TestAFullDiskIsAnAlertThatRingsAndGoesOut(t *testing.T) {
	r := world(t)
	fill := smallDisk(t, r)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	pushes := r.Path("pushes")
	// The watcher that starts on the full disk is the first to know of this channel.
	r.Configure("alerts: {command: 'echo $ROUSE_ALERT_KEY $ROUSE_ALERT_EVENT >> " + pushes + "'}")
	makeRoom := fill()
	r.Kill(r.PID(home.Watcher))
	r.Await("it has rung, and gone out", func() bool {
		open, _ := alert.Open(r.Home).Active()
		return len(open) == 1 && open[0].Told[alert.Bell].Raised.Outcome == alert.Sent && open[0].Told[alert.Command].Raised.Outcome == alert.Sent
	})
	contains(t, "the status", r.Rouse("status"), "alert disk-full")
	r.Kill(r.PID(home.Watcher))
	r.Kill(r.PID(home.Daemon))

	makeRoom()
	equal(t, "the answer afterwards", agent.Ask("[[say back]]"), "back")
	r.Await("the log tells of its end", func() bool { return strings.Contains(r.Rouse("log", "--all"), "news=resolved") })
	equal(t, "the pushes", rig.Read(pushes), "disk-full raised\ndisk-full resolved\n")
	r.Await("the record is on the disk", func() bool {
		records, _ := os.ReadDir(r.Home.Path("alerts", "history"))
		return len(records) == 1 && records[0].Type().IsRegular()
	})
}

func TestAServeThatStartsOnAFullDiskCanBeEndedLater(t *testing.T) {
	r := world(t)
	makeRoom := smallDisk(t, r)()
	ended := r.Begin("", "serve")
	r.Await("the watcher runs", func() bool { return r.Status().Watcher != nil })
	makeRoom()
	r.Await("both run, under a serve that can be found", func() bool {
		_, daemon := r.Home.Signer(home.Daemon.Keeper())
		_, watcher := r.Home.Signer(home.Watcher.Keeper())
		return daemon && watcher && r.Status().Daemon != nil
	})
	r.Rouse("down", "--all", "--quit")
	equal(t, "serve's exit code", ended().Code, 0)
}

func TestFullDiskRefusesNewMessagesAndLosesNone(t *testing.T) {
	r := world(t)
	fill := smallDisk(t, r)
	agent := r.NewStandIn("main", standin.Faults{Spin: true}).Up()
	open, queued := agent.Send("[[say open]]", "--wait", "received"), agent.Send("[[say queued]]")

	makeRoom := fill()
	refused(t, r.Begin(strings.Repeat("no room ", 10_000), "send", "-")(), "full")
	agent.Set(standin.Faults{})
	agent.AwaitEvents(standin.Answered, 1)

	makeRoom()
	equal(t, "the answer given on a full disk", r.AwaitMessage(open, api.Answered).Answer, "open")
	r.AwaitMessage(queued, api.Answered)
	after := agent.Send("after")
	r.AwaitMessage(after, api.Answered)
	framed(t, agent.Saw(standin.Prompted), open, queued, after)
}

func TestSecondInstanceIsRefused(t *testing.T) {
	r := world(t)
	daemon, watcher := r.Run(home.Daemon), r.Run(home.Watcher)
	refused(t, r.Start(r.Command(rig.Program("roused")))(), "already running")
	refused(t, r.Try("watch"), "already running")
	equal(t, "pids", []int{r.PID(home.Daemon), r.PID(home.Watcher)}, []int{daemon, watcher})
}

func TestDamagedEventFileIsReportedAndHoldsNothingUp(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{Spin: true}).Up()
	id := agent.Send("[[say intact]]", "--wait", "received")
	for _, payload := range []string{`{"hook_event_name":"Stop","last_assistant_message":"forg`, "\x00\xff\xfe", "", "[]"} {
		hook := r.Command(rig.Program("rouse-hook"), "Stop", "main")
		hook.Stdin = strings.NewReader(payload)
		equal(t, "how the hook ends", r.Start(hook)(), rig.Result{})
	}
	r.Await("the watcher's log names the damaged files", func() bool {
		return strings.Count(rig.Read(r.Home.LogFile(home.Watcher)), "damaged/Stop.") >= 3
	})
	equal(t, "state", r.Peek(id).State, api.Received)

	agent.Set(standin.Faults{})
	equal(t, "the answer", r.AwaitMessage(id, api.Answered).Answer, "intact")
	equal(t, "the next answer", agent.Ask("[[say next]]"), "next")
}
