package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"rouse/daemon/api"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
)

type streamed struct{ Event, ID, Reason, Cursor string }

// eventsIn checks each whole line against the contract.
func eventsIn(r *rig.Rig, text string) (events []streamed) {
	r.T.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../shared/event.schema.json")
	r.Must(err)
	for line := range strings.Lines(text[:strings.LastIndex(text, "\n")+1]) {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
		r.Must(err)
		r.Must(schema.Validate(value))
		var e streamed
		r.Must(json.Unmarshal([]byte(line), &e))
		events = append(events, e)
	}
	return events
}

func TestEventsAndMetricsTellOfARespawn(t *testing.T) {
	r := world(t)
	// The port is taken at first, which must not keep the watcher from its work.
	// The kernel hands out none so low, so no other socket gets it once it is free.
	squatter, err := net.Listen("tcp", "127.0.0.1:19464")
	r.Must(err)
	t.Cleanup(func() { _ = squatter.Close() })
	r.Configure(fmt.Sprintf("metrics: {listen: %d}", squatter.Addr().(*net.TCPAddr).Port))
	out, err := os.Create(r.Path("events"))
	r.Must(err)
	follower := r.Command(r.CLI, "events", "--since", "1h")
	follower.Stdout = out
	r.Must(follower.Start())
	t.Cleanup(func() { _, _, _ = follower.Process.Kill(), follower.Wait(), out.Close() })

	agent := r.NewStandIn("main", standin.Faults{}).Up()
	r.Await("the doctor names the port", func() bool { return strings.Contains(r.Try("doctor").Stdout, "address already in use") })
	r.Must(squatter.Close())
	id := agent.Send("[[stall]]", "--wait", "received")
	agent.Kill()
	r.AwaitMessage(id, api.Answered)
	agent.Send("[[fail 401]]")
	r.Rouse("task", "run", "--wait", "--", "true")
	for _, name := range []string{"task.ended", "hold.started", "alert.raised"} {
		r.Await("the stream has "+name, func() bool { return strings.Contains(rig.Read(out.Name()), name) })
	}

	events := eventsIn(r, rig.Read(out.Name()))
	var steps []string
	for _, e := range events {
		if e.ID == string(id) {
			steps = append(steps, strings.TrimPrefix(e.Event, "message."))
		}
	}
	equal(t, "the message's events", steps, []string{"queued", "sent", "received", "retrying", "answered"})
	at := slices.IndexFunc(events, func(e streamed) bool { return e.Event == "agent.respawned" && e.Reason == "process-exited" })
	if at < 0 {
		t.Fatalf("there is no respawn in %+v", events)
	}
	rest := r.Rouse("events", "--no-follow", "--since", events[at].Cursor)
	equal(t, "answers and respawns after that cursor",
		[]int{strings.Count(rest, `"message.answered","id":"`+string(id)), strings.Count(rest, `"reason":"process-exited"`)}, []int{1, 0})

	var served []byte
	r.Await("the port serves", func() bool {
		reply, err := http.Get("http://" + squatter.Addr().String() + "/metrics")
		if err == nil {
			defer reply.Body.Close()
			served, err = io.ReadAll(reply.Body)
		}
		// A scrape leaves out a process that is slow to answer.
		return err == nil && !regexp.MustCompile(`(?m)^rouse_up\{.*\} 0$`).Match(served)
	})
	manual := rig.Read("../../docs/monitoring.md")
	for _, text := range []string{string(served), r.Rouse("metrics")} {
		for _, want := range []string{
			`rouse_alerts_open{key="auth-expired"} 1`, `rouse_verdicts_total{verdict="respawn",reason="process-exited"} 1`, `rouse_respawns_total{agent="main"} 1`, `rouse_up{process="daemon"} 1`,
		} {
			contains(t, "the metrics", text, want)
		}
		for _, family := range regexp.MustCompile(`# TYPE (\S+)`).FindAllStringSubmatch(text, -1) {
			contains(t, "the manual", manual, "`"+family[1]+"`")
		}
	}
}

func TestTheDoctorFindsSilencedHooksAndChangesNothing(t *testing.T) {
	r := world(t).With("DEPLOY_TOKEN=hunter2")
	equal(t, "the exit code in an empty home", r.Try("doctor").Code, 0)
	equal(t, "whether it made the home", rig.Exists(r.Home.Dir), false)

	r.NewClaude("hooked").Up().Ask("hello")
	report := r.Rouse("doctor")
	for _, want := range []string{"(Claude Code)", "they fire for each agent", "hooked would lack", "DEPLOY_TOKEN", "no damage", "0 faults"} {
		contains(t, "the report", report, want)
	}
	equal(t, "whether a value or an old version shows", strings.Contains(report, "hunter2") || strings.Contains(report, "tested with"), false)

	silenced := r.NewClaude("silenced")
	r.Write(silenced.Path(".claude/settings.json"), `{"disableAllHooks": true}`)
	silenced.Up().Ask("hello")
	r.Must(os.Chmod(r.Home.Dir, 0o755))
	result := r.Try("doctor", "--json")
	var found struct {
		Findings []struct {
			Check, Level string
			Agents       []string
		}
	}
	r.Must(json.Unmarshal([]byte(result.Stdout), &found))
	var faults []string
	for _, f := range found.Findings {
		if f.Level == "fault" {
			faults = append(faults, fmt.Sprint(f.Check, f.Agents))
		}
	}
	equal(t, "the faults", faults, []string{"hooks[silenced]", "permissions[]"})
	equal(t, "the exit code", result.Code, 1)
	info, err := os.Stat(r.Home.Dir)
	r.Must(err)
	equal(t, "the mode afterwards", info.Mode().Perm(), 0o755)
}

