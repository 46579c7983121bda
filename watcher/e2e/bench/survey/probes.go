package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"rouse/daemon/api"
	"rouse/daemon/home"
)

var probes = slices.Concat(longSession, views, messages, work, agents, watcherRoutes, restarts, upkeep)

var excused = []excuse{
	{"rouse attach", "it hands the terminal to tmux, and lasts as long as the person stays"},
	{"rouse watch", "it never ends; rouse restart watcher times its start"},
	{"rouse serve", "it never ends; rouse restart all times what it starts"},
	{"rouse service install", "it needs a systemd of its own, and reads no history beyond a restart's"},
	{"rouse service uninstall", "the same"},
}

// The agent long has a transcript of 50 MB in the full home, and of one turn in the empty one.
var longSession = []probe{
	command("send --to long --wait answered hello"),
	command("why long"),
	command("verdict long"),
	command("respawn long"),
	action("kill -9 of long, to its next answer", func(w *world) { w.long.Kill(); w.long.Ask("hello") }),
	action("kill -9 of long in a turn, to the answer", func(w *world) {
		id := w.long.Send("[[stall]]", "--wait", "received")
		w.long.Kill()
		w.AwaitMessage(id, api.Answered)
	}),
	action("down and up of long, to its next answer", func(w *world) { w.Rouse("down", "long"); w.long.Up().Ask("hello") }),
	action("restart of the watcher, to long's next answer", func(w *world) { w.Rouse("restart", "watcher"); w.long.Ask("hello") }),
	command("up $onLongSession").onlyOnce(),
}

var views = []probe{
	command("status"), command("status --line"), command("status --fleet"),
	command("why agent0"), command("verdict main"), command("queue agent0"), command("queue main"),
	command("report"), command("report --since 7d"),
	command("log main"), command("log --all"), command("log --since 10m main"),
	command("events --no-follow --since 10m"), command("events --no-follow"),
	command("metrics"), command("config"), command("completion bash"),
	command("alert list"), command("alert list --all"), command("alert test"),
	commandReading("mcp", ""),
	action("rouse top until it shows an agent", func(w *world) {
		top := w.NewPane("env", "-u", "TMUX", w.CLI, "top")
		top.AwaitText("agent9")
		w.Tmux("kill-pane", "-t", top.ID)
	}),
	route("GET /health"), route("GET /agents"), route("GET /agents/agent0/messages"), route("GET /hosts"),
	route("GET /report?since=$lastNight"), route("GET /system/slow"), route("GET /system/metrics"),
	action("GET /changes until it is open", func(w *world) {
		ctx, stop := context.WithCancel(w.Context())
		defer stop()
		if err := w.daemon.Changes(ctx, stop, func(api.AgentName) {}); !errors.Is(err, context.Canceled) {
			w.T.Fatalf("GET /changes: %v", err)
		}
	}),
}

var messages = []probe{
	command("send --to agent0 hello"), command("send --to agent1 --now hello"), command("send --to agent2 --expires 1h hello"),
	command("send --to main --wait answered hello"), command("send --to far/main hello"),
	command("show $answered"), command("cancel $queued"), command("interrupt $busy"),
	route("PUT /agents/main"), route("DELETE /agents/$registered"),
	route(`POST /agents/agent0/messages {"text":"hello","key":"$unique"}`),
	route(`POST /hosts/far/agents/main/messages {"text":"hello","key":"$unique"}`),
	route("GET /messages/$answered"), route("POST /messages/$queued/cancel"), route("POST /agents/$busy/interrupt"),
	route("POST /agents/main/sync"), route("POST /agents/agent0/sync"),
	route("POST /agents/unwatched/claim $ordered"),
	route(`POST /agents/main/printed {"source":"$delegated"}`),
}

