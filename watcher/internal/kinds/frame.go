package kinds

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"rouse/daemon/api"
)

// Bracketed returns text as a terminal pastes it.
func Bracketed(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// Unbracketed is the reverse of Bracketed. Other text it returns as it is.
func Unbracketed(paste string) string {
	return strings.TrimSuffix(strings.TrimPrefix(paste, "\x1b[200~"), "\x1b[201~")
}

// FirstLine opens a paste, so that no message can start with a command.
func FirstLine(id api.FrameID) string { return "[rouse " + string(id) + "]" }

// LastLine closes a paste, so that no message can end in a line continuation.
// Whatever holds it holds the whole message.
func LastLine(id api.FrameID) string { return "[end rouse " + string(id) + "]" }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// Inert returns text with nothing in it that a terminal program would act on.
// Lines end in LF; control and invisible characters are dropped, but for the
// joiners that scripts and emoji need.
func Inert(text string) string {
	const joiner, nonJoiner = '\u200d', '\u200c'
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && r != joiner && r != nonJoiner && unicode.In(r, unicode.Cc, unicode.Cf) {
			return -1
		}
		return r
	}, lineEnds.Replace(text))
	return strings.TrimRight(norm.NFC.String(text), "\n")
}
