//go:build capture

// The tests under this tag run the real Claude Code, and those here rewrite
// testdata. After moving to a new release of it, run
//
//	go test -tags capture -run 'Capture|RealArrival' rouse/watcher/internal/kinds/claude
//
// and then the ordinary tests.

package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/rogpeppe/go-internal/txtar"

	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/rig"
	"rouse/watcher/internal/kinds"
)

func TestMain(m *testing.M) { os.Exit(rig.Isolate(m.Run)) }

// sitting is one process of the real agent, in a pane of some size.
type sitting struct {
	*rig.Rig
	rig.Pane
	view
	session string
	archive *txtar.Archive
}

func (s *sitting) start(env ...string) {
	s.session = uuid.NewString()
	command, err := Kind{}.Command(kinds.Launch{
		Session: kinds.Session(s.session), SettingsFile: s.Path("settings.json"),
		Hook: func(event string) string {
			return fmt.Sprintf(`printf '%s %%s\n' "$(cat)" >>%s`, event, s.Path("hooks"))
		},
	})
	s.Must(err)
	s.Rig.Write(s.Path("settings.json"), string(command.Settings))
	s.Pane = s.NewPane(slices.Concat([]string{"env", "CLAUDE_CODE_NO_FLICKER=" + s.renderer, "CLAUDE_CODE_MAX_RETRIES=10"}, env, []string{"claude"}, command.Args)...)
	s.Tmux("resize-window", "-t", s.ID, "-x", fmt.Sprint(s.columns), "-y", fmt.Sprint(s.rows))
}

func (s *sitting) status() string {
	return rig.Read(s.ClaudePath("sessions", fmt.Sprint(s.Pane.PID(), ".json")))
}

var statusFields = regexp.MustCompile(`"(sessionId|status|waitingFor)": ?"[^"]*"`)

// scrub hides the machine's paths, with text as long, so that rows keep their shape.
func (s *sitting) scrub(text string) string {
	for _, name := range strings.Split(s.Dir, "/")[2:] {
		text = strings.ReplaceAll(text, name, strings.Repeat("p", len(name)))
	}
	return text
}

// settle waits until the pane has had the time to draw.
func (s *sitting) settle(d time.Duration) { s.Never("nothing", d, func() bool { return false }) }

func (s *sitting) keep(name string) {
	s.settle(500 * time.Millisecond)
	status := "{" + strings.Join(statusFields.FindAllString(s.status(), -1), ",") + "}\n"
	screen := s.TryTmux("capture-pane", "-p", "-e", "-t", s.ID).Stdout
	s.archive.Files = append(s.archive.Files, txtar.File{Name: name, Data: []byte(status + s.scrub(screen))})
}

func (s *sitting) awaitStatus(status string) {
	s.Await("its status is "+status, func() bool { return strings.Contains(s.status(), `"`+status+`"`) })
	s.settle(300 * time.Millisecond)
}

func (s *sitting) ask(prompt string) {
	s.Submit(prompt)
	s.AwaitRequest(prompt)
	s.settle(500 * time.Millisecond)
}

func (s *sitting) press(keys string) {
	s.Pane.Write(keys)
	s.settle(1100 * time.Millisecond)
}

const quotation = "✻ Working… (esc to interrupt)\n\n✻ Retrying in 2s · attempt 5/10\n\n❯ 1. Yes\n\nEnter to confirm · Esc to cancel\n\n" +
	"Select login method\n\n──────────\n\n❯\u00a0draft\n\n──────────\n\n⎿ Invalid API key · Please run /login"

const question = `[[tool AskUserQuestion {"questions":[{"question":"Tea?","header":"Tea","multiSelect":false,` +
	`"options":[{"label":"Yes","description":"y"},{"label":"No","description":"n"} ]} ]}]]`

func (s *sitting) boxes() {
	s.keep("idle")
	for _, draft := range [][2]string{{"draft", "half a thought"}, {"draft-of-two-lines", rig.Bracketed("one\ntwo")},
		{"draft-under-an-empty-line", rig.Bracketed("\ntwo")}, {"draft-that-quotes", rig.Bracketed("──────\nEsc to cancel")}, {"shell-mode", "!"}} {
		s.Pane.Write(draft[1])
		s.keep(draft[0])
		s.press("x")
		s.press("\x03")
		s.press("\x7f")
	}
	for _, name := range []string{"ours-plain", "ours-scrolled", "ours-folded"} {
		s.Pane.Write(s.pasted(name))
		s.settle(time.Second)
		s.keep(name)
		s.Pane.Write("and mine")
		s.keep(name + "-and-a-draft")
		s.press("\x03")
	}
}

