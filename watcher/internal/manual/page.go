// Package manual words the command tree as help, as a reference and as man pages,
// and completes command lines from it. So all four agree.
package manual

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Page is one command.
type Page struct {
	// Path is the words that run it, the program's name first.
	Path                       []string
	Summary, Args, Description string
	Options                    []Option
	Commands                   []Page
}

// Option is one flag.
type Option struct {
	// Names have their dashes, the long one first.
	Names []string
	// Value stands for the flag's value, and is empty for a switch.
	Value, Text string
}

// Of returns the page of a command that is run by path, without what is hidden.
func Of(command *cli.Command, path ...string) Page {
	p := Page{Path: path, Summary: command.Usage, Args: command.ArgsUsage, Description: command.Description}
	for _, flag := range command.VisibleFlags() {
		if documented, ok := flag.(cli.DocGenerationFlag); ok && flag.Names()[0] != "help" {
			p.Options = append(p.Options, option(documented))
		}
	}
	for _, sub := range command.VisibleCommands() {
		if sub.Name != "help" {
			p.Commands = append(p.Commands, Of(sub, append(slices.Clone(path), sub.Name)...))
		}
	}
	return p
}

func option(flag cli.DocGenerationFlag) Option {
	o := Option{Text: flag.GetUsage()}
	for _, name := range flag.Names() {
		o.Names = append(o.Names, strings.Repeat("-", min(len(name), 2))+name)
	}
	if !flag.TakesValue() {
		return o
	}
	// The first word in backquotes names the value.
	o.Value = "VALUE"
	if parts := strings.SplitN(o.Text, "`", 3); len(parts) == 3 {
		o.Value, o.Text = parts[1], strings.Join(parts, "")
	}
	if text := strings.Trim(flag.GetDefaultText(), `"`); text != "" && text != "none" {
		o.Text += " (default: " + text + ")"
	}
	return o
}

func (p Page) title() string { return strings.Join(p.Path, " ") }

func (p Page) name() string { return p.Path[len(p.Path)-1] }

func (p Page) synopsis() string {
	switch {
	case len(p.Commands) > 0:
		return p.title() + " COMMAND"
	case len(p.Options) > 0:
		return strings.TrimSpace(p.title() + " [OPTIONS] " + p.Args)
	}
	return strings.TrimSpace(p.title() + " " + p.Args)
}

// sentence is the summary as a sentence.
func (p Page) sentence() string {
	if p.Summary == "" {
		return ""
	}
	return strings.ToUpper(p.Summary[:1]) + p.Summary[1:] + "."
}

func (o Option) label() string {
	names := slices.Clone(o.Names)
	slices.Reverse(names)
	return strings.TrimSpace(strings.Join(names, ", ") + " " + o.Value)
}

// all returns p and every page below it.
func (p Page) all() []Page {
	pages := []Page{p}
	for _, sub := range p.Commands {
		pages = append(pages, sub.all()...)
	}
	return pages
}
