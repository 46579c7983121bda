package manual

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Help returns what --help prints, in so many columns.
func (p Page) Help(width int) string {
	var commands, options [][2]string
	for _, sub := range p.Commands {
		commands = append(commands, [2]string{sub.name(), sub.Summary})
	}
	for _, o := range p.Options {
		options = append(options, [2]string{o.label(), o.Text})
	}
	text := Hang("Usage: ", p.synopsis(), width) + "\n" + Hang("", strings.TrimSpace(p.sentence()+"\n\n"+p.Description), width) +
		list("Commands", commands, width) + list("Options", options, width)
	if len(commands) > 0 {
		text += "\n`" + p.title() + " COMMAND --help` says more.\n"
	}
	return text
}

func list(heading string, items [][2]string, width int) string {
	if len(items) == 0 {
		return ""
	}
	text, widest := "\n"+heading+":\n", 0
	for _, item := range items {
		widest = max(widest, len(item[0]))
	}
	for _, item := range items {
		text += Hang(fmt.Sprintf("  %-*s  ", widest, item[0]), item[1], width)
	}
	return text
}

// Hang sets text beside a label, in lines of a width; with 0 it breaks none. So
// that they can be copied, it breaks no word, no `command` that fits a line, and
// no line that is indented.
func Hang(label, text string, width int) string {
	var out strings.Builder
	indent := strings.Repeat(" ", ansi.StringWidth(label))
	for paragraph := range strings.SplitSeq(text, "\n") {
		lines := []string{paragraph}
		if width > 0 && !isExample(paragraph) {
			lines = wrap(paragraph, width-len(indent))
		}
		for _, line := range lines {
			out.WriteString(strings.TrimRight(label+line, " ") + "\n")
			label = indent
		}
	}
	return out.String()
}

func isExample(line string) bool { return strings.HasPrefix(line, " ") }

func wrap(paragraph string, room int) (lines []string) {
	for words := strings.Split(paragraph, " "); len(words) > 0; {
		n := commandLength(words, room)
		piece, last := strings.Join(words[:n], " "), len(lines)-1
		if last >= 0 && ansi.StringWidth(lines[last])+1+ansi.StringWidth(piece) <= room {
			lines[last] += " " + piece
		} else {
			lines = append(lines, piece)
		}
		words = words[n:]
	}
	return lines
}

// commandLength counts the words of the `command` that the first one opens, if
// it fits, and is 1 otherwise.
func commandLength(words []string, room int) int {
	quotes := 0
	for i, word := range words {
		if room -= ansi.StringWidth(word) + 1; room < -1 {
			break
		}
		if quotes += strings.Count(word, "`"); quotes%2 == 0 {
			return i + 1
		}
	}
	return 1
}
