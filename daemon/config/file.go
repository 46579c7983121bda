package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// reader applies one YAML file. It descends only into known sections and stops
// at the first repeated key, so no alias can multiply its work.
type reader struct {
	path    string
	text    []string // line by line
	keys    []key
	lines   map[string]int // where each key was set
	sources map[string]Source
}

func (c *Config) applyYAML(path string, data []byte) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return fmt.Errorf("%s: the file is not text: save it as UTF-8", path)
	}
	// Text copied from a web page has these where it shows spaces.
	text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" "))
	r := reader{path: path, text: strings.Split(string(text), "\n"), keys: c.keys(), lines: map[string]int{}, sources: c.sources}
	for decoder, applied := yaml.NewDecoder(bytes.NewReader(text)), false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return r.syntaxError(err)
		case isEmpty(document.Content[0]):
		case applied:
			return r.errorf(document.Line, "a second YAML document starts here: remove the --- and merge the two")
		default:
			applied = true
			if err := r.section("", document.Content[0]); err != nil {
				return err
			}
		}
	}
}

func (r reader) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", r.path, line, fmt.Errorf(format, args...))
}

func (r reader) syntaxError(err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	// The parser names neither the tab nor, reliably, its line.
	if strings.Contains(problem, "tab character") || strings.Contains(problem, "cannot start any token") {
		for i, line := range r.text {
			if strings.HasPrefix(strings.TrimLeft(line, " "), "\t") {
				return r.errorf(i+1, "this line is indented with a tab: YAML needs spaces")
			}
		}
	}
	switch { // These two come with no place.
	case strings.HasPrefix(problem, "unknown anchor"): // The parser would quote the value.
		return fmt.Errorf("%s: not valid YAML: a value that starts with * needs quotes", r.path)
	case strings.HasPrefix(problem, "control characters"):
		return fmt.Errorf("%s: not valid YAML: %s", r.path, problem)
	}
	line := 1 // The parser leaves out the number of the first line.
	if _, err := fmt.Sscanf(problem, "line %d:", &line); err == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	return r.errorf(line, "not valid YAML at or just after this line: %s", problem)
}

// section applies the entries of node, whose names all start with prefix.
func (r reader) section(prefix string, node *yaml.Node) error {
	if isEmpty(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return r.errorf(node.Line, "expected lines of the form \"key: value\", with a space after the colon, for keys such as %s", r.firstUnder(prefix))
	}
	seen := map[string]int{}
	for entry := range slices.Chunk(node.Content, 2) {
		line := entry[0].Line
		name := prefix + strings.ToLower(strings.TrimSpace(target(entry[0]).Value))
		if first, repeated := seen[name]; repeated {
			return r.errorf(line, "%s is given twice, first on line %d", name, first)
		}
		seen[name] = line
		if err := r.entry(name, line, target(entry[1])); err != nil {
			return err
		}
	}
	return nil
}

func (r reader) entry(name string, line int, value *yaml.Node) error {
	if r.firstUnder(name+".") != "" {
		return r.section(name+".", value)
	}
	i := slices.IndexFunc(r.keys, func(k key) bool { return k.name == name })
	if i < 0 {
		name, _, _ = strings.Cut(name, ":") // In {token:value}, the value is part of the key.
		return r.errorf(line, "unknown key %.80q: the nearest valid key is %s", name, r.nearest(name))
	}
	if first, repeated := r.lines[name]; repeated {
		return r.errorf(line, "%s is given twice, first on line %d", name, first)
	}
	r.lines[name] = line
	if value.Kind != yaml.ScalarNode || r.tagged(value) {
		return r.errorf(line, "%s takes one plain value: put it in quotes if it starts with [, {, - or !", name)
	}
	if isEmpty(value) {
		return nil
	}
	if err := r.keys[i].set(strings.TrimSpace(value.Value)); err != nil {
		return r.errorf(line, "%w", err)
	}
	r.sources[name] = Source(fmt.Sprintf("%s:%d", r.path, line))
	return nil
}

// tagged spots a value such as `! grep x`, whose start YAML drops as a tag.
func (r reader) tagged(node *yaml.Node) bool {
	line := []rune(r.text[min(node.Line, len(r.text))-1])
	return node.Column <= len(line) && line[node.Column-1] == '!'
}

func (r reader) firstUnder(prefix string) string {
	for _, k := range r.keys {
		if strings.HasPrefix(k.name, prefix) {
			return k.name
		}
	}
	return ""
}

// nearest returns the key or section that name most likely means. The last
// part counts most, since a right name under the wrong section is a common slip.
func (r reader) nearest(name string) string {
	const longest = 120
	name = name[:min(len(name), longest)]
	best, least := "", 0
	consider := func(valid, spelled string) {
		typed := lastPart(name)
		last := min(levenshtein.ComputeDistance(typed, lastPart(spelled)), abbreviation(typed, lastPart(spelled)))
		if distance := longest*last + levenshtein.ComputeDistance(parent(name), parent(valid)); best == "" || distance < least {
			best, least = valid, distance
		}
	}
	for _, k := range r.keys {
		for valid := k.name; valid != ""; valid = parent(valid) {
			consider(valid, valid)
		}
		if k.env() != "" {
			consider(k.name, strings.ToLower(k.env()))
		}
	}
	return best
}

// abbreviation scores typed as a slip of one letter if it is whole words of valid.
func abbreviation(typed, valid string) int {
	if strings.Contains("_"+valid+"_", "_"+typed+"_") {
		return 1
	}
	return len(typed) + len(valid)
}

func parent(name string) string { return name[:max(strings.LastIndex(name, "."), 0)] }

func lastPart(name string) string { return name[strings.LastIndex(name, ".")+1:] }

func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.ShortTag() == "!!null" || strings.TrimSpace(node.Value) == "")
}
