package manual

import (
	"fmt"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
)

// Reference returns the whole tree as one Markdown page.
func (p Page) Reference() string {
	text := "# Command reference\n\n<!-- Generated from the help by `make manual`. -->\n\n" + prose(p.Description) + "\n\n| Command | Does |\n|---|---|\n"
	for _, sub := range p.Commands {
		text += fmt.Sprintf("| [`%[1]s`](#rouse-%[1]s) | %[2]s |\n", sub.name(), cell(sub.Summary))
	}
	for _, page := range p.all()[1:] {
		text += fmt.Sprintf("\n%s %s\n\n```text\n%s\n```\n\n%s\n", strings.Repeat("#", len(page.Path)), page.title(), page.synopsis(), page.body())
		if len(page.Options) > 0 {
			text += "\n| Option | Meaning |\n|---|---|\n"
		}
		for _, o := range page.Options {
			text += fmt.Sprintf("| `%s` | %s |\n", o.label(), cell(o.Text))
		}
	}
	return text
}

// ManPages returns a page for the program and for each of its commands, by file name.
func (p Page) ManPages(version string) map[string][]byte {
	pages := map[string][]byte{}
	add := func(page Page, more string) {
		name := strings.Join(page.Path, "-")
		text := fmt.Sprintf("# %s 1 \"\" \"%s %s\" \"User Commands\"\n\n# NAME\n\n%s - %s\n\n# SYNOPSIS\n\n`%s`\n\n# DESCRIPTION\n\n%s\n\n",
			strings.ToUpper(name), p.name(), version, name, prose(page.Summary), page.synopsis(), page.body())
		if len(page.Options) > 0 {
			text += "# OPTIONS\n\n" + page.definitions()
		}
		pages[name+".1"] = md2man.Render([]byte(text + more))
	}
	index := "# COMMANDS\n\n"
	for _, command := range p.Commands {
		index += fmt.Sprintf("**%s-%s**(1)\n: %s\n\n", p.name(), command.name(), prose(command.sentence()))
		var more string
		for i, sub := range command.all()[1:] {
			if i == 0 {
				more = "# COMMANDS\n\n"
			}
			more += fmt.Sprintf("### %s\n\n%s\n\n%s", prose(sub.synopsis()), sub.body(), sub.definitions())
		}
		add(command, more+"# SEE ALSO\n\n**"+p.name()+"**(1)\n")
	}
	add(p, index)
	return pages
}

func (p Page) body() string {
	paragraphs := strings.Split(strings.TrimRight(p.sentence()+"\n\n"+p.Description, "\n"), "\n\n")
	for i, text := range paragraphs {
		if paragraphs[i] = prose(text); isExample(text) {
			paragraphs[i] = "```text" + strings.ReplaceAll("\n"+text, "\n  ", "\n") + "\n```"
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func (p Page) definitions() (text string) {
	for _, o := range p.Options {
		text += fmt.Sprintf("`%s`\n: %s\n\n", o.label(), prose(o.Text))
	}
	return text
}

// prose keeps text from being read as markup, but for its `code`.
func prose(text string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`)
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = escape.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func cell(text string) string { return strings.ReplaceAll(prose(text), "|", `\|`) }
