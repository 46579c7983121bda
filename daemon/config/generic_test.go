package config

import (
	"strings"
	"testing"
)

func TestAProgramThatCouldNotBeSupervisedIsRefused(t *testing.T) {
	for program, want := range map[string]string{
		`{start: sh}`:                      "needs both start and ready",
		`{start: sh, ready: $}`:            "matches an empty screen",
		`{start: sh, ready: (}`:            "missing closing )",
		`{start: sh, ready: x, redy: y}`:   "generic.mine.ready",
		`{start: sh, ready: '\Qunclosed'}`: "missing closing )",
	} {
		c := defaults()
		if err := c.applyYAML("f", []byte("generic: {mine: "+program+"}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", program, err, want)
		}
	}
}
