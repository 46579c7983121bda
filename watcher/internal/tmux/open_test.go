package tmux

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestAPaneWhoseOpenerDiedLeavesNothing(t *testing.T) {
	r := newRig(t)
	r.open("in")
	opener := exec.CommandContext(t.Context(), "sleep", "600")
	r.must(opener.Start())
	_, err := r.newPane(t.Context(), "b", opener.Process.Pid)
	r.must(err)
	r.must(opener.Process.Kill())
	_ = opener.Wait()
	r.await("only the claimed window is left", func() bool { return r.tmux("list-windows", "-t", "rouse", "-F", "#{window_name}") == "a" })
}

func TestASessionMadeAsTheServerExitsDoesNotKeepItAlive(t *testing.T) {
	// An exit releases whoever waits, so the session is made just after it begins.
	r := newRig(t, "set -g remain-on-exit on", "set -s command-alias[99] 'new-session=set -g @waiting yes; wait-for exit; new'")
	made := make(chan struct{})
	go func() {
		defer close(made)
		_, _ = r.newPane(t.Context(), "a", os.Getpid())
	}()
	r.await("the session is asked for", func() bool { return r.tmux("show-options", "-gqv", "@waiting") == "yes" })
	r.killServer()
	<-made
	r.reaches(r.open("in"), "in")
}

func TestAPaneThatIsNoLongerTheOneMadeIsNotClaimed(t *testing.T) {
	r := newRig(t)
	r.open("in")
	r.tmux("set-hook", "-g", "after-new-window", "respawn-pane -k 'sleep 600'")
	if pane, err := r.Open(t.Context(), "b", r.recorder("b")); err == nil {
		t.Errorf("%+v was claimed", pane)
	}
	if got := r.tmux("display-message", "-p", "-t", "rouse:b", "#{pane_start_command}"); !strings.Contains(got, "sleep 600") {
		t.Errorf("the pane runs %s", got)
	}
}

func TestClosingAClientThatIsStillAttachingSparesTheServer(t *testing.T) {
	r := newRig(t)
	pane := r.open("in")
	for range 20 {
		client, err := r.attach(t.Context())
		r.must(err)
		r.Close()
		select {
		case <-client.attached:
		default:
			t.Fatal("it was ended before it had attached")
		}
	}
	r.reaches(pane, "in")
}
