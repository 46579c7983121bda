package standin

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/google/uuid"

	"rouse/watcher/e2e/model"
)

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]`)

// line is one line of a transcript.
type line struct {
	Parent    *string      `json:"parentUuid"`
	Sidechain bool         `json:"isSidechain"`
	PromptID  string       `json:"promptId,omitempty"`
	Type      string       `json:"type"`
	Subtype   string       `json:"subtype,omitempty"`
	Message   *lineMessage `json:"message,omitempty"`
	UUID      string       `json:"uuid"`
	Timestamp string       `json:"timestamp"`

	Origin       *origin `json:"origin,omitempty"`
	RowSource    string  `json:"rowSource,omitempty"`
	Summary      bool    `json:"isCompactSummary,omitempty"`
	Aborted      bool    `json:"isAbortedMidStream,omitempty"`
	Error        string  `json:"error,omitempty"`
	ErrorMessage bool    `json:"isApiErrorMessage,omitempty"`

	Dir     string `json:"cwd"`
	Session string `json:"sessionId"`
	Version string `json:"version"`
}

type origin struct {
	Kind string `json:"kind"`
}

type lineMessage struct {
	Role  model.Role `json:"role"`
	Model string     `json:"model,omitempty"`
	// Content is a string in a prompt, and blocks elsewhere.
	Content    json.RawMessage `json:"content"`
	StopReason string          `json:"stop_reason,omitempty"`
}

func userLine[T string | model.Content](content T) line {
	return line{Type: "user", Message: &lineMessage{Role: model.User, Content: encode(content)}}
}

func assistantLine(block model.Block, stopReason string) line {
	return line{Type: "assistant", Message: &lineMessage{
		Role: model.Assistant, Model: "stand-in", Content: encode(model.Content{block}), StopReason: stopReason,
	}}
}

// syntheticLine is what the agent says in the model's place.
func syntheticLine(text string) line {
	l := assistantLine(textBlock(text), "stop_sequence")
	l.Message.Model = "<synthetic>"
	return l
}

func resultLine(callID, text string, failed bool) line {
	return userLine(model.Content{{Type: model.ResultBlock, CallID: callID, Result: model.Content{textBlock(text)}, IsError: failed}})
}

func textBlock(text string) model.Block { return model.Block{Type: model.TextBlock, Text: text} }

func (a *agent) transcriptPath() string {
	return filepath.Join(a.configDir, "projects", notAlphanumeric.ReplaceAllString(a.dir, "-"), a.session+".jsonl")
}

func (a *agent) record(l line) {
	l.UUID, l.Timestamp = uuid.NewString(), time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	l.Dir, l.Session, l.Version = a.dir, a.session, Version
	if parent := a.lastLine; parent != "" {
		l.Parent = &parent
	}
	if l.Type == "user" {
		l.PromptID = a.promptID
	}
	if !a.faults.NoTranscript {
		_ = os.MkdirAll(filepath.Dir(a.transcriptPath()), 0o700)
		appendLine(a.transcriptPath(), l)
	}
	a.remember(l)
}

func (a *agent) loadTranscript() {
	for _, l := range readLines[line](a.transcriptPath()) {
		a.remember(l)
	}
}

// remember adds a line to what the model sees and the screen shows.
func (a *agent) remember(l line) {
	a.lastLine = l.UUID
	if l.Subtype == "compact_boundary" {
		a.conversation = nil
	}
	var content model.Content
	if l.Message == nil || json.Unmarshal(l.Message.Content, &content) != nil {
		return
	}
	a.conversation = append(a.conversation, model.Message{Role: l.Message.Role, Content: content})
	switch block := content[0]; {
	case l.Origin != nil:
		a.print("❯ ", block.Text)
	case l.ErrorMessage:
		a.print("  ⎿  ", block.Text)
	case block.Type == model.CallBlock:
		a.print("● ", block.Name+"("+block.Command()+")")
	case l.Type == "assistant":
		a.print("● ", block.Text)
	}
}

type status struct {
	PID        int    `json:"pid"`
	Session    string `json:"sessionId"`
	Dir        string `json:"cwd"`
	ProcStart  string `json:"procStart"`
	Version    string `json:"version"`
	Status     string `json:"status"`
	WaitingFor string `json:"waitingFor,omitempty"`
	UpdatedAt  int64  `json:"updatedAt"`
	StatusAt   int64  `json:"statusUpdatedAt"`
}

func (a *agent) statusPath() string {
	return filepath.Join(a.configDir, "sessions", strconv.Itoa(a.self.PID)+".json")
}

func (a *agent) writeStatus() {
	now := status{
		PID: a.self.PID, Session: a.session, Dir: a.dir, ProcStart: strconv.FormatUint(a.self.Start, 10), Version: Version, Status: "idle",
	}
	switch {
	case a.faults.NoStatusFile:
		now = status{}
	case a.dialog != "":
		now.Status, now.WaitingFor = "waiting", dialogs[a.dialog].waitingFor
	case a.turn != nil:
		now.Status = "busy"
	}
	if now == a.status {
		return
	}
	if a.status = now; a.faults.NoStatusFile {
		_ = os.Remove(a.statusPath())
		return
	}
	now.UpdatedAt = time.Now().UnixMilli()
	now.StatusAt = now.UpdatedAt
	_ = os.MkdirAll(filepath.Dir(a.statusPath()), 0o700)
	_ = os.WriteFile(a.statusPath(), encode(now), 0o600)
}
