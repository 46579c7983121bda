package tmux

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

func TestAnyBytesSurviveTyping(t *testing.T) {
	r := newRig(t)
	pane := r.open("in")
	texts := []string{"-x", ";", `a\;`, "~", "~root", "$HOME", "#{pane_id}", "#(false)", "%if", "{", "}", `"'\`, "\n\r", "é\xff\xc3", endOfReply}
	random := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{1, 2, 300, 1 << 20} {
		text := make([]byte, size)
		for i := range text {
			text[i] = byte(1 + random.IntN(255))
		}
		texts = append(texts, string(text))
	}
	if r.Type(t.Context(), "a", pane, "cut\x00short") == nil {
		t.Error("a NUL, at which tmux would cut the text, was accepted")
	}
	for _, text := range texts {
		r.must(r.Type(t.Context(), "a", pane, text))
	}
	r.awaitInput("in", strings.Join(texts, ""))
	if left := r.tmux("list-buffers"); left != "" {
		t.Errorf("text was left in a buffer: %.80s", left)
	}
}

func TestAProgramsArgumentsReachItUnchanged(t *testing.T) {
	r := newRig(t)
	args := []string{"a;", ";", `b\;`, "#{pane_id}", "$HOME", "~", "two words", "", "é\n"}
	program := func(file string) Program {
		return Program{Env: "A=x y;", Argv: append([]string{"sh", "-c", `printf '%s|' "$A" "$@" >"$0"`, r.dir + "/" + file}, args...)}
	}
	want := "x y;|" + strings.Join(args, "|") + "|"
	pane, err := r.Open(t.Context(), "a", program("opened"))
	r.must(err)
	r.awaitInput("opened", want)
	again, err := r.Reuse(t.Context(), "a", pane, program("reused"))
	r.must(err)
	r.awaitInput("reused", want)
	if again.ID != pane.ID || again.PID == pane.PID {
		t.Errorf("%+v was reused as %+v", pane, again)
	}
}

func TestADeadPaneIsNeverPastedInto(t *testing.T) {
	r := newRig(t)
	pane := r.open("in")
	for range 10 {
		r.must(syscall.Kill(pane.PID, syscall.SIGKILL))
		var err error
		r.await("the paste is refused", func() bool {
			err = r.Type(t.Context(), "a", pane, "x")
			return err != nil
		})
		if !errors.Is(err, ErrAbsent) || r.tmux("list-buffers") != "" {
			t.Fatalf("got %v, and the buffers %q", err, r.tmux("list-buffers"))
		}
		old := pane
		pane, err = r.Reuse(t.Context(), "a", pane, r.recorder("in"))
		r.must(err)
		if err := r.Type(t.Context(), "a", old, "x"); !errors.Is(err, ErrAbsent) {
			t.Fatalf("a paste for the last process gave %v", err)
		}
	}
}

func TestAForeignPaneWithAReusedIDIsNeverTouched(t *testing.T) {
	r := newRig(t)
	old := r.open("in")
	r.reaches(old, "in")
	r.killServer()
	if _, err := r.Find(t.Context(), "a"); !errors.Is(err, ErrAbsent) {
		t.Fatalf("with no server, Find gave %v", err)
	}
	r.tmux("new-session", "-d", "sleep", "600")
	// The same agent's name in another home, and even its pid.
	other := NewServer(r.socket, "home2", "other", r.events)
	defer other.Close()
	foreign, err := other.Open(t.Context(), "a", r.recorder("foreign"))
	r.must(err)
	r.awaitInput("foreign", "")
	if foreign.ID != old.ID {
		t.Fatalf("tmux did not reuse %s", old.ID)
	}
	_, err = r.Open(t.Context(), "b", r.recorder("b"))
	r.must(err)
	_, reuse := r.Reuse(t.Context(), "a", foreign, r.recorder("in"))
	_, capture := r.Capture(t.Context(), "a", foreign.ID)
	for i, err := range []error{reuse, capture, r.Type(t.Context(), "a", foreign, "x"), r.Remove(t.Context(), "a", foreign), r.Disown(t.Context(), "a", foreign)} {
		if !errors.Is(err, ErrAbsent) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	r.must(other.Type(t.Context(), "a", foreign, "mine"))
	r.awaitInput("foreign", "mine")
}

func TestAKilledServerIsStartedAgain(t *testing.T) {
	r := newRig(t)
	r.reaches(r.open("first"), "first")
	r.killServer()
	pane := r.open("second")
	r.reaches(pane, "second")
	r.must(r.Remove(t.Context(), "a", pane))
	r.await("the pane is absent", func() bool {
		_, err := r.Find(t.Context(), "a")
		return errors.Is(err, ErrAbsent)
	})
}

func TestAPaneIsReachedWhateverTheUserDoesWithIt(t *testing.T) {
	for name, change := range map[string][]string{
		"renamed session": {"rename-session", "-t", "rouse", "mine"},
		"moved window":    {"move-window", "-s", "rouse:a", "-t", "user:7"},
		"joined pane":     {"join-pane", "-s", "rouse:a", "-t", "user:"},
		"split window":    {"split-window", "-t", "rouse:a", "sleep 600"},
		"copy mode":       {"copy-mode", "-t", "rouse:a"},
		"detached client": {"detach-client", "-s", "rouse"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			pane := r.open("in")
			_, err := r.Find(t.Context(), "a")
			r.must(err)
			r.tmux(change...)
			if name == "moved window" || name == "joined pane" || name == "detached client" {
				// Until then it may answer one request, and die in the next.
				r.await("the control client has gone", r.client.ended)
			}
			r.reaches(pane, "in")
			if name == "copy mode" && r.tmux("display", "-p", "-t", string(pane.ID), "#{pane_in_mode}") != "1" {
				t.Error("the person was thrown out of copy mode")
			}
		})
	}
}

func TestTheUsersOptionsAndHooksDoNoHarm(t *testing.T) {
	for name, config := range map[string][]string{
		"options": {
			"set -t user destroy-unattached off", "set -g destroy-unattached on", "set -g base-index 5", "set -g pane-base-index 3",
			"set -g renumber-windows on", "set -g remain-on-exit off", "set -g default-command false", "set -g allow-rename on",
			"set -g detach-on-destroy off", "set -g buffer-limit 1",
		},
		"renaming hooks":  {"set-hook -g after-new-window 'rename-window x'", "set-hook -g after-new-session 'rename-window x'"},
		"splitting hooks": {`set-hook -g after-new-window 'split-window "sleep 600"'`, `set-hook -g after-new-session 'split-window "sleep 600"'`},
		"failing hooks": {
			"set-hook -g after-new-window 'select-window -t nowhere:'", "set-hook -g after-new-session 'run-shell false'",
			"set-hook -g after-set-option 'select-window -t nowhere:'", "set-hook -g after-paste-buffer 'select-window -t nowhere:'",
			"set-hook -g after-list-panes 'select-window -t nowhere:'",
		},
		"prompting hooks": {`set-hook -g after-new-window 'command-prompt "rename-window %%"'`},
		"server options":  {"set -s exit-empty off", "set -g default-shell /bin/false", "set -g window-size smallest", "set -g update-environment A", "set -g history-limit 0", "set -g remain-on-exit on"},
		"talking hooks": {
			"set-hook -g after-new-window 'display -p hi'", "set-hook -g after-new-session 'display -p hi'", "set-hook -g after-set-option 'display -p hi'",
			"set-hook -g after-paste-buffer 'display -p refused'", "set-hook -g after-capture-pane 'display -p hi'",
			"set-hook -g after-list-panes 'display -p hi'", "set-hook -g client-attached 'display -p hi'",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config...)
			if _, err := r.Find(t.Context(), "a"); !errors.Is(err, ErrAbsent) {
				t.Fatalf("before any pane, Find gave %v", err)
			}
			r.reaches(r.open("in"), "in")
			_, err := r.Open(t.Context(), "b", Program{Env: "A=b", Argv: []string{"sh", "-c", "echo last words; exit 3"}})
			r.must(err)
			var dead Pane
			r.await("the pane that failed at once is dead", func() bool {
				dead, err = r.Find(t.Context(), "b")
				r.must(err)
				return dead.Dead
			})
			if dead.ExitCode != nil && *dead.ExitCode != 3 {
				t.Errorf("it exited with %d", *dead.ExitCode)
			}
		})
	}
}

func TestSynchronizedPanesGetNoCopy(t *testing.T) {
	r := newRig(t, "set -g synchronize-panes on")
	pane := r.open("in")
	beside := r.tmux(append([]string{"split-window", "-P", "-F", "#{pane_id}", "-t", string(pane.ID)}, r.recorder("beside").Argv...)...)
	r.awaitInput("beside", "")
	r.reaches(pane, "in")
	r.tmux("set-buffer", "own", ";", "paste-buffer", "-t", beside)
	r.awaitInput("beside", "own")
}

func TestAScreenThatSpeaksTheProtocolIsOnlyText(t *testing.T) {
	r := newRig(t)
	lines := []string{"%end 1 1 1", "%error 1 1 1", "%begin 1 1 1", endOfReply, "%exit", "%output %9 x", "❯ é"}
	pane, err := r.Open(t.Context(), "a", Program{Env: "A=b", Argv: append([]string{"sh", "-c", `stty -echo; read -r _; printf '%s\n' "$@"; exec cat`, "sh"}, lines...)})
	r.must(err)
	r.must(r.Type(t.Context(), "a", pane, "\n"))
	r.await("the capture has those lines, and the drawing was announced", func() bool {
		capture, err := r.Capture(t.Context(), "a", pane.ID)
		r.must(err)
		return len(capture.Lines) == capture.Rows && strings.Contains(strings.Join(capture.Lines, "\n"), strings.Join(lines, "\n")) && r.drawn.Load() == pane.ID
	})
}

func TestOnlyAPersonsClientCountsAsAViewer(t *testing.T) {
	r := newRig(t)
	pane := r.open("in")
	viewed := func() bool {
		capture, err := r.Capture(t.Context(), "a", pane.ID)
		r.must(err)
		return capture.Viewed && !capture.InputAt.IsZero()
	}
	if viewed() {
		t.Fatal("the control client was taken for a person")
	}
	args := AttachArgs(r.socket, pane.ID, func(string) string { return "" })
	person := exec.Command(args[0], args[1:]...)
	person.Env = []string{"TERM=xterm"}
	terminal, err := pty.StartWithSize(person, &pty.Winsize{Rows: 24, Cols: 80})
	r.must(err)
	shown, err := os.Create(r.dir + "/shown")
	r.must(err)
	defer func() { _ = errors.Join(person.Process.Kill(), person.Wait(), terminal.Close(), shown.Close()) }()
	go func() { _, _ = io.Copy(shown, terminal) }()
	r.await("the person is seen", viewed)
	const alert = "#{pane_id} #(false) 100%d"
	r.must(r.Announce(t.Context(), alert))
	r.await("the alert shows as it was written", func() bool {
		text, _ := os.ReadFile(shown.Name())
		return strings.Contains(string(text), alert)
	})
}
