package claude

import (
	"errors"
	"strings"

	"rouse/daemon/lazy"
	"rouse/watcher/internal/kinds"
)

// Slash implements kinds.Kind.
func (Kind) Slash(line string) (string, error) {
	if name, _, _ := strings.Cut(strings.ToLower(line), " "); name == "/exit" || name == "/quit" {
		return "", errors.New("it would end the agent: use `rouse down`")
	}
	// With no line end, Enter would take the first suggestion, and /cle would run /clear.
	return pasteOn + strings.Join(split(escapeMentions(line)+"\n"), pasteOff+pasteOn) + pasteOff, nil
}

// holdsCommand reports whether the box has this command and nothing else. One
// that Escape has put back is followed by a grey hint of its arguments.
func (l layout) holdsCommand(line string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(strings.TrimPrefix(text, "❯")), "") }
	box, command := kinds.Plain(l.box), squeeze(line)
	typed := ""
	for _, r := range l.box {
		typed += r.Uncoloured
	}
	before, _, hinted := strings.Cut(box, "  ")
	return squeeze(box) == command || hinted && squeeze(before) == command && strings.TrimPrefix(squeeze(typed), command) == ""
}

var (
	commandName   = lazy.Regexp(`<command-name>(.*?)</command-name>`)
	commandArgs   = lazy.Regexp(`(?s)<command-args>(.*)</command-args>`)
	commandOutput = lazy.Regexp(`(?s)^<local-command-(stdout|stderr)>(.*)</local-command-std(?:out|err)>`)
)

// asTyped turns the line of a command that begins a turn back into that command.
func asTyped(prompt string) string {
	if !strings.HasPrefix(prompt, "<command-message>") {
		return prompt
	}
	return strings.TrimSpace(group(commandName(), prompt) + " " + group(commandArgs(), prompt))
}

// commanded reads what a command that begins no turn leaves in the transcript.
func commanded(text string) []kinds.Event {
	match := commandOutput().FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	kind := kinds.Commanded
	if match[1] == "stderr" {
		kind = kinds.CommandFailed
	}
	return []kinds.Event{{Kind: kind, Text: strings.TrimSpace(kinds.Unstyled(match[2]))}}
}
