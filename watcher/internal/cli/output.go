package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"
)

// printf writes a command's result.
func (c call) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.App.Writer, format, args...)
}

// note writes a line for the person at the terminal, not for a script.
func (c call) note(format string, args ...any) {
	_, _ = fmt.Fprintln(c.App.ErrWriter, printable(fmt.Sprintf(format, args...)))
}

func printJSON[T any](c call, value T) error {
	out := json.NewEncoder(c.App.Writer)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(value)
}

// table prints rows in columns, each cell on one line.
func (c call) table(rows [][]string) error {
	var padded strings.Builder
	out := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(printable(cell)), " ")
		}
		_, _ = fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	err := out.Flush()
	for line := range strings.Lines(padded.String()) {
		c.printf("%s\n", strings.TrimRight(line, " \n"))
	}
	return err
}

// printable keeps text from an agent or a message from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
