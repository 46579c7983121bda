package claude

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// ranByAShell reports whether a shell makes a file of any end of keys, and Enter.
func ranByAShell(t *testing.T, shell, keys string) bool {
	t.Helper()
	var ends []string
	for i := range len(keys) {
		ends = append(ends, keys[i:]+"\n")
	}
	run := exec.CommandContext(t.Context(), shell, append([]string{"-c", `for end; do (eval "$end"); done; exit 0`, shell}, ends...)...)
	run.Dir, run.Env = t.TempDir(), []string{"PATH=" + os.DevNull}
	if err := run.Run(); err != nil {
		t.Fatal(err)
	}
	made, err := os.ReadDir(run.Dir)
	return err != nil || len(made) > 0
}

func TestNoEndOfAShieldedPasteIsRunByAShell(t *testing.T) {
	parts := []string{"\n>made\n", "; >made;", " >made #", "'", `"`, "`>made`", "$(>made)", "(", ")", "{ ", "${", "\\", "&& ", "<<E\n", "case a in a"}
	random := rand.New(rand.NewPCG(1, 1))
	texts := []string{strings.Join(parts, "")}
	for range 4 {
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		texts = append(texts, strings.Join(parts, ""))
	}
	for _, shell := range []string{"dash", "bash"} {
		if !ranByAShell(t, shell, Kind{}.Paste("m-1", texts[0], 40)) {
			t.Errorf("%s runs nothing even of a bare paste", shell)
		}
		for _, text := range texts {
			if keys := (Kind{}).Shield(Kind{}.Paste("m-1", text, 40)); strings.ContainsAny(keys, "\r\n") || ranByAShell(t, shell, keys) {
				t.Errorf("%s runs some of %q", shell, keys)
			}
		}
	}
}
