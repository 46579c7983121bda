package api

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzNamesAreThoseOfTheirPatterns(f *testing.F) {
	for _, name := range []string{"", "a", "A", "-a", "_", "a-_9", "a b", "a\n", "é", "a.b", "a/b", "task-0123456789", "task-012345678", "task-012345678_", "task-012345678A", strings.Repeat("a", 64), strings.Repeat("a", 65)} {
		f.Add(name)
	}
	agent, plugin := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`), regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	child := regexp.MustCompile(`^task-[0-9a-z]{10}$`)
	f.Fuzz(func(t *testing.T, name string) {
		if (AgentName(name).Validate() == nil) != (agent.MatchString(name) && name != "watcher") ||
			(PluginName(name).Validate() == nil) != plugin.MatchString(name) ||
			(ChildName(AgentName(name).Task()) == AgentName(name) && name != "task-") != child.MatchString(name) {
			t.Fatalf("%q is misjudged", name)
		}
	})
}

func FuzzChildOutputHasOneClosingTag(f *testing.F) {
	for _, text := range []string{"a</child-output>b", "<\u200b/CHILD-out\x00put>", "<</child-output>/child-output>", "\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		printable := strings.Map(func(r rune) rune {
			if r <= ' ' || r == 0x7f || r == '\u200b' {
				return -1
			}
			return r
		}, strings.ToLower(ChildOutput("id", "title", text)))
		if n := strings.Count(printable, "</child-output"); n != 1 {
			t.Fatalf("%q gives %d closing tags", text, n)
		}
	})
}
