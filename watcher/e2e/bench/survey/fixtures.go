package main

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

const quickWorkflow = "steps: {one: {run: 'true'}}"

// fixtures make what a probe's $name stands for, anew for each round.
var fixtures = map[string]func(*world) string{
	"unique":    func(*world) string { return rand.Text() },
	"lastNight": func(*world) string { return time.Now().Add(-12 * time.Hour).UTC().Format(time.RFC3339) },
	"backup":    func(w *world) string { return w.Path("backup.db") },

	"queued":   func(w *world) string { return w.Rouse("send", "--to", "agent0", "hello") },
	"answered": func(w *world) string { return string(w.AwaitMessage(w.main.Send("hello"), api.Answered).ID) },
	"ordered":  (*world).ordered,

	"task":        func(w *world) string { return w.finished(w.Rouse("task", "run", "--", "true")) },
	"runningTask": func(w *world) string { return w.Rouse("task", "run", "--", "sleep", "600") },
	"delegated":   func(w *world) string { return w.finished(w.Rouse("delegate", "--to", "main", "hello")) },
	"sandbox": func(w *world) string {
		return w.finished(w.Rouse("delegate", "--to", "main", "--worktree", "[[run touch work]]"))
	},

	"workflow":        func(w *world) string { return w.endedWorkflow(quickWorkflow) },
	"failedWorkflow":  func(w *world) string { return w.endedWorkflow("steps: {one: {run: 'false'}}") },
	"runningWorkflow": func(w *world) string { return w.startWorkflow("steps: {one: {run: sleep 600}}") },
	"runWorkflow": func(w *world) string {
		return encode(w, api.RunWorkflow{File: api.WorkflowFile{Path: "quick", Content: []byte(quickWorkflow)}, Dir: "/"})
	},

	"schedule": (*world).addSchedule,
	"oldestSchedule": func(w *world) string {
		w.addSchedule()
		all := rig.JSON[[]api.Schedule](w.Rig, "schedule list")
		return string(slices.MinFunc(all, func(a, b api.Schedule) int { return strings.Compare(string(a.ID), string(b.ID)) }).ID)
	},

	"registered": func(w *world) string { w.Must(w.daemon.Register(w.Context(), "spare")); return "spare" },
	"spare":      func(w *world) string { return string(w.NewStandIn("spare", standin.Faults{}).Up().Name) },
	"stoppedSpare": func(w *world) string {
		w.NewStandIn("spare", standin.Faults{}).Up()
		w.Rouse("down", "spare")
		return "spare"
	},

	// These are all main, in some state.
	"busy":      func(w *world) string { w.main.Send("[[stall]]", "--wait", "received"); return "main" },
	"running":   func(w *world) string { w.main.Up(); return "main" },
	"stopped":   func(w *world) string { w.Rouse("down", "main"); return "main" },
	"suspended": func(w *world) string { w.Rouse("suspend", "main"); return "main" },
	"pid":       func(w *world) string { return strconv.Itoa(w.main.PID()) },
	"up":        (*world).upRequest,
	"prompt":    (*world).prompt,

	"usersPane": func(w *world) string {
		pane := w.In(w.Mkdir("users")).NewPane(rig.ClaudeProgram())
		pane.AwaitText(rig.PromptMark)
		w.Await("it has a status file", func() bool { return rig.Exists(w.ClaudePath("sessions", strconv.Itoa(pane.PID())+".json")) })
		return pane.ID + " adopted"
	},
	"onLongSession": func(w *world) string { return strings.Join(w.onLongSession("second").UpArgs()[1:], " ") },

	"plugin": (*world).writePlugin,
	"installed": func(w *world) string {
		if !strings.Contains(w.Rouse("plugin", "list"), "quiet") {
			w.Rouse("plugin", "install", "--yes", "--wait", w.writePlugin())
		}
		return "quiet"
	},
}

func (w *world) expand(line string) string {
	return os.Expand(line, func(name string) string { return fixtures[name](w) })
}

func encode[T any](w *world, value T) string {
	text, err := json.Marshal(value)
	w.Must(err)
	return string(text)
}

func (w *world) finished(task string) string {
	w.Rouse("task", "wait", task)
	w.awaitRest()
	return task
}

func (w *world) startWorkflow(file string) string {
	return w.Output(w.Begin(file, "workflow", "run", "-")())
}

func (w *world) endedWorkflow(file string) string {
	ended, err := w.daemon.WaitWorkflow(w.Context(), api.WorkflowID(w.startWorkflow(file)))
	w.Must(err)
	return string(ended.ID)
}

func (w *world) addSchedule() string {
	return w.Rouse("schedule", "add", "--in", "9h", "--run", "true")
}

// ordered is a delivery that no watcher will claim.
func (w *world) ordered() string {
	const name = "unwatched"
	order, err := w.daemon.Sync(w.Context(), name, nil)
	w.Must(err)
	if d := order.Delivery; d != nil {
		_, err = w.daemon.Sync(w.Context(), name, []api.Fact{{Kind: api.TurnAnswered, At: time.Now(), Turn: d.Turn, Attempt: d.Attempt}})
		w.Must(err)
	}
	receipt, err := w.daemon.Send(w.Context(), name, api.Send{Text: "hello"})
	w.Must(err)
	return encode(w, api.Delivery{Turn: api.TurnID(receipt.ID), Attempt: 1})
}

func (w *world) upRequest() string {
	var stored struct{ Spec record.Spec }
	w.Must(json.Unmarshal([]byte(rig.Read(w.Home.Path("agents", "main", "record.json"))), &stored))
	return encode(w, supervise.Up{Spec: stored.Spec, Env: w.Env})
}

// prompt is the alert about a permission prompt, which only the real agent has.
func (w *world) prompt() string {
	agent := w.NewClaude("asker").Up()
	w.Await("its last prompt is over", func() bool { return agent.Status().State == "idle" })
	agent.Send("[[run " + rig.GuardedCommand + " " + rand.Text() + "]]")
	w.Await("there is an alert about a prompt", func() bool {
		open, _ := alert.Open(w.Home).Active()
		i := slices.IndexFunc(open, func(a alert.Alert) bool { return a.Prompt != "" && a.ID != w.lastPrompt })
		if i >= 0 {
			w.lastPrompt = open[i].ID
		}
		return i >= 0
	})
	return string(w.lastPrompt)
}

func (w *world) writePlugin() string {
	w.Write(w.Path("plugin", "plugin.yaml"), "name: quiet\non_alert: hook\non_result: hook\n")
	w.Must(os.WriteFile(w.Path("plugin", "hook"), []byte("#!/bin/sh\n"), 0o700))
	return w.Path("plugin")
}

func (w *world) standIn(name api.AgentName) *rig.Agent { return w.NewStandIn(name, standin.Faults{}) }
