package meter

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
)

var (
	start  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	budget = config.Budget{Tokens: 100, Period: 100 * time.Minute}
)

func line(minute int, id string, tokens kinds.Tokens) kinds.Event {
	return kinds.Event{At: start.Add(time.Duration(minute) * time.Minute), Usage: kinds.Usage{Response: id, Tokens: tokens}}
}

func count(a *Account, events ...kinds.Event) {
	for _, event := range events {
		r := a.Reader("a", start)
		a.Count(r, r.Cursor(""), event, budget.Period)
	}
}

func TestEachResponseCountsOnceThroughRepeatsRestartsAndForks(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var account Account
		var want kinds.Tokens
		history := []kinds.Event{line(-1, "before rouse", kinds.Tokens{Input: 1000})}
		count(&account, history...)
		for n := 1; n <= 30; n++ {
			tokens := kinds.Tokens{Input: 1 + random.Int64N(9), CacheRead: random.Int64N(99), CacheWrite: random.Int64N(9)}
			for range 1 + random.IntN(3) {
				tokens.Output += random.Int64N(2)
				history = append(history, line(n, strconv.Itoa(n), tokens))
				count(&account, history[len(history)-1], kinds.Event{})
				stored, err := json.Marshal(account)
				if account = (Account{}); err != nil || json.Unmarshal(stored, &account) != nil {
					t.Fatal("the account was not stored", err)
				}
			}
			if want = want.Plus(tokens); random.IntN(5) == 0 {
				account.Reader("a", start).Move("a fork")
				count(&account, history...)
			}
		}
		if got := account.Read(budget, start); got.Tokens != want || got.Spent != want.Counted() {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

func TestBudgetCountsNoCacheReadsAndOnlyItsPeriod(t *testing.T) {
	var account Account
	spent := func(minute int, want int64, exhausted bool) {
		t.Helper()
		if got := account.Read(budget, line(minute, "", kinds.Tokens{}).At); got.Spent != want || got.Exhausted() != exhausted {
			t.Fatalf("at minute %d: got %+v, want %d", minute, got, want)
		}
	}
	count(&account, line(1, "1", kinds.Tokens{Input: 30, CacheWrite: 30, CacheRead: 9000}), line(50, "2", kinds.Tokens{Output: 39}))
	spent(50, 99, false)
	count(&account, line(60, "3", kinds.Tokens{Output: 1}))
	spent(100, 100, true)
	spent(101, 40, false)
	refill := start.Add(102 * time.Minute)
	account.Refill(refill)
	count(&account, line(101, "read late", kinds.Tokens{Output: 50}), line(103, "4", kinds.Tokens{Output: 5}))
	account.Refill(refill)
	spent(103, 5, false)
	for minute := range 5000 {
		count(&account, line(200+minute, "", kinds.Tokens{Output: 1}))
	}
	if len(account.Spent) > slicesPerPeriod+1 {
		t.Fatalf("%d slices are kept", len(account.Spent))
	}
}
