package config

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

var update = flag.Bool("update", false, "rewrite the schema and the reference from the table of keys")

const (
	schemaFile    = "../../shared/config.schema.json"
	referenceFile = "../../docs/configuration.md"
	generatedMark = "go test ./daemon/config -update -->\n"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func holdTo(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if readText(t, path) != want {
		t.Fatalf("%s differs from the table of keys: run go test ./daemon/config -update", path)
	}
}

const anyAccount = "NAME"

func withAnyAccount() Config {
	c := Default()
	c.Accounts, c.Generic = Accounts{{Name: anyAccount}}, []*Program{{Name: anyAccount}}
	return c
}

func TestTheReferenceListsEveryKey(t *testing.T) {
	page, _, found := strings.Cut(readText(t, referenceFile), generatedMark)
	if !found {
		t.Fatal("the page has lost the mark above its tables")
	}
	c := withAnyAccount()
	var sections []string
	rows := map[string]string{}
	for _, k := range c.keys() {
		name, doc := lastPart(k.name), k.tag.Get("doc")
		section := parent(k.name)
		if doc == "" {
			t.Errorf("%s has no doc tag", k.name)
		}
		if !slices.Contains(sections, section) {
			sections = append(sections, section)
		}
		value := cmp.Or(k.defaultText(), "none")
		if k.mayBeZero() {
			value += "°"
		}
		if k.env() != "" {
			doc += " Variable: `" + k.env() + "`."
		}
		rows[section] += fmt.Sprintf("| `%s` | %s | %s |\n", name, value, doc)
	}
	page += generatedMark
	for _, section := range sections {
		page += "\n### `" + section + "`\n\n| Key | Default | Meaning |\n|---|---|---|\n" + rows[section]
	}
	holdTo(t, referenceFile, page)
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type"`
	Default     json.RawMessage    `json:"default,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	Above       *int               `json:"exclusiveMinimum,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterns    map[string]*schema `json:"patternProperties,omitempty"`
	Additional  *bool              `json:"additionalProperties,omitempty"`
}

func sectionSchema() *schema {
	return &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Additional: new(false)}
}

func keySchema(k key) *schema {
	s := &schema{Description: k.tag.Get("doc"), Type: []string{"string", "null"}}
	switch field := k.field.Interface().(type) {
	case time.Duration:
		s.Type, s.Pattern = []string{"number", "string", "null"}, `^([0-9.]+|([0-9.]+ *[A-Za-z]+ *)+)$`
	case int:
		s.Type = []string{"integer", "null"}
	case bool:
		s.Type = []string{"boolean", "null"}
	case choice:
		s.Type, s.Enum = []string{"string"}, field.choices()
	case URL, SecretURL:
		s.Pattern = "^https?://"
	}
	if k.isList() {
		s.Type = []string{"array", "string", "integer", "null"}
	}
	if k.mayBeZero() {
		s.Minimum = new(0)
	} else if k.field.CanInt() {
		s.Above = new(0)
	}
	if s.Default = []byte(k.defaultText()); k.defaultText() != "" && !json.Valid(s.Default) {
		s.Default = fmt.Appendf(nil, "%q", k.defaultText())
	}
	return s
}

func TestTheSchemaListsEveryKey(t *testing.T) {
	root, c := sectionSchema(), withAnyAccount()
	root.Dialect, root.Description = "https://json-schema.org/draft/2020-12/schema", "rouse's config.yaml. Generated from daemon/config/config.go."
	for _, k := range c.keys() {
		section, parts := root, strings.Split(k.name, ".")
		for _, part := range parts[:len(parts)-1] {
			section.Properties[part] = cmp.Or(section.Properties[part], sectionSchema())
			section = section.Properties[part]
		}
		section.Properties[lastPart(k.name)] = keySchema(k)
	}
	for _, named := range []*schema{root.Properties[accountsKey], root.Properties[genericKey]} {
		named.Patterns, named.Properties = map[string]*schema{"^[A-Za-z0-9][A-Za-z0-9_-]*$": named.Properties[anyAccount]}, nil
	}
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	holdTo(t, schemaFile, string(data)+"\n")
}

func TestTheSchemaAndTheLoaderAgree(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]bool{"monitor: {intervl: 1}": false, "alerts: {ntfy: {url: topic}}": false, "monitor: {watcher: {on_dialog: allow}}": false}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readText(t, referenceFile)+readText(t, "../../docs/alerts.md")+readText(t, "../../docs/chat.md")+readText(t, "../../docs/kinds.md"), -1)
	if len(examples) == 0 {
		t.Fatal("found no example in the docs")
	}
	for _, example := range examples {
		files[example[1]] = true
	}
	c := Default()
	for _, k := range c.keys() {
		nested := func(value string) string {
			return strings.ReplaceAll(k.name, ".", ": {") + ": " + value + strings.Repeat("}", strings.Count(k.name, "."))
		}
		files[nested(k.defaultText())], files[nested("[1]")] = true, false
		if k.field.CanInt() {
			files[nested("0")], files[nested("-1")] = k.mayBeZero(), false
			files[nested("2 min")] = strings.HasSuffix(k.name, "_seconds")
		}
	}
	for file, valid := range files {
		var value any
		if err := yaml.Unmarshal([]byte(file), &value); err != nil {
			t.Fatal(err)
		}
		c := defaults()
		if bySchema, byLoader := compiled.Validate(value), c.applyYAML("f", []byte(file)); (bySchema == nil) != valid || (byLoader == nil) != valid {
			t.Errorf("%q: want valid=%v; schema: %v; loader: %v", file, valid, bySchema, byLoader)
		}
	}
}
