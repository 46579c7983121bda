package signals

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/kinds/claude"
)

func hook(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command("../../../scripts/rouse-hook", args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "ROUSE_LAUNCH=L1"}, env...)
	return cmd
}

// runHook returns what the hook printed. It must take all its input and succeed.
func runHook(t *testing.T, payload string, env []string, args ...string) string {
	t.Helper()
	cmd, input := hook(env, args...), strings.NewReader(payload)
	cmd.Stdin = input
	out, err := cmd.CombinedOutput()
	if err != nil || input.Len() > 0 {
		t.Fatalf("rouse-hook %q: %v, with %d bytes unread: %s", args, err, input.Len(), out)
	}
	return string(out)
}

func payloads(t *testing.T, s Set) ([]Payload, bool) {
	t.Helper()
	found, unfinished, err := s.Payloads(claude.Kind{}, "L1", func(string) bool { return false })
	must(t, err)
	return found, unfinished
}

func TestTheHookKeepsEachPayloadAndTouchesItsSignal(t *testing.T) {
	s, h := newSet(t)
	shell(t, h.Dir, "touch -d @1 a-heartbeat")
	prompt := strings.Repeat("é$(x) ", 100_000)
	out := runHook(t, `{"prompt":"`+prompt+`"}`, nil, "UserPromptSubmit", "a", h.Dir)
	if signals := s.Read(kinds.Places{}).Signals; signals.PasteReceived.IsZero() || signals.Heartbeat.Unix() != 1 {
		t.Errorf("after a prompt: %+v", signals)
	}
	out += runHook(t, `{"last_assistant_message":"hi"}`, []string{"ROUSE_AGENT=a", "ROUSE_HOME=" + h.Dir}, "Stop")
	got, unfinished := payloads(t, s)
	if out != "" || unfinished || len(got) != 2 || got[0].Event.Text != prompt || got[1].Event.Text != "hi" || s.Read(kinds.Places{}).Signals.Heartbeat.Unix() == 1 {
		t.Fatalf("it printed %q, and left %.300v", out, fmt.Sprint(got))
	}
	info, err := os.Stat(h.Path("events", "a", got[1].File))
	if err != nil || info.Mode().Perm() != 0o600 || !regexp.MustCompile(`^Stop\.\d+\.0\.L1$`).MatchString(got[1].File) {
		t.Errorf("the file %s is %v, %v", got[1].File, info, err)
	}
	if rest, _, _ := s.Payloads(claude.Kind{}, "L1", func(file string) bool { return file == got[0].File }); len(rest) != 1 {
		t.Errorf("%d payloads are new, not 1", len(rest))
	}
	must(t, s.Remove([]string{got[0].File, got[1].File, got[1].File}))
	if left, _ := payloads(t, s); len(left) > 0 {
		t.Errorf("left %+v", left)
	}
}

func TestTheHookNeverFailsTheAgent(t *testing.T) {
	_, h := newSet(t)
	large := strings.Repeat("x", 1<<20)
	for _, args := range [][]string{{"Stop", "a", h.Path("none")}, {"Stop", "unknown", h.Dir}, {"Stop", "../a", h.Path("events")}, {"../x", "a", h.Dir}, {"Stop", "watcher", h.Dir}} {
		if out := runHook(t, large, nil, args...); out != "" {
			t.Errorf("%q printed %q", args, out)
		}
	}
	for _, stray := range []string{"a-heartbeat", "watcher-heartbeat", "events/x.*"} {
		if found, _ := filepath.Glob(h.Path(stray)); len(found) > 0 {
			t.Errorf("it wrote %s", found)
		}
	}
}

func TestTheHookFindsTheDefaultHomeAsRouseDoes(t *testing.T) {
	dir := t.TempDir()
	for xdg, state := range map[string]string{"relative": ".local/state/rouse", dir + "/x": "x/rouse"} {
		must(t, os.MkdirAll(filepath.Join(dir, state), 0o700))
		runHook(t, "", []string{"HOME=" + dir, "XDG_STATE_HOME=" + xdg}, "Stop")
		if ModTime(filepath.Join(dir, state, "orchestrator-heartbeat")).IsZero() {
			t.Errorf("with XDG_STATE_HOME=%s nothing is in %s", xdg, state)
		}
	}
}

func TestASessionStartReportsOnlyAStaleWatcher(t *testing.T) {
	_, h := newSet(t)
	for _, step := range []struct {
		script string
		stale  bool
	}{{"true", false}, {"touch watcher-heartbeat", false}, {"touch -d '40 seconds ago' watcher-heartbeat", true}} {
		shell(t, h.Dir, step.script)
		out := runHook(t, "{}", nil, "SessionStart", "a", h.Dir)
		if step.stale != (out != "") || step.stale && (!json.Valid([]byte(out)) || !strings.Contains(out, "not supervised")) {
			t.Errorf("after %s it printed %q", step.script, out)
		}
	}
}

func TestAHalfWrittenPayloadIsWaitedFor(t *testing.T) {
	s, h := newSet(t)
	cmd := hook(nil, "Stop", "a", h.Dir)
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	written := 0
	for _, part := range []string{"", `{"last_assistant_`} {
		n, err := input.Write([]byte(part))
		must(t, err)
		written += n
		await(t, "the hook has written that much", func() bool {
			files, _ := filepath.Glob(h.Path("events", "a", "*"))
			return len(files) == 1 && Size(files[0]) == int64(written)
		})
		if got, unfinished := payloads(t, s); len(got) > 0 || !unfinished {
			t.Fatalf("after %q: %+v, %t", part, got, unfinished)
		}
	}
	_, err = input.Write([]byte(`message":"hi"}`))
	must(t, err)
	must(t, input.Close())
	must(t, cmd.Wait())
	if got, unfinished := payloads(t, s); len(got) != 1 || got[0].Event.Text != "hi" || unfinished {
		t.Fatalf("got %+v, %t", got, unfinished)
	}
}

func TestABadPayloadIsNamedAndHoldsNothingUp(t *testing.T) {
	s, h := newSet(t)
	shell(t, h.Path("events", "a"), fmt.Sprintf(`echo '{"cut' >Stop.0.0.L1; truncate -s 10G Stop.0.1.L1; mkfifo Stop.0.2.L1; : >Stop.0.3.L1
		echo '{}' >Stop.0.4.older; echo '{}' >Stop; echo '{"stuck' >Stop.%[1]d.0.L1; touch -d @%[2]d Stop.%[1]d.0.L1`, os.Getpid(), time.Now().Unix()-120))
	want := map[string]string{
		"Stop.0.0.L1": "invalid character", "Stop.0.1.L1": "64 MiB", "Stop.0.2.L1": "not a plain file", "Stop.0.3.L1": "<nil>",
		"Stop.0.4.older": "<nil>", "Stop": "<nil>", fmt.Sprintf("Stop.%d.0.L1", os.Getpid()): "invalid character",
	}
	got, unfinished := payloads(t, s)
	if len(got) != len(want) || unfinished {
		t.Fatalf("got %+v, %t", got, unfinished)
	}
	for _, p := range got {
		if !strings.Contains(fmt.Sprint(p.Damage), want[p.File]) || (p.Event.Kind == kinds.Stopped) != (p.File == "Stop") {
			t.Errorf("got %+v, want %q", p, want[p.File])
		}
	}
	kept, err := s.SetAside("Stop.0.0.L1", h.Path("damaged"))
	if text, _ := os.ReadFile(kept); err != nil || !bytes.HasPrefix(text, []byte(`{"cut`)) {
		t.Errorf("set aside as %q, %v", text, err)
	}
}
