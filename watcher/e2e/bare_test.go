package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"rouse/watcher/e2e/rig"
)

// bare is an agent in a pane with no rouse, whose hooks all append to one file.
type bare struct {
	*rig.Rig
	rig.Pane
	program, session string
}

type hookPayload struct {
	Event      string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path"`
	PromptID   string `json:"prompt_id"`
	CallID     string `json:"tool_use_id"`
	Answer     string `json:"last_assistant_message"`

	Input                         struct{ Command string } `json:"tool_input"`
	Prompt, Source, Reason, Error string
}

// onBoth runs a test on the real agent, and on the stand-in to hold it to the same.
func onBoth(t *testing.T, test func(*testing.T, *bare)) {
	t.Parallel()
	for name, program := range map[string]string{"claude": rig.ClaudeProgram(), "standin": rig.Program("standin")} {
		t.Run(name, func(t *testing.T) { test(t, newBare(t, program)) })
	}
}

func newBare(t *testing.T, program string) *bare {
	r := world(t)
	var hooks []string
	for event := range strings.FieldsSeq("SessionStart SessionEnd UserPromptSubmit PreToolUse PostToolUse Stop StopFailure") {
		hooks = append(hooks, fmt.Sprintf(`%q: [{"hooks": [{"type": "command", "command": "cat >> hooks.log"}]}]`, event))
	}
	r.Write(r.Path("hooks.json"), `{"hooks": {`+strings.Join(hooks, ",")+`}}`)
	return &bare{Rig: r, program: program, session: uuid.NewString()}
}

func (b *bare) launch(how string) {
	b.Pane = b.NewPane(b.program, "--settings", b.Path("hooks.json"), how, b.session)
}

func (b *bare) start(how string) *bare {
	b.launch(how)
	b.AwaitBox("")
	b.awaitStatus("idle")
	return b
}

// exitStatus runs the agent to its end under a shell, since tmux can miss a status.
func (b *bare) exitStatus(how string) string {
	pane := b.NewPane("sh", "-c", `"$@"; echo "status $?."; exec cat`, "sh", b.program, how, b.session)
	pane.AwaitText("status ")
	_, status, _ := strings.Cut(pane.Screen(), "status ")
	status, _, _ = strings.Cut(status, ".")
	return status
}

type statusFile struct{ SessionID, Status, WaitingFor string }

// status is zero while the file is being written.
func (b *bare) status() (status statusFile) {
	_ = json.Unmarshal([]byte(rig.Read(b.ClaudePath("sessions", b.Format("#{pane_pid}")+".json"))), &status)
	return status
}

func (b *bare) awaitStatus(want string) (status statusFile) {
	b.T.Helper()
	b.Await("the status file says "+want, func() bool {
		status = b.status()
		return status.Status == want
	})
	return status
}

func (b *bare) hooks() []hookPayload { return decodeLines[hookPayload](b.Path("hooks.log")) }

func (b *bare) events() (events []string) {
	for _, hook := range b.hooks() {
		events = append(events, hook.Event)
	}
	return events
}

// awaitHook returns the nth payload of an event, counting from 1.
func (b *bare) awaitHook(event string, nth int) hookPayload {
	b.T.Helper()
	var found []hookPayload
	b.Await(fmt.Sprintf("hook %s has run %d times", event, nth), func() bool {
		found = slices.DeleteFunc(b.hooks(), func(hook hookPayload) bool { return hook.Event != event })
		return len(found) >= nth
	})
	return found[nth-1]
}

func (b *bare) awaitTranscript(text string) {
	b.T.Helper()
	b.Await("the transcript holds "+text, func() bool { return strings.Contains(rig.Read(b.TranscriptPath(b.session)), text) })
}

func (b *bare) awaitExit(pid int) {
	b.T.Helper()
	b.Await("the process has ended", func() bool { return !rig.Alive(pid) })
}

func decodeLines[T any](path string) (values []T) {
	for line := range strings.Lines(rig.Read(path)) {
		var value T
		if json.Unmarshal([]byte(line), &value) == nil {
			values = append(values, value)
		}
	}
	return values
}
