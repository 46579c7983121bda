package claude

import (
	"fmt"
	"path/filepath"
	"strings"
)

// view is a renderer, by its value of CLAUDE_CODE_NO_FLICKER, and a pane's size.
type view struct {
	renderer      string
	columns, rows int
}

var views = []view{{"1", 100, 30}, {"0", 100, 30}, {"1", 36, 24}, {"0", 36, 24}, {"1", 60, 10}, {"0", 60, 10}}

func (v view) String() string { return fmt.Sprintf("renderer%s-%dx%d", v.renderer, v.columns, v.rows) }

func (v view) file() string { return filepath.Join("testdata", v.String()+".txtar") }

// pasted returns the paste behind the screen of this name.
func (v view) pasted(name string) string {
	text := "Fix the tests, naïvely.\nSee @notes and logo.png"
	switch {
	case strings.HasPrefix(name, "ours-scrolled"):
		text = strings.Repeat("one more line\n", 60)
	case strings.HasPrefix(name, "ours-folded"):
		text = strings.Repeat("line\n", 2*maxPieces+10)
	}
	return Kind{}.Paste("m-7k2p", text, v.rows)
}

// hazards are the parts that random messages are made of.
var hazards = []string{
	"word", " ", "  ", "\n", "\n\n", "\r\n", "\r", "\t", "@", "@notes", " @\"a b\"", "\\", "!", "/", "exit", "'", "\"", "é", "e\u0301", "日本", "。", "🙂",
	"\u00a0", "\u200b", "\u202e", "\u2028", "\x1b", pasteOn, pasteOff, "\x03", "\x00", "\u009b", "[I", "[O", ".png", ".JPEG", ".p\\ng", ".gif", ".web", "p",
	"DIR/logo.png", " /", " c:\\", "[Pasted text #1]", strings.Repeat("x", 230), strings.Repeat("\t", 90),
}
