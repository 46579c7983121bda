package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

// eachCommand visits the commands that a user can run.
func eachCommand(commands []*cli.Command, path []string, visit func(line []string, command *cli.Command)) {
	for _, command := range commands {
		line := append(slices.Clone(path), command.Name)
		if len(command.Subcommands) > 0 {
			eachCommand(command.Subcommands, line, visit)
		} else if !command.Hidden {
			visit(line, command)
		}
	}
}

func hasFlag(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
}

func TestEveryCommandExitsTwoOnWrongUse(t *testing.T) {
	homeConfiguredWith(t, "")
	eachCommand(commands(), []string{"rouse"}, func(path []string, command *cli.Command) {
		line := strings.Join(path, " ")
		expectOutput(t, line+" word --wrong", exitUsage, "there is no option --wrong")
		if !strings.HasSuffix(command.ArgsUsage, "...") {
			expectOutput(t, line+" one two three", exitUsage, "--help")
		}
		if command.ArgsUsage != "" && command.ArgsUsage[0] != '[' {
			expectOutput(t, line, exitUsage, "--help")
		}
		for _, flag := range []string{"limit", "lines", "timeout"} {
			if hasFlag(command, flag) {
				expectOutput(t, line+" --"+flag+" -1", exitUsage, "--"+flag)
			}
		}
	})
}

func TestEveryListingTakesJSON(t *testing.T) {
	eachCommand(commands(), nil, func(path []string, command *cli.Command) {
		lists := slices.Contains([]string{"list", "show", "say", "judge"}, strings.Fields(command.Usage)[0])
		if lists && command.Name != "attach" && !hasFlag(command, "json") {
			t.Errorf("%v has no --json", path)
		}
	})
}

func TestAResultThatCannotBeWrittenIsAFailure(t *testing.T) {
	homeConfiguredWith(t, "")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = full.Close() }()
	for _, line := range []string{"rouse status", "rouse status --json", "rouse verdict", "rouse config", "rouse metrics"} {
		var said strings.Builder
		if code := Run(strings.Fields(line), nil, full, &said); code != exitFailed || strings.Count(said.String(), "no space left") != 1 {
			t.Errorf("%s: exit %d, %q", line, code, said.String())
		}
	}
}

func FuzzNoFlagIsLeftAmongTheArguments(f *testing.F) {
	f.Add("hi|--now|--key|k")
	f.Add("--key|--|-|--|--now")
	f.Add("--wait=x y|- a|--to")
	f.Fuzz(func(t *testing.T, text string) {
		typed, ran := strings.Split(text, "|"), false
		var before, after []string
		command := sendCommand()
		command.Action = func(c *cli.Context) error {
			before, after = split(c)
			ran = true
			return nil
		}
		app := &cli.App{Commands: []*cli.Command{command}, Writer: &strings.Builder{}, ExitErrHandler: func(*cli.Context, error) {}}
		finish(app.Commands)
		if app.Run(hoistFlags(app.Commands, slices.Concat([]string{"rouse", "send"}, typed))) != nil || !ran {
			return
		}
		if len(after) > len(typed) || !slices.Equal(after, typed[len(typed)-len(after):]) {
			t.Fatalf("what follows -- became %q", after)
		}
		for _, word := range before {
			name, _, _ := strings.Cut(word, "=")
			if !slices.Contains(typed, word) || len(name) > 1 && name[0] == '-' && !strings.ContainsAny(name, " \t\n") {
				t.Fatalf("%q became an argument", word)
			}
		}
	})
}

func TestATimeAgoMayBeYears(t *testing.T) {
	homeConfiguredWith(t, "")
	expectOutput(t, "rouse log --all --since 3650d", 0)
	expectOutput(t, "rouse report --since 3650d", exitFailed, "(?m)^Since ")
}
