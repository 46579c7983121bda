package config

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func nodes(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += nodes(child)
	}
	return count
}

func TestFileOfTooManyNodesIsRefusedUnparsed(t *testing.T) {
	for _, item := range []string{"a,", "- a\n", "a:\n", "? ", "[", "#\n\n"} {
		if _, err := ReadYAML("f", []byte(strings.Repeat(item, maxMarks+1))); err == nil || !strings.Contains(err.Error(), "over the limit of 250000") {
			t.Errorf("%q: got %v", item, err)
		}
	}
	if _, err := ReadYAML("f", []byte(strings.Repeat("a-b:c ", maxMarks+1)+strings.Repeat("#", maxMarks+1))); err != nil {
		t.Error(err)
	}
}

func FuzzMarksBoundTheNodes(f *testing.F) {
	for _, seed := range []string{"a: b", "{a,b}", `["a":b,"c":d]`, "- - ? a\n-", "[a: b]", "-\u2028-\u2028", "[?a,?b]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ReadYAML("f", []byte(text))
		if err == nil && nodes(d.Root) > 1+3*marks([]byte(string(d.text))) {
			t.Fatalf("%d nodes from %d marks", nodes(d.Root), marks([]byte(text)))
		}
	})
}
