package record

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func numbers(batches []Batch) (all []int64) {
	for _, batch := range batches {
		all = append(all, batch.Number)
	}
	return all
}

func TestAfterACrashTheOutboxHoldsWhatWasSealed(t *testing.T) {
	folder := Of(home.At(t.TempDir()), "a")
	outbox, err := folder.Outbox(0)
	must(t, err)
	for n := int64(7); n <= 12; n++ {
		must(t, outbox.Add(Batch{Number: n, Facts: []api.Fact{{Text: fmt.Sprint(n)}}}))
	}
	must(t, outbox.Drop(outbox.Batches[:1:1]))
	must(t, os.WriteFile(folder.Path("outbox", numberedName(8)), []byte(`{"num`), 0o600))
	must(t, os.WriteFile(folder.Path("outbox", "."+numberedName(13)+"123"), []byte(`{"num`), 0o600))

	outbox, err = folder.Outbox(11)
	if err == nil || !strings.Contains(err.Error(), "8.json is damaged") || !slices.Equal(numbers(outbox.Batches), []int64{9, 10, 11}) {
		t.Fatalf("got %v, %v", numbers(outbox.Batches), err)
	}
	// What was not sealed must not come back when its number is.
	outbox, err = folder.Outbox(12)
	if _, facts := outbox.Head(); err != nil || len(facts) != 3 || facts[0].Text != "9" || facts[2].Text != "11" {
		t.Fatalf("got %+v, %v", facts, err)
	}
}

// backlog returns random turns, cut into batches at random, and the turns that
// the daemon must hear of.
func backlog(random *rand.Rand) (batches []Batch, needed map[api.TurnID]bool) {
	var facts []api.Fact
	needed, parked := map[api.TurnID]bool{}, true
	for n := range 40 {
		start := api.Fact{Kind: api.TurnStarted, Turn: api.TurnID(fmt.Sprint("t-", n)), Internal: random.IntN(4) == 0}
		if random.IntN(6) == 0 {
			start = api.Fact{Kind: api.TurnReceived, Turn: api.TurnID(fmt.Sprint("m-", n))}
		}
		end := []api.FactKind{api.TurnAnswered, api.TurnAnswered, api.TurnAnswered, api.TurnFailed, api.TurnInterrupted, api.TurnBroken}[random.IntN(6)]
		if n == 39 {
			end = api.ToolEnded
		}
		byPerson := start.Kind == api.TurnStarted && !start.Internal
		needed[start.Turn] = start.Kind == api.TurnReceived || end == api.TurnBroken || n == 39 || parked && byPerson
		parked = end == api.TurnBroken || parked && !byPerson
		facts = append(append(facts, start), slices.Repeat([]api.Fact{{Kind: api.ToolStarted, Turn: start.Turn}}, random.IntN(3))...)
		facts = append(facts, api.Fact{Kind: end, Turn: start.Turn})
	}
	for len(facts) > 0 {
		n := min(len(facts), 1+random.IntN(2))
		batches, facts = append(batches, Batch{Number: int64(len(batches)), Facts: facts[:n]}), facts[n:]
	}
	return batches, needed
}

func TestASurplusIsWholeTurnsThatNothingDependsOn(t *testing.T) {
	total := 0
	for seed := range uint64(500) {
		batches, needed := backlog(rand.New(rand.NewPCG(seed, 0)))
		spare := numbers(surplus(batches))
		total += len(spare)
		dropped := map[api.TurnID]bool{}
		for _, batch := range batches {
			drop := slices.Contains(spare, batch.Number)
			for _, fact := range batch.Facts {
				if before, seen := dropped[fact.Turn]; drop && needed[fact.Turn] || seen && before != drop {
					t.Fatalf("seed %d: of %s, which is needed: %t, some was dropped", seed, fact.Turn, needed[fact.Turn])
				}
				dropped[fact.Turn] = drop
			}
		}
	}
	if total < 5000 {
		t.Errorf("only %d batches were ever dropped", total)
	}
}

func TestABacklogIsCappedAndOneThatCannotShrinkIsSeldomSearched(t *testing.T) {
	outbox := &Outbox{folder: Of(home.At(t.TempDir()), "a")}
	searches := 0
	add := func(kind api.FactKind, turn int) {
		fact := api.Fact{Kind: kind, Turn: api.TurnID(fmt.Sprint("t-", turn)), Internal: true}
		outbox.Batches = append(outbox.Batches, Batch{Number: int64(turn<<20 + len(outbox.Batches)), Facts: []api.Fact{fact}})
		before := outbox.kept
		must(t, outbox.Drop(outbox.Surplus()))
		if outbox.kept != before {
			searches++
		}
	}
	for turn := range MaxBacklog {
		add(api.TurnStarted, turn)
		add(api.TurnAnswered, turn)
		if len(outbox.Batches) > MaxBacklog {
			t.Fatalf("%d batches wait", len(outbox.Batches))
		}
	}
	for range 10 * MaxBacklog {
		add(api.ToolStarted, MaxBacklog)
	}
	if len(outbox.Batches) != 10*MaxBacklog || searches > 40 {
		t.Errorf("%d batches are left, after %d searches", len(outbox.Batches), searches)
	}
}
