package main

import (
	"flag"
	"fmt"
	"os/exec"
	"time"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

var bigStore = flag.String("store", "", "the database that the daemon's bench left, for the queries row")

var queriesRow = row{
	name:   "queries",
	work:   "a command from start to exit, on 1,000,000 old messages and 10,000 owed to 10 agents",
	rounds: 100,
	target: func(time.Duration) time.Duration { return 25 * time.Millisecond },
	prepare: func(r *rig.Rig) []contender {
		if *bigStore == "" {
			r.T.Fatalf("the queries row needs -store, as `make bench` gives it")
		}
		r.Must(r.Home.Create())
		r.Must(exec.CommandContext(r.Context(), "cp", *bigStore, r.Home.Database()).Run())
		for n := range 10 {
			// A dialog keeps the queue as long as it is.
			r.NewStandIn(api.AgentName(fmt.Sprint("agent", n)), standin.Faults{Dialog: standin.Question}).Up()
		}
		timeCommand := func(args ...string) func() time.Duration {
			return func() time.Duration {
				began := time.Now()
				r.Rouse(args...)
				return time.Since(began)
			}
		}
		return []contender{
			{"floor: rouse --version", timeCommand("--version")},
			{"rouse queue, which lists 1,000", timeCommand("queue", "agent0")},
			{"rouse status", timeCommand("status")},
			{"rouse why", timeCommand("why", "agent0")},
			{"rouse report, with the old ones before its period", timeCommand("report", "--since", "30m")},
		}
	},
}
