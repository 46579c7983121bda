package envfile

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, text string) (map[string]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "env")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestValuesAreKeptAsWritten(t *testing.T) {
	for line, want := range map[string]string{
		`K=a#b`: "a#b", `K=#fff`: "#fff", `K=a # note`: "a", `K= # note`: "", `K=`: "", `K=a=b==`: "a=b==",
		`K=5$`: "5$", `K=$2$10`: "$2$10", `K='pa$$word #1'`: "pa$$word #1", `K="a #b" # note`: "a #b",
		`K="\$HOME \"x\" \\ \d"`: `$HOME "x" \ \d`, `K=C:\new`: `C:\new`, `K='a\n'`: `a\n`, "K='a\nb'": "a\nb",
		`export K = two words `: "two words", `K=it's`: "it's", "K=1\nK=2": "2", "K=caf\xe9": "caf\xe9", `K={"a": 1}`: `{"a": 1}`,
	} {
		if got, err := read(t, line); err != nil || !maps.Equal(got, map[string]string{"K": want}) {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestADoubtfulLineIsRefusedByNumberWithoutItsSecret(t *testing.T) {
	for line, want := range map[string]string{
		`K=s3cret$WORD`: "single quotes", `K="s3cret${X}"`: "single quotes", `K=$PATH:/s3cret`: "nothing is expanded", `K=$(s3cret)`: "nothing is expanded",
		`K=s3cret #1`: "comment", `K="s3cret\n"`: "escape", `K="s3cret`: "closing quote", `K='s3cret'x`: "goes on", `K='s3cret'#x`: "goes on",
		`s3cret`: "not NAME=value", `K: s3cret`: "not NAME=value", `=s3cret`: "not NAME=value", "K=s3cret\x00": "NUL", `K=“s3cret”`: "curly",
	} {
		_, err := read(t, "# keys\nA='1\n2'\n"+line+"\n")
		if err == nil || !strings.Contains(err.Error(), "line 4: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
	if _, err := read(t, "K="+strings.Repeat("x", maxBytes)); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("an oversized file gave %v", err)
	}
}

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	const clean = "A=é\n\n# note\nB=\"x y\"\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, "\ufeff" + clean, wide, strings.TrimSpace(clean), strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", " \u00a0\n\t"),
	} {
		if got, err := read(t, text); err != nil || !maps.Equal(got, map[string]string{"A": "é", "B": "x y"}) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func FuzzAValueIsKeptOrRefused(f *testing.F) {
	f.Add(`pa$$ #word\n"`)
	f.Add("plain#1")
	f.Fuzz(func(t *testing.T, value string) {
		if !strings.ContainsAny(value, "'\r\x00") {
			if got, err := parse("K='" + value + "'"); err != nil || got["K"] != value {
				t.Fatalf("in quotes it became %q, %v", got, err)
			}
		}
		if got, err := parse("K=" + value); err == nil && !strings.ContainsAny(value, blanks+"'\"\r\n") && got["K"] != value {
			t.Fatalf("bare it became %q", got)
		}
	})
}

func TestAVariableThatNoProgramCouldBeGivenIsRefusedByName(t *testing.T) {
	longest := "BIG=" + strings.Repeat("x", maxEntry-len("BIG="))
	program := exec.CommandContext(t.Context(), "true")
	program.Env = []string{longest}
	if _, err := parse(longest); errors.Join(err, program.Run()) != nil {
		t.Errorf("the longest variable does not work: %v", err)
	}
	if _, err := parse(longest + "x"); err == nil || !strings.Contains(err.Error(), "BIG is too long") {
		t.Errorf("got %v", err)
	}
}
