package manual

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func sample() Page {
	return Of(&cli.Command{Usage: "do things", Subcommands: []*cli.Command{
		{Name: "send", Usage: "send *one* <text>", ArgsUsage: "TEXT|-", Description: ".Like so:\n\n  run a_b '\\n' * *", Flags: []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "the `NAME`, a|b"}, &cli.BoolFlag{Name: "now", Aliases: []string{"n"}}, &cli.StringFlag{Name: "dir", Usage: "in `DIR`"},
		}},
		{Name: "secret", Hidden: true},
		{Name: "up", ArgsUsage: "[NAME] [-- AGENT ARGS]"},
		{Name: "stop", ArgsUsage: "NAME..."},
		{Name: "flow", Subcommands: []*cli.Command{{Name: "run", ArgsUsage: "FILE|-"}, {Name: "pick", ArgsUsage: "[this|that]"}}},
	}}, "rouse")
}

func TestCompletionFollowsTheSynopsis(t *testing.T) {
	names := func(placeholder string) []string { return map[string][]string{"NAME": {"api", "web"}}[placeholder] }
	for line, want := range map[string]string{
		"s": "send stop", "flow ": "run pick", "flow pick th": "this that", "flow run x": files, "nonesuch ": "",
		"send --": "--to --now --dir --help", "send hi --to ": "api web", "send --to=w": "web", "send --dir ": dirs, "send --now ": "",
		"up ": "api web", "up web ": "", "up -- ": "", "stop api w": "web", "send --to -- --n": "--now",
	} {
		var got []string
		for _, answer := range sample().Complete(strings.Split(line, " "), names) {
			word, _, _ := strings.Cut(answer, "\t")
			got = append(got, word)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestHelpTextStaysTextInTheReferenceAndTheManPages(t *testing.T) {
	pages := sample().ManPages("v1")
	if pages["rouse-secret.1"] != nil || len(pages) != 5 {
		t.Errorf("there are %d pages", len(pages))
	}
	for text, wanted := range map[string][]string{
		sample().Reference():          {`Send \*one\* \<text>.`, "```text\nrun a_b '\\n' * *\n```", "| `--to NAME` | the NAME, a\\|b |", "### rouse flow run"},
		string(pages["rouse-send.1"]): {"Send *one* <text>.", `run a_b '\\n' * *`, "\\&.Like so", "--to NAME"},
		string(pages["rouse-flow.1"]): {"rouse flow pick [this|that]"},
	} {
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Errorf("%q is not in:\n%s", want, text)
			}
		}
	}
}

func TestWrappingKeepsACommandWhole(t *testing.T) {
	got := Hang("fix: ", "run `rouse up --dir D`, or /a/very/long/path/name/here\n  an example line that is left alone", 25)
	if want := "fix: run\n     `rouse up --dir D`,\n     or\n     /a/very/long/path/name/here\n       an example line that is left alone\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func FuzzWrappingLosesNoWord(f *testing.F) {
	f.Add("a `b c` d`e  f\n\n 日本 g", uint8(4))
	f.Fuzz(func(t *testing.T, text string, width uint8) {
		if got := Hang("", text, int(width)); !slices.Equal(strings.Fields(got), strings.Fields(text)) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
