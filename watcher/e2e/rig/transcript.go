package rig

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"rouse/watcher/e2e/model"
)

// TranscriptPath returns the file of a session, or "" while there is none.
func (r *Rig) TranscriptPath(session string) string {
	paths, _ := filepath.Glob(r.ClaudePath("projects", "*", session+".jsonl"))
	return strings.Join(paths, "")
}

// Entry is a message in a transcript.
type Entry struct {
	model.Message
	StopReason string `json:"stop_reason"`
	At         time.Time
}

// Entries returns the messages in a session's file, in the order written. That
// includes any that a resume would leave out.
func (r *Rig) Entries(session string) []Entry {
	var entries []Entry
	for text := range strings.Lines(Read(r.TranscriptPath(session))) {
		var line struct {
			Type      model.Role
			Timestamp time.Time
			Message   *Entry
		}
		// Other types of line repeat messages, as a record of each request.
		if json.Unmarshal([]byte(text), &line) == nil && line.Message != nil && line.Type == line.Message.Role {
			line.Message.At = line.Timestamp
			entries = append(entries, *line.Message)
		}
	}
	return entries
}

// Transcript returns a session's Entries as a conversation.
func (r *Rig) Transcript(session string) model.Conversation {
	var conversation model.Conversation
	for _, entry := range r.Entries(session) {
		conversation = append(conversation, entry.Message)
	}
	return conversation
}

var frameStart = regexp.MustCompile(`(?m)^\[rouse ([a-z0-9.-]+)\]`)

// Frames returns the id of every frame in the prompts, in order. Two frames in one
// prompt come as "A+B", so that a merge cannot pass for two turns.
func Frames(prompts []string) []string {
	var frames []string
	for _, prompt := range prompts {
		var ids []string
		for _, match := range frameStart.FindAllStringSubmatch(prompt, -1) {
			ids = append(ids, match[1])
		}
		frames = append(frames, strings.Join(ids, "+"))
	}
	return slices.DeleteFunc(frames, func(frame string) bool { return frame == "" })
}
