package claude

import (
	"strings"

	"rouse/watcher/internal/kinds"
)

// row is a kinds.Row, with what Claude Code means by it.
type row struct{ text, solid, settled, uncoloured string }

func (r row) indented() bool { return r.text == "" || r.text[0] == ' ' }

// isResult reports whether the row starts what came of the entry above it.
func (r row) isResult() bool { return strings.HasPrefix(r.text, "  ⎿") }

// suggests reports whether the row is a prompt sign and a dim suggestion. The
// cursor sits on the suggestion's first letter, which is drawn in reverse.
func (r row) suggests() bool {
	return r.solid != r.text && strings.Trim(r.settled, "❯\u00a0 ") == ""
}

func readRows(raw []string) []row {
	var rows []row
	for _, r := range kinds.ReadRows(raw) {
		rows = append(rows, row{r.Text, r.Solid, r.Settled, r.Uncoloured})
	}
	return rows
}

func plain(rows []row) string {
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = r.text
	}
	return strings.Join(lines, "\n")
}