var work = []probe{
	command("task run --wait -- true"), command("task list"), command("task show $task"), command("task wait $task"), command("task cancel $runningTask"),
	route(`POST /tasks {"command":["/bin/true"],"dir":"/"}`), route("GET /tasks"),
	route("GET /tasks/$task"), route("GET /tasks/$task/result"), route("POST /tasks/$runningTask/cancel"),

	command("delegate --to main --wait hello"), command("task show $delegated"), command("sandbox list"), command("sandbox remove --force $sandbox"),
	route(`POST /delegations {"parent":"main","prompt":"hello"}`), route("GET /sandboxes"), route(`POST /tasks/$sandbox/sandbox/remove {"force":true}`),

	commandReading("workflow run --wait -", quickWorkflow), command("workflow list"), command("workflow show $workflow"),
	command("workflow cancel $runningWorkflow"), command("workflow retry $failedWorkflow"),
	route("POST /workflows $runWorkflow"), route("GET /workflows"), route("GET /workflows/$workflow"), route("GET /workflows/$workflow/result"),
	route("GET /workflows/$workflow/changes?after=0"), route("GET /workflows/$workflow/steps/one"),
	route("POST /workflows/$runningWorkflow/cancel"), route("POST /workflows/$failedWorkflow/retry"),

	command("schedule add --in 9h --run true"), command("schedule list"), command("schedule list $oldestSchedule"), command("schedule remove $schedule"),
	route(`POST /schedules {"when":{"in":"9h","zone":"UTC"},"work":{"kind":"command","text":"true","dir":"/"}}`),
	route("GET /schedules"), route("GET /schedules/$oldestSchedule/runs"), route("DELETE /schedules/$schedule"),
}

var agents = []probe{
	command("up --detach $stopped"), command("down $running").then(up), command("suspend $running").then(resume), command("resume $suspended"),
	command("down --forget $spare"), command("respawn $running"), command("adopt $usersPane").onlyOnce(), command("answer $prompt deny"),
}

func up(w *world)     { w.main.Up() }
func resume(w *world) { w.Rouse("resume", "main") }

var watcherRoutes = []probe{
	watcherRoute("GET /health"), watcherRoute("GET /metrics"), watcherRoute("GET /agents"), watcherRoute("GET /agents/long"),
	watcherRoute("POST /agents/$stopped/up $up"), watcherRoute("POST /agents/$running/down").then(up), watcherRoute("POST /agents/$running/brake"),
	watcherRoute("DELETE /agents/$stoppedSpare"),
	watcherRoute(`POST /agents/$running/respawn {"pid":$pid}`), watcherRoute("POST /alerts/$prompt/answer"),
}

// All but the first two wait 2.5 s for further changes.
var restarts = []probe{
	command("restart watcher"),
	action("kill -9 of the daemon, until it serves again", func(w *world) { w.Kill(w.PID(home.Daemon)); w.PID(home.Daemon) }).onlyOnce(),
	command("restart --yes all").onlyOnce(),
	route("POST /system/restart").onlyOnce().then((*world).awaitRestart),
	command("plugin install --yes --wait $plugin").onlyOnce(),
	command("plugin list"), route("GET /plugins"),
	command("plugin disable --yes --wait $installed").onlyOnce(),
	command("plugin enable --yes --wait $installed").onlyOnce(),
	command("plugin remove --yes --wait $installed").onlyOnce(),
	route(`POST /plugins {"action":"install","dir":"$plugin"}`).onlyOnce().then((*world).awaitRestart),
}

// These come last, since they push the store out of the page cache, or change it.
var upkeep = []probe{
	command("doctor"), route("GET /system/check"),
	command("backup $backup").then(removeBackup), route(`POST /system/backup {"path":"$backup"}`).then(removeBackup),
	route(`POST /system/prune {"before":"2000-01-01T00:00:00Z"}`).noting("which finds nothing"),
	command("prune --older-than 364d").noting("which finds a day").onlyOnce(),
	command("schedule remove $oldestSchedule").onlyOnce(),
}

func removeBackup(w *world) { w.Must(os.Remove(w.expand("$backup"))) }
