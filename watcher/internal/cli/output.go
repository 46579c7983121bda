package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"rouse/watcher/internal/manual"
)

// printf writes a command's result.
func (c call) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(c.App.Writer, format, args...)
}

// hang prints text beside a label, broken to the terminal's width.
func (c call) hang(label, text string) { c.printf("%s", manual.Hang(label, printable(text), c.width)) }

func widthOf(w io.Writer) (width int) {
	if file, is := w.(*os.File); is {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(0, width)
}

// note writes a line for the person at the terminal, not for a script.
func (c call) note(format string, args ...any) {
	say(c.App.ErrWriter, fmt.Sprintf(format, args...))
}

func say(w io.Writer, text string) {
	_, _ = io.WriteString(w, manual.Hang("", printable(text), widthOf(w)))
}

func printJSON[T any](c call, value T) error {
	out := json.NewEncoder(c.App.Writer)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(value)
}

// table prints rows in columns, each cell on one line. In a terminal that is too
// narrow the last column wraps, or else goes below the others.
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
	lines := strings.Split(padded.String(), "\n")
	heads, below := make([]string, len(rows)), false
	for i, row := range rows {
		const leastRoom = 24
		heads[i] = strings.TrimSuffix(lines[i], row[len(row)-1])
		below = below || c.width > 0 && ansi.StringWidth(lines[i]) > c.width && ansi.StringWidth(heads[i])+leastRoom > c.width
	}
	for i, row := range rows {
		last := row[len(row)-1]
		if below && last != "" {
			c.printf("%s\n", strings.TrimRight(heads[i], " "))
			// A column's name would look like a row there.
			if heads[i] = "    "; i == 0 && last == strings.ToUpper(last) {
				continue
			}
		}
		c.hang(heads[i], last)
	}
	return err
}

// short writes a path as a person at a terminal would.
func (c call) short(path string) string {
	if rest, found := strings.CutPrefix(path+"/", os.Getenv("HOME")+"/"); found && c.width > 0 && len(os.Getenv("HOME")) > 1 {
		return strings.TrimSuffix("~/"+rest, "/")
	}
	return path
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
