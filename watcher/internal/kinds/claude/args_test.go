package claude

import (
	"slices"
	"strings"
	"testing"
)

func TestAnAdoptedAgentKeepsItsFlagsButNotItsPromptOrSession(t *testing.T) {
	for given, want := range map[string]string{
		"prompt --model opus":                        "--model opus",
		"--model opus prompt --verbose prompt":       "--model opus --verbose",
		"--resume id --add-dir a b -c --model=x one": "--add-dir a b --model=x",
		"-r --new-switch -w tree -- --verbose":       "--new-switch",
		"--new-flag word":                            "an error",
	} {
		kept, err := Lasting(strings.Fields(given))
		if err != nil {
			kept = []string{"an error"}
		}
		if got := strings.Join(kept, " "); got != want {
			t.Errorf("of %q, it keeps %q; want %q", given, got, want)
		}
	}
}

func TestAPromptIsRefusedWhereverItStands(t *testing.T) {
	for given, refused := range map[string]bool{
		"--dangerously-skip-permissions prompt": true, "--model opus prompt": true, "--model=opus prompt": true, "--verbose -- prompt": true,
		"--cloud prompt": true, "--model opus --add-dir a b": false, "--new-flag value": false,
	} {
		if _, _, err := splitArgs(strings.Fields(given)); (err != nil) != refused {
			t.Errorf("%q gives %v", given, err)
		}
	}
}

func FuzzArgumentsArePassedOnWholeAndInOrder(f *testing.F) {
	f.Add("--model opus --add-dir a b --settings={} --new x")
	f.Add("prompt -r id --verbose again -- -x")
	f.Fuzz(func(t *testing.T, line string) {
		given := strings.Split(line, " ")
		var words []string
		for _, o := range parseArgs(given) {
			words = append(words, o.words...)
		}
		if !slices.Equal(words, given) {
			t.Fatalf("the words are now %q", words)
		}
		// What adoption keeps, a respawn must not take for a prompt.
		kept, _ := Lasting(given)
		if slices.ContainsFunc(parseArgs(kept), func(o option) bool { return o.flag == "" || o.flag == "--resume" }) {
			t.Fatalf("it keeps %q", kept)
		}
	})
}
