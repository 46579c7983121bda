package daemon

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

func TestKillsDuringSendsLoseAndRepeatNothing(t *testing.T) {
	const clients, kills = 8, 8
	w := serving(t, setup{})
	var acknowledged atomic.Int64
	var done atomic.Bool
	var sending sync.WaitGroup
	ids := make([][]api.MessageID, clients)
	for client := range clients {
		sending.Go(func() {
			for !done.Load() && w.ctx.Err() == nil {
				text := fmt.Sprintf("%d %d", client, len(ids[client]))
				if receipt, err := w.Send(w.ctx, "a", api.Send{Text: text, Key: text}); err == nil {
					ids[client] = append(ids[client], receipt.ID)
					acknowledged.Add(1)
					continue
				}
				<-time.After(time.Millisecond)
			}
		})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range kills {
		goal := acknowledged.Load() + 1 + random.Int64N(200)
		testkit.Until(t, "more sends", func() bool { return acknowledged.Load() >= goal })
		w.crash()
		w.start(setup{})
	}
	done.Store(true)
	sending.Wait()

	queue := testkit.Call(w.Queue(w.ctx, "a", api.MaxQueued)).OK(t)
	testkit.Equal(t, "count", queue.Total, len(queue.Messages))
	stored := make([][]api.MessageID, clients)
	for _, entry := range queue.Messages {
		client := testkit.Call(strconv.Atoi(entry.Preview[:1])).OK(t)
		testkit.Equal(t, "text", entry.Preview, fmt.Sprintf("%d %d", client, len(stored[client])))
		stored[client] = append(stored[client], entry.ID)
	}
	for client := range clients {
		// The last send may be stored although its reply was lost.
		testkit.Equal(t, "ids", stored[client][:min(len(stored[client]), len(ids[client]))], ids[client])
	}
}

// ordeal is a world whose daemons die at chosen writes, and whose clients
// repeat a call until it is answered.
type ordeal struct {
	*world
	deaths []int
	died   int
}

func (o *ordeal) revive() {
	for {
		s := setup{SettleLimit: time.Millisecond}
		if len(o.deaths) > 0 {
			s.DieAt, o.deaths = o.deaths[0], o.deaths[1:]
		}
		if o.launch(s) {
			return
		}
		testkit.Equal(o.t, "exit status", o.exit(), -1)
		o.died++
	}
}

func insist[V any](o *ordeal, call func() (V, error)) V {
	o.t.Helper()
	for {
		value, err := call()
		if api.KindOf(err) != api.Unavailable {
			return testkit.Call(value, err).OK(o.t)
		}
		testkit.Equal(o.t, "exit status", o.exit(), -1)
		o.died++
		o.revive()
	}
}

// owe leaves a crashed daemon's work: an open turn, a queue and an orphan.
func owe(w *world) (first api.Delivery, orphan api.TaskID) {
	w.start(setup{})
	testkit.Check(w.t, w.Register(w.ctx, "a"))
	first = w.begin("first")
	w.send("second")
	orphan = w.run("echo ran >>runs; " + endless("orphan"))
	w.child("orphan")
	w.crash()
	return first, orphan
}

// endure goes through a boot, a continuation, a failure, a pause that cuts a
// task, and the boot after it. It returns how often the daemon died.
func endure(t *testing.T, deaths ...int) int {
	o := &ordeal{world: newWorld(t), deaths: deaths}
	first, orphan := owe(o.world)
	orphaned := o.child("orphan")
	o.revive()

	var pasted []string
	sync := func(facts ...api.Fact) api.Order {
		return insist(o, func() (api.Order, error) { return o.Sync(o.ctx, "a", facts) })
	}
	deliver := func(order api.Order) api.Delivery {
		claim := insist(o, func() (api.Claim, error) { return o.Claim(o.ctx, "a", *order.Delivery) })
		pasted = append(pasted, claim.Text)
		return *order.Delivery
	}
	broken := fact(api.TurnBroken, first)
	broken.Break = &api.Break{Reason: "it died", Landed: true}
	continued := deliver(sync(broken))
	run := o.script("echo ran >>cut-runs; sleep 600")
	cut := insist(o, func() (api.Task, error) { return o.RunTask(o.ctx, run) }).ID

	o.signal(syscall.SIGTERM)
	if o.exit() != 0 {
		o.died++
	}
	o.revive()

	testkit.Equal(t, "order after the pause", *sync(broken).Delivery, api.Delivery{Turn: first.Turn, Attempt: 2, Continuation: true})
	second := deliver(sync(fact(api.TurnAnswered, continued)))
	testkit.Equal(t, "last order", sync(fact(api.TurnFailed, second)), api.Order{})
	testkit.Equal(t, "pastes", pasted, []string{broken.Break.Continuation(), "second"})
	message := insist(o, func() (api.Message, error) { return o.Message(o.ctx, api.MessageID(first.Turn), "") })
	testkit.Equal(t, "state", message.State, api.Answered)
	testkit.Equal(t, "attempts", message.Attempts, 2)
	for _, id := range []api.TaskID{orphan, cut} {
		testkit.Equal(t, "task", insist(o, func() (api.Task, error) { return o.Task(o.ctx, id) }).State, api.TaskInterrupted)
	}
	testkit.Until(t, "one alert and no process", func() bool {
		insist(o, func() (api.Health, error) { return o.Health(o.ctx) })
		return len(testkit.Call(alert.Open(o.home).List()).OK(t)) == 1 && orphaned.Gone() && !taskRuns(cut)
	})
	if o.read("runs") != "ran\n" || len(o.read("cut-runs")) > len("ran\n") {
		t.Fatal("a task ran twice")
	}
	o.crash()
	return o.died
}

func taskRuns(id api.TaskID) bool {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		if env, _ := os.ReadFile("/proc/" + process.Name() + "/environ"); strings.Contains(string(env), "ROUSE_TASK="+string(id)+"\x00") {
			return true
		}
	}
	return false
}

func TestCrashAtEachWriteAndAgainInItsRecoveryLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	// A recovery writes its claims, then one end for each of two orphans.
	const recoverySides = 6
	// The first daemon runs to the end of the pause, the second from there on.
	for _, spared := range [][]int{nil, {0}} {
		side := 1
		for ; endure(t, append(spared, side)...) > 0; side++ {
			for again := 1; again <= recoverySides; again++ {
				t.Run(fmt.Sprint(spared, side, again), func(t *testing.T) {
					deaths := slices.Concat(spared, []int{side, again})
					t.Parallel()
					endure(t, deaths...)
				})
			}
		}
		if side < 10 {
			t.Fatalf("only %d crashes were injected", side-1)
		}
	}
}
