package signals

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"rouse/watcher/internal/liveness"
)

func TestTheStateFilesAreThoseOfTheContract(t *testing.T) {
	s, h := newSet(t)
	schema, err := jsonschema.NewCompiler().Compile("../../../shared/turn-failure.schema.json")
	must(t, err)
	now := time.Now()
	for category := range recoveries {
		must(t, s.Write(liveness.Files{}, liveness.Files{
			Anchor: now, Overrides: 1, Unresponsive: now, Resubmitted: now, FreshSpawn: now,
			Failure: liveness.Marker{At: now, RetryAt: now, Category: category, Text: strings.Repeat("é", 2000)},
		}))
		text, err := os.ReadFile(s.failure)
		must(t, err)
		marker, err := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
		must(t, err)
		must(t, schema.Validate(marker))
	}
	must(t, s.SetSession("s"))
	runHook(t, "", nil, "Stop", "a", h.Dir)
	runHook(t, "", nil, "UserPromptSubmit", "a", h.Dir)

	page, err := os.ReadFile("../../../shared/files.md")
	must(t, err)
	var listed []string
	for _, match := range regexp.MustCompile("(?m)^\\| `(.*?NAME.*?)` \\|").FindAllStringSubmatch(string(page), -1) {
		listed = append(listed, h.Path(strings.Replace(match[1], "NAME", "a", 1)))
	}
	written, _ := filepath.Glob(h.Path("a-*"))
	if slices.Sort(listed); !slices.Equal(listed, append(written, s.failure)) {
		t.Errorf("the page lists %q, and there are %q", listed, written)
	}
}
