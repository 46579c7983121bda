package main

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"rouse/watcher/e2e/rig"
)

var hookRow = row{
	name:   "hook",
	work:   "one hook with a 1 KB payload, from start to exit",
	rounds: 300,
	target: func(floor time.Duration) time.Duration { return floor * 5 / 2 },
	prepare: func(r *rig.Rig) []contender {
		events := r.Mkdir("state", "events", "main")
		kept := filepath.Join(events, "event")
		return []contender{
			{"floor: touch", timeHook(r, events, "", "touch", kept), beside},
			{"rouse-hook", timeHook(r, events, hookPayload, rig.Program("rouse-hook"), "Stop", "main", r.Path("state")), judged},
			{"baseline: bash with jq", timeHook(r, events, hookPayload, "bash", "-c", `jq -c . > "$0"`, kept), beside},
		}
	},
}

var hookPayload = `{"hook_event_name":"Stop","last_assistant_message":"` + strings.Repeat("x", 1000) + "\"}\n"

// timeHook runs a command that must leave one file in events, holding want.
func timeHook(r *rig.Rig, events, want, program string, args ...string) func() time.Duration {
	return func() time.Duration {
		command := r.Command(program, args...)
		command.Stdin = strings.NewReader(hookPayload)
		began := time.Now()
		r.Must(command.Run())
		took := time.Since(began)

		files, _ := filepath.Glob(filepath.Join(events, "*"))
		if len(files) != 1 || rig.Read(files[0]) != want {
			r.T.Fatalf("%s did not keep its payload; it left %q", program, files)
		}
		r.Must(os.Remove(files[0]))
		return took
	}
}
