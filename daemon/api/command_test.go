package api

import (
	"strings"
	"testing"
)

func FuzzOnlyOneSlashCommandIsACommand(f *testing.F) {
	for line, valid := range map[string]bool{
		"/compact": true, "/compact keep the plan, é": true, "/plugin:do-it a/b @c": true,
		"compact": false, "!ls": false, "/": false, "/ x": false, " /x": false, "//x": false, "/tmp/x": false, "/-x": false,
		"/a\n/b": false, "/a\r": false, "/a\tb": false, "/a \x1b[201~": false, "/a \u200b": false, "/a \u2028b": false, `/a b\ `: false,
		"/a " + strings.Repeat("x", MaxCommandBytes): false,
	} {
		if err := (Send{Text: line, Command: true}).Validate(); (err == nil) != valid {
			f.Errorf("%q gave %v", line, err)
		}
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		acts := func(r rune) bool { return r < ' ' || 0x7f <= r && r <= 0x9f }
		if (Send{Text: line, Command: true}).Validate() == nil && (line[0] != '/' || strings.ContainsFunc(line, acts)) {
			t.Fatalf("%q passed", line)
		}
	})
}
