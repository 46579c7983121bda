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
