// Package tmux drives a tmux server over one control-mode client. It touches
// only panes that carry its home's tag.
package tmux

import (
	"errors"
	"fmt"
	"strings"
)

// ErrAbsent means that tmux answered, and the pane or the server is not there.
// Any other error leaves that unknown.
var ErrAbsent = errors.New("the pane is gone")

// command is a tmux command and its arguments, unquoted.
type command []string

// line writes commands as tmux's parser reads them back, whatever they hold.
func line(commands ...command) string {
	var out strings.Builder
	for i, cmd := range commands {
		if i > 0 {
			out.WriteString("; ")
		}
		for _, arg := range cmd {
			out.WriteByte('"')
			for _, b := range []byte(arg) {
				if b < ' ' || b > '}' || b == '"' || b == '\\' || b == '$' {
					out.Write([]byte{'\\', '0' + b>>6, '0' + b>>3&7, '0' + b&7})
				} else {
					out.WriteByte(b)
				}
			}
			out.WriteString(`" `)
		}
	}
	return out.String()
}

// argv writes commands as the arguments of a tmux process.
func argv(commands ...command) []string {
	var args []string
	for i, cmd := range commands {
		if i > 0 {
			args = append(args, ";")
		}
		for _, arg := range cmd {
			if body, separates := strings.CutSuffix(arg, ";"); separates {
				arg = body + `\;`
			}
			args = append(args, arg)
		}
	}
	return args
}

// failure turns what tmux said into an error that callers can match.
func failure(said string) error {
	said = strings.TrimSpace(said)
	for _, sign := range []string{"can't find ", "no server running", "no current target", "no sessions", "pane has exited", "(No such file or directory)"} {
		if strings.Contains(said, sign) {
			return fmt.Errorf("%w (tmux: %s)", ErrAbsent, said)
		}
	}
	return fmt.Errorf("tmux: %s", said)
}
