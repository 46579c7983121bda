//go:build slow

package limits

import (
	"fmt"
	"os"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
	"rouse/watcher/internal/record"
)

func TestQueueToAnotherHostHolds100000Messages(t *testing.T) {
	w := shell(t, ample)
	far := w.fleet()
	w.up()
	send := func(text string) rig.Result { return w.Try("send", "--to", "far/main", text) }
	// The other host has its agent, and has yet to join.
	away := w.WithHome("far")
	joined := rig.Read(away.Home.ConfigFile)
	away.Configure("")
	far.Up()
	first := api.MessageID(w.Output(send("[[say first]]")))
	w.repeat(100_000-1, func(int) error {
		_, err := w.daemon.SendTo(t.Context(), "far", "main", api.Send{Text: "[[hold]]"})
		return err
	})
	w.refused(send("one more"), "100000")
	w.stillWorks()

	away.Configure(joined)
	away.Rouse("restart", "daemon")
	equal(t, "the first answer", w.AwaitMessage(first, api.Answered).Answer, "first")
	w.Output(send("room again"))
}

func TestBacklogWithNoDaemonHolds1000BatchesAndThenOnlyAMessages(t *testing.T) {
	w := shell(t, ample)
	// With no `rouse serve`, the daemon stays down.
	start := func(program home.Program, args ...string) int {
		w.background("/bin/sh", append([]string{"-c", ample.script(`"$0"`)}, args...)...)
		return w.PID(program)
	}
	daemon := start(home.Daemon, rig.Program("roused"))
	start(home.Watcher, rig.Program("rouse"), "watch")
	pane := w.main.Up().Pane()
	id := w.main.Send("[[run until test -e go; do sleep 0.05; done]] [[say kept]]", "--wait", "received")
	w.main.AwaitEvents(standin.Called, 1)
	w.Await("the daemon has the call", func() bool { return len(w.Peek(id).Calls) > 0 })

	folder := record.Of(w.Home, "main")
	held := func() int {
		files, _ := os.ReadDir(folder.Path("outbox"))
		return len(files)
	}
	sealed := func() int {
		r, err := folder.Load()
		w.Must(err)
		return int(r.Sealed)
	}
	w.Await("the daemon has all batches", func() bool { return held() == 0 })
	base := sealed()
	w.Kill(daemon)
	w.Write(w.main.Path("go"), "")

	fullest := 0
	for turns := 1; sealed()-base <= 1000; turns++ {
		w.main.AwaitEvents(standin.Answered, turns)
		// A turn of its own, so that there are no fewer batches than turns.
		last := sealed()
		pane.AwaitBox("")
		pane.Submit(fmt.Sprint("typed ", turns))
		w.Await("the turn is in a batch", func() bool { return sealed() > last })
		if before, now, after := sealed()-base, held(), sealed()-base; after <= 1000 {
			equal(t, fmt.Sprint("whether ", now, " are all of ", before, " batches"), now >= before, true)
			fullest = now
		}
	}
	t.Logf("the backlog was last seen whole at %d batches", fullest)
	w.Await("the typed turns are dropped", func() bool { return held() < 100 })
	start(home.Daemon, rig.Program("roused"))
	equal(t, "the answer", w.AwaitMessage(id, api.Answered).Answer, "kept")
	w.stillWorks()
}

func TestLast50RespawnsAreKept(t *testing.T) {
	w := running(t)
	var killed []int
	oldest := func(n int) int { return rig.JSON[record.Respawn](w.Rig, "why", "--respawn", fmt.Sprint(n)).PID }
	for len(killed) < 51 {
		killed = append(killed, w.main.Kill())
		if w.stillWorks(); len(killed) == 50 {
			equal(t, "the 50th of 50", oldest(50), killed[0])
		}
	}
	equal(t, "the 50th of 51", oldest(50), killed[1])
	w.refused(w.Try("why", "--respawn", "51"), "50 respawns")
}
