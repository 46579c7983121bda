//go:build slow

package limits

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/e2e/bench/gauge"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

var ample = allowance{usual.bytes, 300}

func TestQueueHolds100000Messages(t *testing.T) {
	w := shell(t, ample)
	w.main.Set(standin.Faults{Dialog: standin.Question})
	w.up()
	first := w.main.Send("[[say first]]")
	w.repeat(100_000-1, func(int) error {
		_, err := w.daemon.Send(t.Context(), "main", api.Send{Text: "[[hold]]"})
		return err
	})
	w.refused(w.Try("send", "one more"), "100000")
	w.refused(w.Try("send", "--now", "one more"), "100000")
	equal(t, "the queue", len(rig.JSON[[]api.QueueEntry](w.Rig, "queue", "--limit", "200000")), 100_000)

	w.main.Set(standin.Faults{})
	equal(t, "the first answer", w.AwaitMessage(first, api.Answered).Answer, "first")
	w.main.Send("room again")
	w.refused(w.Try("send", "one more"), "100000")
}

func TestPluginHas20000FilesAnd256MiB(t *testing.T) {
	w := plugin(t, ample)
	// The manifest, the hook and the large one are three.
	for n := range 20_000 - 3 {
		w.Write(w.Path("plugin", fmt.Sprint(n)), "")
	}
	large := w.Path("plugin", "large")
	room := int64(256*miB - len(manifest) - len(rig.Read(w.Path("plugin", "hook"))))
	w.Write(large, "")
	w.Must(os.Truncate(large, room))
	w.Output(w.install())

	w.Must(os.Truncate(large, room+1))
	w.refused(w.install(), "256 MiB")
	w.Must(os.Truncate(large, 0))
	w.Write(w.Path("plugin", "further"), "")
	w.refused(w.install(), "20000 files")
	w.pluginIsActive()
}

func TestThousandAgentsLiveAnswerAndOutlastARestart(t *testing.T) {
	w := shell(t, ample)
	agents := []*rig.Agent{w.main.Up()}
	for n := 1; n < 1000; n++ {
		agents = append(agents, w.NewStandIn(api.AgentName(fmt.Sprint("agent", n)), standin.Faults{}).Up())
		if n%100 == 99 {
			w.logUse(fmt.Sprint(n+1, " agents"))
		}
	}
	w.refused(w.Try(w.NewStandIn("further", standin.Faults{}).UpArgs()...), "1000 agents")
	before := map[api.AgentName]int{}
	for _, agent := range w.Status().Agents {
		before[agent.Name] = agent.PID
	}
	equal(t, "the agents", len(before), 1000)

	w.Rouse("restart", "all")
	w.up().logUse("restarted")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	ids := make([]api.MessageID, len(agents))
	w.repeat(len(agents), func(n int) error {
		receipt, err := w.daemon.Send(ctx, agents[n].Name, api.Send{Text: fmt.Sprintf("[[say %d]]", n)})
		ids[n] = receipt.ID
		return err
	})
	for n, id := range ids {
		message, err := w.daemon.Message(ctx, id, api.Answered)
		w.Must(err)
		equal(t, "the answer of "+string(message.Agent), message.Answer, fmt.Sprint(n))
		equal(t, "its turns", len(agents[n].Saw(standin.Prompted)), 1)
	}
	w.logUse("all have answered")
	for _, agent := range w.Status().Agents {
		equal(t, "the pid of "+string(agent.Name), agent.PID, before[agent.Name])
	}
}

func (w world) logUse(when string) {
	daemon, _ := gauge.CPU(w.PID(home.Daemon))
	watcher, _ := gauge.CPU(w.PID(home.Watcher))
	w.t.Logf("%s %s: the daemon has run for %v, the watcher for %v", time.Now().Format(time.TimeOnly), when, daemon.Round(time.Millisecond), watcher.Round(time.Millisecond))
}
