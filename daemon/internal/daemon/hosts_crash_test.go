package daemon

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

var killSeed = flag.Uint64("kill-seed", 6, "seeds the kills among three hosts")

// untilServed repeats a call across the restarts of its daemon.
func untilServed[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for {
		if reply, err := call(); api.KindOf(err) != api.Unavailable || ctx.Err() != nil {
			return reply, err
		}
		<-time.After(5 * time.Millisecond)
	}
}

// echo plays the watcher and the agent "a" until ctx ends, and returns what it was given.
func echo(ctx context.Context, c api.Client, progress *atomic.Int64) (given []string, err error) {
	for facts := []api.Fact(nil); ; {
		order, err := untilServed(ctx, func() (api.Order, error) { return c.Sync(ctx, "a", facts) })
		if facts = nil; err != nil {
			return given, err
		}
		if order.Delivery == nil {
			<-time.After(5 * time.Millisecond)
			continue
		}
		claim, err := untilServed(ctx, func() (api.Claim, error) { return c.Claim(ctx, "a", *order.Delivery) })
		if api.KindOf(err) == api.Conflict {
			continue // The next daemon is not connected yet.
		} else if err != nil {
			return given, err
		}
		given, facts = append(given, claim.Text), []api.Fact{fact(api.TurnReceived, *order.Delivery), answered(*order.Delivery, "re "+claim.Text)}
		progress.Add(1)
	}
}

func TestThousandMessagesAmongThreeHostsSurviveKills(t *testing.T) {
	const messages, kills = 1000, 24
	server, names := natsServer(t), []api.HostName{"x", "y", "z"}
	ctx, cancel := context.WithTimeout(t.Context(), 8*testkit.Patience)
	var working sync.WaitGroup
	defer working.Wait()
	defer cancel()
	testkit.Check(t, server.Start(ctx))
	var hosts []*world
	for _, name := range names {
		hosts = append(hosts, host(t, server, string(name), trusting))
		hosts[len(hosts)-1].ctx = ctx
	}
	// A letter that a dying server took is found missing at the next connect or recheck.
	restarted := setup{FleetRecheck: 2 * time.Second}
	random := rand.New(rand.NewPCG(*killSeed, 1))
	var progress atomic.Int64
	var sending sync.WaitGroup
	want, given := map[string][]string{}, make([][]string, len(hosts))
	ids := make([]map[api.MessageID]string, len(hosts))
	for i, w := range hosts {
		var targets []api.HostName
		var texts []string
		for n := i; n < messages; n += len(hosts) {
			to := names[(i+1+random.IntN(2))%len(names)]
			route := fmt.Sprint(names[i], ">", to)
			targets, texts = append(targets, to), append(texts, fmt.Sprint(route, " ", n))
			want[route] = append(want[route], texts[len(texts)-1])
		}
		ids[i] = map[api.MessageID]string{}
		working.Go(func() {
			var err error
			if given[i], err = echo(ctx, w.Client, &progress); ctx.Err() == nil {
				t.Error(err)
			}
		})
		sending.Go(func() {
			for n, text := range texts {
				// Sends keep pace with deliveries, so that the kills meet both.
				for int(progress.Load())+100 < n*len(hosts) && ctx.Err() == nil {
					<-time.After(5 * time.Millisecond)
				}
				receipt, err := untilServed(ctx, func() (api.Receipt, error) { return w.SendTo(ctx, targets[n], "a", api.Send{Text: text, Key: text}) })
				if err != nil {
					t.Error(err)
					return
				}
				ids[i][receipt.ID] = text
			}
		})
	}
	working.Go(sending.Wait)
	killed := make([]int, len(hosts)+2)
	for kill := range kills {
		at := int64(kill*messages/kills + random.IntN(messages/kills))
		testkit.Until(t, fmt.Sprint("delivery ", at), func() bool { return progress.Load() >= at })
		victim := random.IntN(len(hosts) + 2)
		killed[victim]++
		if victim < len(hosts) {
			hosts[victim].crash()
			hosts[victim].start(restarted)
		} else {
			if server.Kill(); victim > len(hosts) {
				testkit.Check(t, os.RemoveAll(server.Store()))
			}
			testkit.Check(t, server.Start(ctx))
		}
	}
	t.Log("kills of each host, of the server, and of the server with its store:", killed)
	sending.Wait()
	for i, w := range hosts {
		for id, text := range ids[i] {
			testkit.Equal(t, "the answer", w.fate(id, api.Answered).Answer, "re "+text)
		}
	}
	cancel()
	working.Wait()
	got := map[string][]string{}
	for _, text := range slices.Concat(given...) {
		route, _, _ := strings.Cut(text, " ")
		got[route] = append(got[route], text)
	}
	testkit.Equal(t, "deliveries", []int{int(progress.Load()), len(ids[0]) + len(ids[1]) + len(ids[2])}, []int{messages, messages})
	testkit.Equal(t, "what each agent was given, by sender", got, want)
}
