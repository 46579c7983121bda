package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Document is a YAML file that a person wrote. Its errors name the line.
type Document struct {
	// Root is an empty scalar if the file says nothing.
	Root *yaml.Node
	path string
	text []rune
	// starts has the place in text of each line, and then that of one more.
	starts []int32
}

// maxMarks bounds the parser's memory, which is some 200 bytes for each node or comment.
const maxMarks = 250_000

// marks counts what can begin a node or a comment, without parsing. None begins more than three.
func marks(text []byte) (count int) {
	for i, b := range text {
		switch b {
		case ',', '[', '{':
			count++
		case '#':
			if i == 0 || text[i-1] != '#' {
				count++
			}
		case '-', ':', '?':
			// YAML has line breaks beyond ASCII too.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf {
				count++
			}
		}
	}
	return count
}

// line returns a line by its number, or the last one.
func (d Document) line(number int) []rune {
	number = min(number, len(d.starts)-1)
	return d.text[d.starts[number-1] : d.starts[number]-1]
}

// ReadYAML parses a file however an editor saved it. Only errors use path.
func ReadYAML(path string, data []byte) (Document, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return Document{}, fmt.Errorf("%s: the file is not text: save it as UTF-8", path)
	}
	// Text copied from a web page has these where it shows spaces.
	text = bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" "))
	if marks(text) > maxMarks {
		return Document{}, fmt.Errorf("%s: the file is over the limit of %d keys, items, commas and comments: move long scripts and data into files of their own", path, maxMarks)
	}
	d := Document{Root: &yaml.Node{Kind: yaml.ScalarNode, Line: 1}, path: path, text: append(bytes.Runes(text), '\n'), starts: []int32{0}}
	for i, r := range d.text {
		if r == '\n' {
			d.starts = append(d.starts, int32(i+1))
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return d, nil
		case err != nil:
			return d, d.syntaxError(err)
		case isEmpty(document.Content[0]):
		case !isEmpty(d.Root):
			return d, d.Errorf(document.Line, "a second YAML document starts here: remove the --- and merge the two")
		default:
			d.Root = document.Content[0]
		}
	}
}

// Errorf builds an error about one line.
func (d Document) Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", d.path, line, fmt.Errorf(format, args...))
}

func (d Document) syntaxError(err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	// The parser names neither the tab nor, reliably, its line.
	if strings.Contains(problem, "tab character") || strings.Contains(problem, "cannot start any token") {
		for i := range len(d.starts) - 1 {
			line := d.line(i + 1)
			if strings.HasPrefix(strings.TrimLeft(string(line), " "), "\t") {
				return d.Errorf(i+1, "this line is indented with a tab: YAML needs spaces")
			}
			if strings.HasPrefix(string(line), "```") {
				return d.Errorf(i+1, "this line is a Markdown fence: remove it, and keep what it encloses")
			}
		}
	}
	switch { // These two come with no place.
	case strings.HasPrefix(problem, "unknown anchor"): // The parser would quote the value.
		return fmt.Errorf("%s: not valid YAML: a value that starts with * needs quotes", d.path)
	case strings.HasPrefix(problem, "control characters"):
		return fmt.Errorf("%s: not valid YAML: %s", d.path, problem)
	}
	line := 1 // The parser leaves out the number of the first line.
	if _, err := fmt.Sscanf(problem, "line %d:", &line); err == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	return d.Errorf(line, "not valid YAML at or just after this line: %s", problem)
}

// Entry is one "key: value" of a mapping.
type Entry struct {
	// Key is in lower case, and Spelled as it was written.
	Key, Spelled string
	Line         int
	Value        *yaml.Node
}

// Entries visits a mapping in order, and stops at a repeated key. Errors put
// prefix before a key, and give example as one that is valid.
func (d Document) Entries(node *yaml.Node, prefix, example string, visit func(Entry) error) error {
	if node = target(node); isEmpty(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return d.Errorf(node.Line, "expected lines of the form \"key: value\", with a space after the colon, for keys such as %s", example)
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		e := Entry{Spelled: strings.TrimSpace(target(pair[0]).Value), Line: pair[0].Line, Value: target(pair[1])}
		e.Key = strings.ToLower(e.Spelled)
		if first, repeated := seen[e.Key]; repeated {
			return d.Errorf(e.Line, "%s is given twice, first on line %d", prefix+e.Key, first)
		}
		seen[e.Key] = e.Line
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// Scalar returns the trimmed text of the value that the key name has on line.
func (d Document) Scalar(name string, line int, value *yaml.Node) (string, error) {
	switch value = target(value); {
	case value.Kind != yaml.ScalarNode || d.tagged(value):
		return "", d.Errorf(line, "%s takes one plain value: put it in quotes if it starts with [, {, - or !", name)
	case isEmpty(value):
		return "", nil
	}
	return strings.TrimSpace(value.Value), nil
}

// Folded reports whether a value with no quotes runs on over several lines,
// which YAML then joins with spaces.
func (d Document) Folded(value *yaml.Node) bool {
	return value.Style == 0 && value.Column-1+utf8.RuneCountInString(value.Value) > len(d.line(value.Line))
}

// tagged spots a value such as `! grep x`, whose start YAML drops as a tag.
func (d Document) tagged(node *yaml.Node) bool {
	line := d.line(node.Line)
	return node.Column <= len(line) && line[node.Column-1] == '!'
}

func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.ShortTag() == "!!null" || strings.TrimSpace(node.Value) == "")
}