func TestTopSendsInterruptsAttachesAndOutlastsRouse(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	// Outside the agents' tmux, as far as it can tell, and on a server of its own.
	outside := r.With("TMUX_TMPDIR=" + r.Mkdir("viewer"))
	t.Cleanup(func() { outside.TryTmux("kill-server") })
	top := outside.NewPane("env", "-u", "TMUX", "NO_COLOR=1", r.CLI, "top")
	top.AwaitText(">  main   idle")
	outside.Tmux("resize-window", "-t", top.ID, "-x", "80", "-y", "24")
	r.Await("it fits the new size", func() bool {
		rows := strings.Split(top.Screen(), "\n")
		return len(rows) > 23 && strings.HasSuffix(rows[23], "q quit")
	})
	equal(t, "whether it has colour", strings.Contains(outside.Tmux("capture-pane", "-p", "-e", "-t", top.ID), "\x1b"), false)

	top.Write("s" + rig.Bracketed("a 'long' job\r[[stall]]") + "\r")
	top.AwaitText("sent to main as")
	top.AwaitText("working for")
	id := rig.JSON[[]api.QueueEntry](r, "queue")[0].ID
	equal(t, "the text", r.AwaitMessage(id, api.Received).Text, "a 'long' job\n[[stall]]")
	equal(t, "the status line", r.Rouse("status", "--line"), "1 busy")
	top.Write("w")
	top.AwaitText("main is working")
	top.Write("wiy")
	r.AwaitMessage(id, api.Interrupted)
	top.AwaitText("interrupted ")

	top.Write("\r")
	r.Await("a person's client shows the agent", func() bool {
		return strings.Contains(r.Tmux("list-clients", "-F", "#{client_control_mode} #{pane_id}"), "0 "+agent.Pane().ID)
	})
	top.Write("\x02d")
	top.AwaitText("q quit")

	r.Rouse("suspend")
	top.AwaitText("main   suspended")
	r.Rouse("resume")
	top.AwaitText("main   idle")

	r.Rouse("service", "uninstall", "--quit")
	top.AwaitText("rouse is down, so no agent")
	agent.Pane().Write("typed by hand")
	top.AwaitText("typed by hand")
	top.Write("q")
	r.Await("top has quit", func() bool { return top.Format("#{pane_dead}") == "1" })
}

func TestTabCompletesAgentsInEachShell(t *testing.T) {
	r := world(t)
	r.NewStandIn("webshop", standin.Faults{}).Up()
	r.Must(os.Symlink(r.CLI, r.Path("path", "rouse")))
	r.Write(r.Path("flows", "nightly.yaml"), "")
	for shell, load := range map[string]string{
		"bash --norc":      "source <(rouse completion bash)",
		"zsh -f":           "autoload compinit; compinit -uD; source <(rouse completion zsh)",
		"fish --no-config": "set fish_autosuggestion_enabled 0; rouse completion fish | source",
	} {
		pane := r.NewPane(strings.Fields(shell)...)
		pane.Write("export PATH=" + r.Path("path") + ":/usr/bin:/bin; " + load + "; echo loaded | tr a-z A-Z\r")
		pane.AwaitText("LOADED")
		for _, step := range [][2]string{
			{"rouse interr\tw\t", "rouse interrupt webshop"},
			{"rouse send --to=w\t", "rouse send --to=webshop"},
			{"rouse workflow ru\t--to \tflows/n\t", "rouse workflow run --to webshop flows/nightly.yaml"},
		} {
			pane.Write("\x15" + step[0])
			pane.AwaitText(step[1])
		}
	}
}

func TestTheDoctorAndTopKnowEveryKindOfAgent(t *testing.T) {
	for name, kind := range map[string]struct {
		start          func(*rig.Rig) *rig.Agent
		ask, diagnosis string
	}{
		"codex":   {func(r *rig.Rig) *rig.Agent { return r.NewCodex("main").UpTrusted() }, "[[say hello]]", "they fire for each agent"},
		"generic": {func(r *rig.Rig) *rig.Agent { return newGeneric(r, "bash") }, "echo hello", "not asked for its version"},
		"adopted": {func(r *rig.Rig) *rig.Agent {
			c := startInShell(r, "claude")
			r.Rouse("adopt", c.pane.ID)
			return c.Agent
		}, "[[say hello]]", "(Claude Code)"},
	} {
		t.Run(name, func(t *testing.T) {
			r := world(t)
			agent := kind.start(r)
			equal(t, "the answer", agent.Ask(kind.ask), "hello")
			r.Await("the doctor has seen it", func() bool { return strings.Contains(r.Try("doctor").Stdout, kind.diagnosis) })
			report := r.Rouse("doctor")
			equal(t, "whether its version is doubted", strings.Contains(report, "tested with") || strings.Contains(report, "does not tell"), false)

			top := r.NewPane("env", "NO_COLOR=1", r.CLI, "top")
			top.AwaitText(" idle ")
			top.AwaitText("hello")
			top.Write("w")
			top.AwaitText("Verdict")
		})
	}
}