func (s *sitting) turns() {
	s.ask("hello")
	s.awaitStatus("idle")
	s.keep("answered")
	s.ask("quote")
	s.awaitStatus("idle")
	s.keep("answer-that-quotes")
	s.Rig.Write(s.Path("q"), "Esc to cancel\nInvalid API key · Please run /login\n")
	s.ask("[[run cat q]] [[say  ]]")
	s.awaitStatus("idle")
	s.keep("output-that-quotes")
	s.ask("[[hold]]")
	s.keep("busy")
	s.press("\x1b")
	s.press("\x03")
	s.ask("[[say one two]] [[stall]]")
	s.keep("busy-streaming")
	s.press("\x1b")
	s.Pane.Write("x")
	s.press("\x03")
	s.ask("[[run sleep 60]]")
	s.keep("busy-in-a-tool")
	s.press("\x1b")
	s.keep("interrupted")
	for _, dialog := range [][2]string{{"permission", "[[run mkdir made]]"}, {"question", question}} {
		s.ask(dialog[1])
		s.awaitStatus("waiting")
		s.keep(dialog[0])
		s.press("\x1b")
	}
	for _, menu := range []string{"model", "login"} {
		s.Submit("/" + menu)
		s.settle(time.Second)
		s.keep(menu + "-menu")
		s.press("\x1b")
	}
	s.ask("[[fail 429]]")
	s.awaitStatus("idle")
	s.keep("limit")
	s.Model.Stop()
	s.Submit("anyone there")
	s.settle(5 * time.Second)
	s.keep("retrying")
	s.Must(s.Model.Resume())
}

func (s *sitting) restart(env ...string) {
	s.Tmux("kill-pane", "-t", s.ID)
	s.start(env...)
	s.settle(4 * time.Second)
}

func (s *sitting) logins() {
	s.restart("CLAUDE_CODE_MAX_RETRIES=0")
	s.ask("[[fail 401]]")
	s.awaitStatus("idle")
	s.keep("logged-out-by-401")
	s.ask("again")
	s.awaitStatus("idle")
	s.keep("logged-in-again")
	s.restart("ANTHROPIC_API_KEY=")
	s.keep("logged-out")
	s.Submit("hello")
	s.settle(time.Second)
	s.keep("logged-out-after-a-prompt")
	s.restart("ANTHROPIC_API_KEY=another-dummy-key-0000")
	s.keep("key-dialog")
	s.Rig.Write(s.Path("fresh", ".claude.json"), `{"hasCompletedOnboarding": true}`)
	s.restart("HOME="+s.Path("fresh"), "ANTHROPIC_API_KEY=")
	s.keep("trust-dialog")
}

func sit(t *testing.T, v view) *sitting {
	s := &sitting{Rig: rig.New(t), view: v, archive: &txtar.Archive{}}
	s.NewPane("sleep", "3600")
	s.Model.Use(func(request model.Request) model.Reply {
		if request.Messages.Prompt() == "quote" {
			return model.Reply{Text: quotation}
		}
		return model.Default(request)
	})
	s.start()
	s.AwaitText("❯")
	s.settle(time.Second)
	return s
}

func TestCaptureScreens(t *testing.T) {
	for _, v := range views {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			s := sit(t, v)
			defer func() { s.Rig.Write(v.file(), string(txtar.Format(s.archive))) }()
			s.boxes()
			s.turns()
			s.logins()
		})
	}
}

func TestCaptureHooksAndTranscript(t *testing.T) {
	t.Parallel()
	s := sit(t, views[0])
	for _, prompt := range []string{"[[run echo hi]] [[say Hello]]", "[[run false]]", "[[fail 429]]", "[[run sleep 60]]"} {
		s.ask(prompt)
		s.settle(2 * time.Second)
	}
	s.press("\x1b")
	s.press("!")
	s.press("true\r")
	s.press("/exit")
	s.press("\r")
	s.settle(2 * time.Second)
	s.Rig.Write(filepath.Join("testdata", "hooks.txt"), s.scrub(rig.Read(s.Path("hooks"))))
	// The long lines are the agent's own prompts and tool lists.
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(rig.Read(s.TranscriptPath(s.session)))), func(line string) bool {
		return len(line) > 2500 || strings.Contains(line, `"attachment":`) || strings.HasPrefix(line, `{"type":"api-request`)
	})
	s.Rig.Write(filepath.Join("testdata", "transcript.jsonl"), s.scrub(strings.Join(lines, "")))
}
