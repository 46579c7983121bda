package kinds

import (
	"slices"
	"strings"

	"rouse/daemon/lazy"
)

// Row is one row of a captured pane.
type Row struct {
	Text string
	// Solid leaves out what is dim, and Settled what is dim or under the cursor.
	Solid, Settled string
	// Uncoloured is the solid text that has the terminal's own colour.
	Uncoloured string
	// Shaded is set when its last text has a background colour.
	Shaded bool
}

// Outdented reports whether the row starts at the left edge. What an agent
// quotes never does.
func (r Row) Outdented() bool { return r.Text != "" && r.Text[0] != ' ' }

// LastRow returns the index of the last row that matches, or -1.
func LastRow(rows []Row, match func(Row) bool) int {
	for i, r := range slices.Backward(rows) {
		if match(r) {
			return i
		}
	}
	return -1
}

// escape matches all that capture-pane adds: attributes and hyperlinks.
var escape = lazy.Regexp("\x1b\\[([0-9;:]*)m|\x1b\\][^\x1b\a]*(?:\a|\x1b\\\\)|[\x0e\x0f]")

// pen is the attributes in force, which carry over from row to row.
type pen struct{ dim, reverse, coloured, shaded bool }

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
		case "30", "31", "32", "33", "34", "35", "36", "37", "39", "90", "91", "92", "93", "94", "95", "96", "97":
			p.coloured = codes[i] != "39"
		case "40", "41", "42", "43", "44", "45", "46", "47", "49", "100", "101", "102", "103", "104", "105", "106", "107":
			p.shaded = codes[i] != "49"
		case "38", "48", "58":
			p.shaded = p.shaded || codes[i] == "48"
			p.coloured = p.coloured || codes[i] == "38"
			// A colour: "5" and an index, or "2" and three components.
			if i += 2; i <= len(codes) && codes[i-1] == "2" {
				i += 2
			}
		}
	}
}

// ReadRows decodes a capture, and drops the empty rows at its end.
func ReadRows(raw []string) []Row {
	var rows []Row
	var style pen
	drawn := 0
	for _, line := range raw {
		var text, solid, settled, uncoloured strings.Builder
		shaded := false
		write := func(run string) {
			text.WriteString(run)
			if strings.Trim(run, " ") != "" {
				shaded = style.shaded
			}
			if !style.dim {
				solid.WriteString(run)
			}
			if !style.dim && !style.coloured {
				uncoloured.WriteString(run)
			}
			if !style.dim && !style.reverse {
				settled.WriteString(run)
			}
		}
		from := 0
		for _, at := range escape().FindAllStringSubmatchIndex(line, -1) {
			write(line[from:at[0]])
			if from = at[1]; at[2] >= 0 {
				style.apply(line[at[2]:at[3]])
			}
		}
		write(line[from:])
		trim := func(b *strings.Builder) string { return strings.TrimRight(b.String(), " ") }
		rows = append(rows, Row{trim(&text), trim(&solid), trim(&settled), trim(&uncoloured), shaded})
		if trim(&text) != "" {
			drawn = len(rows)
		}
	}
	return rows[:drawn]
}

// Unstyled returns text without its attributes and hyperlinks.
func Unstyled(text string) string { return escape().ReplaceAllString(text, "") }

// Plain returns the text of rows, one to a line.
func Plain(rows []Row) string {
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = r.Text
	}
	return strings.Join(lines, "\n")
}

// Skeleton keeps what survives wrapping and any terminal's idea of Unicode.
func Skeleton(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r >= '\x7f' {
			return -1
		}
		return r
	}, text)
}

// Mentions reports whether text holds any of signs, which are in lower case.
func Mentions(text string, signs []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
}
