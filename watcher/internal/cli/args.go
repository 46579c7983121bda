package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/client"
)

// hoistFlags moves a command's flags before its arguments, since the parser
// takes all that follows an argument as more of them. The user's own "--" stays,
// for split to find.
func hoistFlags(commands []*cli.Command, args []string) []string {
	var command *cli.Command
	at := 1
	for ; at < len(args); at++ {
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[at]) })
		if i < 0 {
			break
		}
		command, commands = commands[i], commands[i].Subcommands
	}
	if command == nil || len(command.Subcommands) > 0 {
		return args
	}
	flags, rest := slices.Clone(args[:at]), []string{"--"}
	for ; at < len(args) && args[at] != "--"; at++ {
		name, _, joined := strings.Cut(args[at], "=")
		if len(name) < 2 || name[0] != '-' || strings.ContainsAny(name, " \t\n") {
			rest = append(rest, args[at])
			continue
		}
		flags = append(flags, args[at])
		if slices.Contains(cli.HelpFlag.Names(), strings.TrimLeft(args[at], "-")) {
			// Or an argument would be taken for the topic.
			return flags
		}
		if !joined && takesValue(command, strings.TrimLeft(name, "-")) {
			if at++; at == len(args) {
				// The parser will say that the value is missing.
				return flags
			}
			flags = append(flags, args[at])
		}
	}
	return slices.Concat(flags, rest, args[at:])
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		valued, known := flag.(cli.DocGenerationFlag)
		return known && valued.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// split returns a command's arguments before and after "--". after is nil when
// there was none.
func split(c *cli.Context) (before, after []string) {
	args := c.Args().Slice()
	if i := slices.Index(args, "--"); i >= 0 {
		return args[:i], append([]string{}, args[i+1:]...)
	}
	return args, nil
}

// words returns all of a command's arguments, and refuses too few or too many.
func words(c *cli.Context, least, most int) ([]string, error) {
	before, after := split(c)
	args := slices.Concat(before, after)
	switch {
	case len(args) < least:
		return nil, usage(c, "%s is missing", c.Command.ArgsUsage)
	case len(args) > most:
		return nil, usage(c, "unexpected argument %q", args[most])
	}
	return args, nil
}

// duration reads a flag that takes `90`, `90s` or `2m`. It is 0 if not given.
func duration(c *cli.Context, flag string) (time.Duration, error) {
	if !c.IsSet(flag) {
		return 0, nil
	}
	d, err := config.ParseAge(c.String(flag))
	if err != nil || d <= 0 {
		return 0, usage(c, "--%s %q is not a time above zero and within 100 years, such as 90s or 2m", flag, c.String(flag))
	}
	return d, nil
}

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print JSON", DisableDefaultText: true}
}

func switchFlag(name, help string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: help, Aliases: aliases, DisableDefaultText: true}
}

func timeoutFlag() cli.Flag {
	return &cli.StringFlag{Name: "timeout", Usage: "give up after `D`, with exit code 124"}
}

func keyFlag(noun string) cli.Flag {
	return &cli.StringFlag{Name: "key", Usage: "asking again with the same `KEY` gives the same " + noun + ", not a second one"}
}

// key returns --key, or else a new one, so that a command's own retries are safe.
func (c call) key() (string, error) {
	switch key := c.String("key"); {
	case key != "":
		return key, nil
	case c.IsSet("key"):
		return "", usage(c.Context, "--key is empty")
	}
	return client.NewKey(), nil
}

// text returns a command's TEXT, which for - is its standard input.
func (c call) text() (string, error) {
	args, err := words(c.Context, 1, math.MaxInt)
	switch {
	case err != nil:
		return "", err
	case len(args) > 1:
		return "", usage(c.Context, "the text must be one argument: quote it, and name the agent with --to")
	case args[0] != "-":
		return args[0], nil
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(c.App.Reader, unicode.BOMOverride(transform.Nop)), api.MaxMessageBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the text: %w", err)
	}
	return string(text), nil
}

// since reads --since: a time ago, or a local date and time.
func (c call) since() (time.Time, error) {
	text := strings.TrimSpace(c.String("since"))
	if ago, err := config.ParseAge(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, usage(c.Context, "--since %q is neither a time ago, such as 12h, nor a date, such as 2027-03-01", text)
}
