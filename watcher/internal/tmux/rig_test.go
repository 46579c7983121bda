package tmux

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rouse/watcher/e2e/poll"
)

// rig is a private tmux server, and a Server on it.
type rig struct {
	*testing.T
	*Server
	dir   string
	drawn atomic.Value
}

// newRig starts the server with a session of the user's, and then gives it these
// lines of configuration.
func newRig(t *testing.T, config ...string) *rig {
	t.Helper()
	t.Parallel()
	dir, err := os.MkdirTemp("", "tmux") //nolint:usetesting // a socket's path must be short
	r := &rig{T: t, dir: dir}
	r.must(err)
	r.Server = NewServer(filepath.Join(dir, "socket"), "home1", "rouse", Events{Output: func(id PaneID) { r.drawn.Store(id) }, Changed: func() {}})
	t.Cleanup(func() {
		r.Close()
		_ = exec.Command("tmux", "-S", r.socket, "kill-server").Run()
		_ = os.RemoveAll(dir)
	})
	r.tmux("new-session", "-d", "-s", "user", "sleep", "600")
	r.must(os.WriteFile(filepath.Join(dir, "conf"), []byte(strings.Join(config, "\n")+"\n"), 0o600))
	r.tmux("source-file", filepath.Join(dir, "conf"))
	return r
}

// TestMain keeps a server that the code under test starts from the user's settings.
func TestMain(m *testing.M) {
	_ = os.Setenv("HOME", os.DevNull)
	_ = os.Unsetenv("XDG_CONFIG_HOME")
	os.Exit(m.Run())
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) tmux(args ...string) string {
	r.Helper()
	out, err := exec.Command("tmux", append([]string{"-u", "-S", r.socket}, args...)...).CombinedOutput()
	if err != nil {
		r.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), 30*time.Second)
	defer cancel()
	if poll.Until(ctx, done) != nil {
		r.Fatalf("waited in vain until %s", what)
	}
}

// recorder returns a program that writes its input, raw, to a file.
func (r *rig) recorder(file string) Program {
	return Program{Env: "A=b", Argv: []string{"sh", "-c", `stty raw -echo; exec cat >"$0"`, filepath.Join(r.dir, file)}}
}

func (r *rig) awaitInput(file, want string) {
	r.Helper()
	var got []byte
	r.await(file+" has had all its input", func() bool {
		var err error
		got, err = os.ReadFile(filepath.Join(r.dir, file))
		return err == nil && len(got) >= len(want)
	})
	if string(got) != want {
		r.Fatalf("%s got %.200q, want %.200q", file, got, want)
	}
}

// open starts a recorder as the agent "a".
func (r *rig) open(file string) Pane {
	r.Helper()
	pane, err := r.Open(r.Context(), "a", r.recorder(file))
	r.must(err)
	r.awaitInput(file, "")
	return pane
}

// reaches checks that the agent's pane is found, read and typed into.
func (r *rig) reaches(pane Pane, file string) {
	r.Helper()
	found, err := r.Find(r.Context(), "a")
	r.must(err)
	capture, err := r.Capture(r.Context(), "a", pane.ID)
	r.must(err)
	if found.ID != pane.ID || capture.PID != pane.PID {
		r.Fatalf("found %+v and captured %+v, want %+v", found, capture.Pane, pane)
	}
	r.must(r.Type(r.Context(), "a", pane, "\x1b[200~hi\n\x1b[201~\r"))
	r.awaitInput(file, "\x1b[200~hi\n\x1b[201~\r")
}

func (r *rig) killServer() {
	r.Helper()
	r.tmux("kill-server")
	r.await("the server is gone", func() bool {
		out, _ := exec.Command("tmux", "-S", r.socket, "list-sessions").CombinedOutput()
		return strings.Contains(string(out), "no server running") && (r.client == nil || r.client.ended())
	})
}
