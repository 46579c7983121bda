package e2e

import (
	"strconv"
	"strings"
	"testing"

	"rouse/daemon/home"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/e2e/standin"
	"rouse/watcher/internal/tmux"
)

// These tests pin what rouse assumes about tmux.

func TestTmuxSurvivesAGuardedPasteIntoADeadPane(t *testing.T) {
	r := world(t)
	pane := r.NewPane("true")
	r.Await("the pane is dead", func() bool { return pane.Format("#{pane_dead}") == "1" })
	server := pane.Format("#{pid}")
	r.Tmux("set-buffer", "-b", "text", "hello")
	said := r.Tmux("if-shell", "-F", "-t", pane.ID, "#{pane_dead}", "display-message -p dead", "paste-buffer -r -b text -t "+pane.ID)
	equal(t, "the branch taken", said, "dead")
	equal(t, "the server", pane.Format("#{pid}"), server)
}

func TestTmuxPastesBytesUnchangedEvenInCopyMode(t *testing.T) {
	r := world(t)
	pane := r.NewPane("sh", "-c", "stty raw -echo; echo ready; exec cat > got")
	pane.AwaitText("ready")
	r.Tmux("copy-mode", "-t", pane.ID)
	raw := rig.Bracketed(strings.Repeat("línea\n", 50_000)) + "\r"
	pane.Write(raw)
	r.Await("the program has read those very bytes", func() bool { return rig.Read(r.Path("got")) == raw })
	equal(t, "still in copy mode", pane.Format("#{pane_in_mode}"), "1")
}

func TestTmuxTellsAControlClientFromAPerson(t *testing.T) {
	r := world(t)
	pane := r.NewPane("sh", "-c", "exec cat")
	control := r.Command("tmux", "-C", "attach")
	_, err := control.StdinPipe()
	r.Must(err)
	r.Start(control)
	r.Await("the control client counts as attached", func() bool { return pane.Format("#{session_attached}") == "1" })

	person := pane.Attach("tmux", "attach")
	activity := func() string {
		return r.Tmux("list-clients", "-F", "#{?client_control_mode,,#{client_activity}}")
	}
	attached := activity()
	equal(t, "clients that are people", len(strings.Fields(attached)), 1)
	r.Await("typing moves the person's activity time", func() bool {
		person.Type("x")
		return activity() != attached
	})
}

// tmux 3.3a keeps its place in a pane's output across a respawn, if a control
// client had not yet been sent the last of it. It then reads past the new output.
func TestTmuxSurvivesRespawnsOfPanesThatDieTalking(t *testing.T) {
	r := world(t)
	users := r.NewPane("sh", "-c", "exec cat")
	server := tmux.NewServer(users.Format("#{socket_path}"), "home", "rouse", tmux.Events{Output: func(tmux.PaneID) {}, Changed: func() {}})
	defer server.Close()
	ctx := t.Context()
	shell := func(script string) tmux.Program { return tmux.Program{Argv: []string{"sh", "-c", script}, Env: "A=b"} }
	pane, err := server.Open(ctx, "main", shell("exec cat"))
	r.Must(err)
	for range 200 {
		for _, step := range []struct{ script, shows string }{{"echo; echo some last words", "Pane is dead"}, {"printf x; exec cat", "x"}} {
			pane, err = server.Reuse(ctx, "main", pane, shell(step.script))
			r.Must(err)
			r.Await("the pane shows "+step.shows, func() bool {
				capture, err := server.Capture(ctx, "main", pane.ID)
				r.Must(err)
				return capture.Dead || strings.Contains(strings.Join(capture.Lines, ""), step.shows)
			})
		}
	}
}

func TestKilledWatcherLeavesNoClientThatKeepsTmuxFromExiting(t *testing.T) {
	r := world(t)
	agent := r.NewStandIn("main", standin.Faults{}).Up()
	client, err := strconv.Atoi(r.Tmux("list-clients", "-F", "#{client_pid}"))
	r.Must(err)
	// Output that is still on its way is what holds a client.
	r.Tmux("new-window", "-d", "-t", agent.Pane().Format("#{session_id}"), "yes")
	r.Kill(r.PID(home.Watcher))
	r.Await("its client to go", func() bool { return !rig.Alive(client) })
	r.Tmux("kill-server")
	agent.Ask("are you back?")
}
