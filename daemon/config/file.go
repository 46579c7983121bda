package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// reader applies one YAML file. It descends only into known sections and stops
// at the first repeated key, so no alias can multiply its work.
type reader struct {
	Document
	config  *Config
	keys    []key
	lines   map[string]int // where each key was set
	sources map[string]Source
	// inAccount is set while keys are those of one account.
	inAccount bool
}

func (c *Config) applyYAML(path string, data []byte) error {
	document, err := ReadYAML(path, data)
	if err != nil {
		return err
	}
	return reader{Document: document, config: c, keys: c.keys(), lines: map[string]int{}, sources: c.sources}.section("", document.Root)
}

// section applies the entries of node, whose names all start with prefix.
func (r reader) section(prefix string, node *yaml.Node) error {
	return r.Entries(node, prefix, r.firstUnder(prefix), func(e Entry) error { return r.entry(prefix+e.Key, e.Line, e.Value) })
}

func (r reader) entry(name string, line int, value *yaml.Node) error {
	if name == genericKey {
		return r.generic(value)
	}
	if name == accountsKey {
		return r.accounts(value)
	}
	if strings.HasPrefix(name, accountsKey+".") && !r.inAccount {
		return r.Errorf(line, "an account cannot be written with dots: nest its name and its keys under %s", accountsKey)
	}
	if r.firstUnder(name+".") != "" {
		return r.section(name+".", value)
	}
	i := slices.IndexFunc(r.keys, func(k key) bool { return k.name == name })
	if i < 0 {
		name, _, _ = strings.Cut(name, ":") // In {token:value}, the value is part of the key.
		return r.Errorf(line, "unknown key %.80q: the nearest valid key is %s", name, r.nearest(name))
	}
	if first, repeated := r.lines[name]; repeated {
		return r.Errorf(line, "%s is given twice, first on line %d", name, first)
	}
	r.lines[name] = line
	text, err := r.valueOf(r.keys[i], line, value)
	if text == "" {
		return err
	}
	if err := r.keys[i].set(text); err != nil {
		return r.Errorf(line, "%w", err)
	}
	r.sources[name] = Source(fmt.Sprintf("%s:%d", r.path, line))
	return nil
}

// valueOf returns a key's value, with the items of a list on one line.
func (r reader) valueOf(k key, line int, value *yaml.Node) (string, error) {
	if !k.isList() || value.Kind != yaml.SequenceNode {
		return r.Scalar(k.name, line, value)
	}
	items := make([]string, len(value.Content))
	for i, item := range value.Content {
		var err error
		if items[i], err = r.Scalar("each item of "+k.name, item.Line, item); err != nil {
			return "", err
		}
	}
	return strings.Join(items, " "), nil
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
	consider(accountsKey, accountsKey)
	consider(genericKey, genericKey)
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
