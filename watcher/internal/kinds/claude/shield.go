package claude

import "strings"

const (
	// lineFeedKey is a line feed as a keyboard protocol spells it. Claude Code
	// reads it as one, even in a paste, and a shell does not.
	lineFeedKey = "\x1b[10u"
	// stumble is a control sequence that Claude Code drops. To a shell it is a
	// syntax error, even in a bracket, and no part of such a line is run.
	stumble = "\x1b[)) #p"
)

// A stumble comes before whatever could hide the next one from a shell.
var shield = strings.NewReplacer("\n", lineFeedKey,
	"#", stumble+"#", "'", stumble+"'", `"`, stumble+`"`, "`", stumble+"`", "(", stumble+"(", "{", stumble+"{")

// Shield implements kinds.Adoptable. With no line end, nothing runs by itself;
// with the stumbles, nothing runs when a person next presses Enter.
func (Kind) Shield(paste string) string { return stumble + shield.Replace(paste) + stumble }
