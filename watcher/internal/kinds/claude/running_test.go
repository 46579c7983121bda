package claude

import (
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
