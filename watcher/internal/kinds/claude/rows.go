package claude

import (
	"regexp"
	"strings"
)

// row is one row of a captured pane.
type row struct {
	text string
	// solid leaves out what is dim, and settled what is dim or under the cursor.
	solid, settled string
}

func (r row) indented() bool { return r.text == "" || r.text[0] == ' ' }

// isResult reports whether the row starts what came of the entry above it.
func (r row) isResult() bool { return strings.HasPrefix(r.text, "  ⎿") }

// suggests reports whether the row is a prompt sign and a dim suggestion. The
// cursor sits on the suggestion's first letter, which is drawn in reverse.
func (r row) suggests() bool {
	return r.solid != r.text && strings.Trim(r.settled, "❯\u00a0 ") == ""
}

// escape matches all that capture-pane adds: attributes and hyperlinks.
var escape = regexp.MustCompile("\x1b\\[([0-9;:]*)m|\x1b\\][^\x1b\a]*(?:\a|\x1b\\\\)|[\x0e\x0f]")

// pen is the attributes in force, which carry over from row to row.
type pen struct{ dim, reverse bool }

func (p *pen) apply(parameters string) {
	codes := strings.Split(parameters, ";")
	for i := 0; i < len(codes); i++ {
		switch codes[i] {
		case "", "0":
			*p = pen{}
		case "2", "22":
			p.dim = codes[i] == "2"
		case "7", "27":
			p.reverse = codes[i] == "7"
		case "38", "48", "58":
			// A colour: "5" and an index, or "2" and three components.
			if i += 2; i <= len(codes) && codes[i-1] == "2" {
				i += 2
			}
		}
	}
}

// readRows decodes a capture, and drops the empty rows at its end.
func readRows(raw []string) []row {
	var rows []row
	var style pen
	drawn := 0
	for _, line := range raw {
		var text, solid, settled strings.Builder
		write := func(run string) {
			text.WriteString(run)
			if !style.dim {
				solid.WriteString(run)
			}
			if !style.dim && !style.reverse {
				settled.WriteString(run)
			}
		}
		from := 0
		for _, at := range escape.FindAllStringSubmatchIndex(line, -1) {
			write(line[from:at[0]])
			if from = at[1]; at[2] >= 0 {
				style.apply(line[at[2]:at[3]])
			}
		}
		write(line[from:])
		trim := func(b *strings.Builder) string { return strings.TrimRight(b.String(), " ") }
		rows = append(rows, row{trim(&text), trim(&solid), trim(&settled)})
		if trim(&text) != "" {
			drawn = len(rows)
		}
	}
	return rows[:drawn]
}

func plain(rows []row) string {
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = r.text
	}
	return strings.Join(lines, "\n")
}
