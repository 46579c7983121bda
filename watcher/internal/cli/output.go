package cli

import (
	"context"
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

// output is standard output. It remembers its first failure, since a result that
// a full disk cut short must not pass for a whole one.
type output struct {
	to  io.Writer
	err error
}

func (o *output) Write(text []byte) (n int, err error) {
	if o.err == nil {
		if n, err = o.to.Write(text); err != nil {
			o.err = fmt.Errorf("cannot print the result: %w", err)
		}
	}
	return n, o.err
}

// printf writes a command's result.
func (c call) printf(format string, args ...any) { _, _ = fmt.Fprintf(c.out, format, args...) }

// printRaw gives a script the exact bytes, and a terminal nothing to act on.
func (c call) printRaw(text string) {
	if isTerminal(c.App.Writer) {
		text = printable(text)
	}
	c.printf("%s", text)
}

func (c call) printAnswer(answer string) { c.printRaw(strings.TrimSuffix(answer, "\n") + "\n") }

// printID prints the id of what a command has stored, or with --json all of it.
func printID[ID ~string, T any](c call, id ID, stored T) error {
	if c.Bool("json") {
		return printJSON(c, stored)
	}
	c.printf("%s\n", id)
	return nil
}

func isTerminal[T any](stream T) bool {
	file, is := any(stream).(*os.File)
	return is && term.IsTerminal(int(file.Fd()))
}

// interactive reports whether a person both types and reads.
func (c call) interactive() bool { return isTerminal(c.App.Reader) && isTerminal(c.App.Writer) }

// hang prints text beside a label, broken to the terminal's width.
func (c call) hang(label, text string) { c.printf("%s", manual.Hang(label, printable(text), c.width)) }

func widthOf(w io.Writer) (width int) {
	if file, is := w.(*os.File); is {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(0, width)
}

func say(w io.Writer, text string) {
	_, _ = io.WriteString(w, manual.Hang("", printable(text), widthOf(w)))
}

func printJSON[T any](c call, value T) error {
	out := json.NewEncoder(c.out)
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

// listing prints items as JSON, or else rows, which start with a heading.
func listing[T any](c call, items []T, err error, rows [][]string, none string) error {
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return printJSON(c, append([]T{}, items...))
	case len(items) == 0:
		c.Note("%s", none)
		return nil
	}
	return c.table(rows)
}

func withReason[State ~string](state State, reason string) string {
	return strings.TrimSuffix(string(state)+": "+reason, ": ")
}

func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// shown runs note, which marks a result as read by its agent, unless the output was lost.
func shown[T any](ctx context.Context, c call, note func(context.Context, T), work T) {
	if c.out.err == nil {
		note(ctx, work)
	}
}
