package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

type hookGroup struct {
	Hooks []struct {
		Command string `json:"command"`
		// Args, if present, means that Command is a program and no shell is used.
		Args []string `json:"args"`
	} `json:"hooks"`
}

// readHooks reads the value of --settings, which is JSON or the path of a file of it.
func readHooks(settings string) (map[string][]hookGroup, error) {
	var parsed struct {
		Hooks map[string][]hookGroup `json:"hooks"`
	}
	if settings == "" {
		return parsed.Hooks, nil
	}
	data := []byte(settings)
	if !strings.HasPrefix(settings, "{") {
		var err error
		if data, err = os.ReadFile(settings); err != nil {
			return nil, fmt.Errorf("settings file not found: %w", err)
		}
	}
	err := json.Unmarshal(data, &parsed)
	return parsed.Hooks, err
}

type payload struct {
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path"`
	Dir        string `json:"cwd"`
	PromptID   string `json:"prompt_id,omitempty"`
	Event      string `json:"hook_event_name"`

	Source  string `json:"source,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Trigger string `json:"trigger,omitempty"`
	Prompt  string `json:"prompt,omitempty"`

	Tool     string          `json:"tool_name,omitempty"`
	Input    json.RawMessage `json:"tool_input,omitempty"`
	Response *toolResponse   `json:"tool_response,omitempty"`
	CallID   string          `json:"tool_use_id,omitempty"`

	Error           string     `json:"error,omitempty"`
	Answer          string     `json:"last_assistant_message,omitempty"`
	BackgroundTasks []struct{} `json:"background_tasks,omitzero"`
}

type toolResponse struct {
	Stdout string `json:"stdout"`
}

// hook runs the commands for an event and waits for them, as Claude Code does.
func (a *agent) hook(p payload) {
	if a.faults.NoHooks {
		return
	}
	p.Session, p.Transcript, p.Dir, p.PromptID = a.session, a.transcriptPath(), a.dir, a.promptID
	for _, group := range a.hooks[p.Event] {
		for _, hook := range group.Hooks {
			command := exec.Command("/bin/sh", "-c", hook.Command)
			if hook.Args != nil {
				command = exec.Command(hook.Command, hook.Args...)
			}
			command.Stdin = bytes.NewReader(encode(p))
			_ = command.Run()
		}
	}
}
