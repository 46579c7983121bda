// Package generic is any terminal program, as the user's config describes it.
package generic

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/kinds"
)

// Name is the kind's name.
const Name kinds.Name = "generic"

// maxLine is the longest line that a terminal in line mode does not cut short.
const maxLine = 4095

// Kind implements kinds.Kind.
type Kind struct {
	program config.Program
	// ready and dialog match only at the end of a screen. busy and dialog may be nil.
	ready, busy, dialog *regexp.Regexp
}

// New returns the kind for one program.
func New(program config.Program) (Kind, error) {
	var errs []error
	compile := func(pattern config.Pattern, then string) *regexp.Regexp {
		if pattern == "" {
			return nil
		}
		compiled, err := regexp.Compile("(?m:" + string(pattern) + ")" + then)
		errs = append(errs, err)
		return compiled
	}
	const atEnd = `\s*\z`
	k := Kind{program, compile(program.Ready, atEnd), compile(program.Busy, ""), compile(program.Dialog, atEnd)}
	return k, errors.Join(errs...)
}

// Traits implements kinds.Kind. It has no Probe: no key is safe in every program.
func (k Kind) Traits() kinds.Traits {
	traits := kinds.Traits{Program: "/bin/sh", QuitsCleanly: true, Submit: "\r", Interrupt: "\x03"}
	if k.program.Interrupt == config.Escape {
		traits.Interrupt = "\x1b"
	}
	return traits
}

// Command implements kinds.Kind.
func (k Kind) Command(launch kinds.Launch) (kinds.Command, error) {
	command := k.program.Start
	if launch.Resume && k.program.Resume != "" {
		command = k.program.Resume
	}
	if len(launch.Args) > 0 && !strings.Contains(command, "$@") {
		command += ` "$@"`
	}
	return kinds.Command{
		// Ctrl-C is for the program, and must not end the shell that waits for it.
		Args: slices.Concat([]string{"-c", "trap : INT\n" + command, k.program.Name}, launch.Args),
		Env:  launch.Env.With(map[string]string{"ROUSE_SESSION": string(launch.Session)}),
	}, nil
}

// Locate implements kinds.Kind.
func (Kind) Locate(kinds.Env, string, kinds.Session, int) kinds.Places { return kinds.Places{} }

// Transcript implements kinds.Kind.
func (Kind) Transcript([]byte) []kinds.Event { return nil }

// Hook implements kinds.Kind. What a Stop is given is the answer.
func (Kind) Hook(event string, payload []byte) (kinds.Event, error) {
	if event != "Stop" {
		return kinds.Event{}, nil
	}
	return kinds.Event{Kind: kinds.Stopped, Text: strings.TrimSpace(strings.ToValidUTF8(string(payload), "\ufffd"))}, nil
}

// Slash implements kinds.Kind.
func (Kind) Slash(string) (string, error) {
	return "", errors.New("a generic agent is given each message as it is, so send the command as one")
}

// Paste implements kinds.Kind. A frame would be run as input, so there is none.
func (k Kind) Paste(_ api.FrameID, text string, _ int) string {
	if k.program.BracketedPaste {
		return kinds.Bracketed(kinds.Inert(text))
	}
	return kinds.Inert(text)
}

// Refuse implements kinds.Limited.
func (k Kind) Refuse(_ api.FrameID, text string) error {
	const remedy = "; set bracketed_paste if the program takes that"
	switch text = kinds.Inert(text); {
	case strings.TrimSpace(text) == "":
		return errors.New("it holds nothing that can be typed")
	case k.program.BracketedPaste:
	case strings.ContainsAny(text, "\n\t"):
		return errors.New("its line breaks or tabs would act as keys" + remedy)
	case len(text) > maxLine:
		return fmt.Errorf("a terminal may cut a line of over %d bytes short%s", maxLine, remedy)
	}
	return nil
}

// Screen implements kinds.Kind.
func (k Kind) Screen(raw []string, _ []byte, _ string) kinds.Screen {
	rows := kinds.ReadRows(raw)
	screen := kinds.Screen{Blank: len(rows) == 0, Text: kinds.Plain(rows)}
	switch {
	case find(k.dialog, screen.Text) >= 0:
		screen.Dialog = kinds.OtherDialog
	case find(k.busy, screen.Text) >= 0:
		screen.Working = true
	case find(k.ready, screen.Text) >= 0:
		screen.Box, screen.Status = kinds.EmptyBox, kinds.StatusIdle
	}
	return screen
}

// find returns where a pattern matches, or -1. A capture loses the space that
// most prompts end in.
func find(pattern *regexp.Regexp, screen string) int {
	for _, text := range []string{screen, screen + " "} {
		if pattern != nil && screen != "" {
			if at := pattern.FindStringIndex(text); at != nil {
				return min(at[0], len(screen))
			}
		}
	}
	return -1
}

// TurnEnd implements kinds.Unrecorded.
func (k Kind) TurnEnd() kinds.TurnEnd {
	return kinds.TurnEnd{Settle: k.program.Settle, Signalled: k.program.WaitForSignal}
}

// Answer implements kinds.Unrecorded: what is shown between the echo of the
// paste and the next prompt, or else all that is new.
func (k Kind) Answer(before, after, pasted string) string {
	old := strings.Split(before, "\n")
	prompt, typed := old[len(old)-1], strings.Split(kinds.Unbracketed(pasted), "\n")
	if strings.HasSuffix(after, prompt) {
		after = strings.TrimSuffix(after, prompt)
	} else if at := find(k.ready, after); at >= 0 {
		after = after[:at]
	}
	rows := strings.Split(after, "\n")
	from := afterEcho(rows, prompt, typed)
	if from < 0 {
		for from = 0; from < min(len(rows), len(old)) && rows[from] == old[from]; {
			from++
		}
	}
	return strings.Trim(strings.Join(rows[from:], "\n"), "\n")
}

// afterEcho returns the first row below the last echo of typed at prompt, or -1.
func afterEcho(rows []string, prompt string, typed []string) int {
	squeeze := func(lines ...string) string { return strings.Join(strings.Fields(strings.Join(lines, "")), "") }
	first := squeeze(prompt, typed[0])
	for i, row := range slices.Backward(rows) {
		if len(squeeze(row)) <= len(squeeze(prompt)) || !strings.HasPrefix(first, squeeze(row)) {
			continue
		}
		// Rows wrap, and later lines may have a prompt of their own.
		for end := i + len(typed); end <= len(rows); end++ {
			if strings.HasSuffix(squeeze(rows[i:end]...), squeeze(typed[len(typed)-1])) {
				return end
			}
		}
	}
	return -1
}
