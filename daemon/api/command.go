package api

import (
	"strings"
	"unicode"
)

// MaxCommandBytes bounds a slash command with its arguments.
const MaxCommandBytes = 500

// validateCommand lets through only what is one slash command and nothing else.
// It is typed with no frame, so nothing later makes it inert.
func validateCommand(line string) error {
	name, _, _ := strings.Cut(line, " ")
	name, slashed := strings.CutPrefix(name, "/")
	alphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	switch {
	case len(line) > MaxCommandBytes:
		return Errorf(TooLarge, "the command is over the limit of %d bytes", MaxCommandBytes)
	case strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }):
		return Errorf(Invalid, "a command is one line, with no tabs, control or invisible characters")
	case !slashed || strings.IndexFunc(name, alphanumeric) != 0 || strings.ContainsFunc(name, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("-_:.", r) }):
		return Errorf(Invalid, "%q is no slash command: give a / and a name, such as /compact, then any arguments", line)
	case strings.HasSuffix(strings.TrimSpace(line), `\`):
		return Errorf(Invalid, "a command cannot end in a backslash, which would continue the line")
	}
	return nil
}
