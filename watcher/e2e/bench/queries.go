package main

import (
	"flag"
	"time"

	"rouse/watcher/e2e/bench/gauge"
	"rouse/watcher/e2e/rig"
)

var history = flag.String("history", "", "the home that rouse/daemon/internal/bench/history made, for the queries row")

var queriesRow = row{
	name:   "queries",
	work:   "a command from start to exit, on 1,000,000 old messages and 10,000 owed to 10 agents",
	rounds: 100,
	target: func(time.Duration) time.Duration { return 25 * time.Millisecond },
	prepare: func(r *rig.Rig) []contender {
		if *history == "" {
			r.T.Fatalf("the queries row needs -history, as `make bench` gives it")
		}
		gauge.Inherit(r, *history)
		gauge.StartOwed(r)
		timeCommand := func(args ...string) func() time.Duration {
			return func() time.Duration {
				began := time.Now()
				r.Rouse(args...)
				return time.Since(began)
			}
		}
		return []contender{
			{"floor: rouse --version", timeCommand("--version"), beside},
			{"rouse queue, which lists 1,000", timeCommand("queue", "agent0"), judged},
			{"rouse status", timeCommand("status"), judged},
			{"rouse why", timeCommand("why", "agent0"), judged},
			{"rouse report, of the last 12 hours", timeCommand("report"), beside},
		}
	},
}
