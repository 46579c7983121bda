package standin

import (
	"os/exec"
	"strings"

	"github.com/google/uuid"
)

// submit acts on what Enter took from the box.
func (a *agent) submit(entered box) {
	switch prompt := entered.prompt(); {
	case prompt == "exit" || strings.HasPrefix(prompt, "/") || strings.HasPrefix(prompt, "!"):
		a.command(strings.TrimSpace(prompt))
	case a.turn != nil:
		a.hook(payload{Event: "UserPromptSubmit", Prompt: prompt})
		a.log(Enqueued, prompt)
		a.enqueued = append(a.enqueued, prompt)
	default:
		a.promptID = uuid.NewString()
		a.turn = newTurn(entered)
		a.show()
		a.hook(payload{Event: "UserPromptSubmit", Prompt: prompt})
		a.startTurn(prompt)
	}
}

func (a *agent) command(text string) {
	a.log(Commanded, text)
	a.print("❯ ", text)
	a.promptID = uuid.NewString()
	switch name, _, _ := strings.Cut(text, " "); name {
	case "exit", "/exit", "/quit":
		a.quit()
	case "/clear":
		a.hook(payload{Event: "SessionEnd", Reason: "clear"})
		a.session, a.promptID, a.lastLine = uuid.NewString(), "", ""
		a.conversation, a.history = nil, nil
		a.hook(payload{Event: "SessionStart", Source: "clear"})
		a.recordCommand(name)
	case "/compact":
		a.compact()
		a.recordCommand(name)
	case "/login":
		a.openDialog(Login)
	default:
		output := []byte("Unknown command: " + name)
		if script, shell := strings.CutPrefix(text, "!"); shell {
			output, _ = exec.Command("/bin/sh", "-c", script).CombinedOutput()
		}
		a.print("  ⎿  ", string(output))
	}
}

func (a *agent) recordCommand(name string) {
	l := userLine("<command-name>" + name + "</command-name>")
	l.RowSource = "local"
	a.record(l)
}

func (a *agent) compact() {
	a.hook(payload{Event: "PreCompact", Trigger: "manual"})
	a.record(line{Type: "system", Subtype: "compact_boundary"})
	summary := userLine("This session is being continued from a previous conversation that ran out of context.")
	summary.Summary = true
	a.record(summary)
	a.hook(payload{Event: "SessionStart", Source: "compact"})
	a.hook(payload{Event: "PostCompact", Trigger: "manual"})
	a.print("  ⎿  ", "Compacted (ctrl+o to see full summary)")
}

func (a *agent) quit() {
	a.turn.endCall()
	a.hook(payload{Event: "SessionEnd", Reason: "prompt_input_exit"})
	a.exit = &exit{}
}
