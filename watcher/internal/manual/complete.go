package manual

import (
	"embed"
	"slices"
	"strings"
)

//go:embed scripts
var scripts embed.FS

// ScriptPaths are where each shell looks for a completion, below share/.
var ScriptPaths = map[string]string{
	"bash": "bash-completion/completions/rouse",
	"zsh":  "zsh/site-functions/_rouse",
	"fish": "fish/vendor_completions.d/rouse.fish",
}

// Script returns a shell's completion script, or nil for an unknown shell. Each
// only passes the line to Complete, so none goes stale.
func Script(shell string) []byte {
	text, _ := scripts.ReadFile("scripts/rouse." + shell)
	return text
}

// The answers that leave the work to the shell.
const (
	files = ":files"
	dirs  = ":dirs"
)

// Values returns what a word such as NAME in a synopsis may stand for.
type Values func(placeholder string) []string

// Complete returns what the last of words could become, the program's name left
// out. A line is a word, and after a tab what it does; or else files or dirs alone.
func (p Page) Complete(words []string, values Values) []string {
	if len(words) == 0 {
		return nil
	}
	typed, partial := words[:len(words)-1], words[len(words)-1]
	var awaited *Option
	arguments := 0
	for _, word := range typed {
		sub := slices.IndexFunc(p.Commands, func(c Page) bool { return c.name() == word })
		switch o := p.option(word); {
		case awaited != nil:
			awaited = nil
		case word == "--":
			return nil
		case sub >= 0:
			p = p.Commands[sub]
		case o != nil && o.Value != "":
			awaited = o
		case word == "-" || !strings.HasPrefix(word, "-"):
			arguments++
		}
	}
	var lines []string
	switch flag, rest, joined := strings.Cut(partial, "="); {
	case awaited != nil:
		lines = choices(awaited.Value, values)
	case joined && p.option(flag) != nil:
		lines, partial = choices(p.option(flag).Value, values), rest
	case strings.HasPrefix(partial, "-"):
		for _, o := range p.Options {
			lines = append(lines, o.Names[0]+"\t"+o.Text)
		}
		lines = append(lines, "--help\tshow help")
	case len(p.Commands) > 0 && arguments == 0:
		for _, sub := range p.Commands {
			lines = append(lines, sub.name()+"\t"+sub.Summary)
		}
	default:
		lines = choices(p.argument(arguments), values)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line != files && line != dirs && !strings.HasPrefix(line, partial) })
}

func (p Page) option(word string) *Option {
	if i := slices.IndexFunc(p.Options, func(o Option) bool { return slices.Contains(o.Names, word) }); i >= 0 {
		return &p.Options[i]
	}
	return nil
}

// argument returns what the synopsis has for the nth argument, from 0.
func (p Page) argument(n int) string {
	before, _, _ := strings.Cut(strings.NewReplacer("[", "", "]", "").Replace(p.Args), "-- ")
	fields := strings.Fields(before)
	if last := len(fields) - 1; last >= 0 && strings.HasSuffix(fields[last], "...") {
		n = min(n, last)
	}
	if n >= len(fields) {
		return ""
	}
	return strings.TrimSuffix(fields[n], "...")
}

// choices expands a synopsis's word, such as NAME, FILE|- or daemon|watcher.
func choices(placeholder string, values Values) (lines []string) {
	for word := range strings.SplitSeq(placeholder, "|") {
		switch {
		case word == "FILE" || word == "PATH":
			return []string{files}
		case word == "DIR":
			return []string{dirs}
		case word == "" || word[0] == '-':
		case word == strings.ToLower(word):
			lines = append(lines, word)
		default:
			lines = append(lines, values(word)...)
		}
	}
	return lines
}
