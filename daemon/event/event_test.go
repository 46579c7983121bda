package event

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheContractAndTheManualHaveEveryName(t *testing.T) {
	source, sourceErr := os.ReadFile("event.go")
	manual, manualErr := os.ReadFile("../../docs/monitoring.md")
	contract, err := os.ReadFile("../../shared/event.schema.json")
	var schema struct {
		Properties struct{ Event struct{ Enum []string } }
	}
	if err := errors.Join(sourceErr, manualErr, err, json.Unmarshal(contract, &schema)); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, match := range regexp.MustCompile(`Name = "(.*)"`).FindAllStringSubmatch(string(source), -1) {
		if names = append(names, match[1]); !strings.Contains(string(manual), "`"+match[1]+"`") {
			t.Errorf("docs/monitoring.md lacks %s", match[1])
		}
	}
	if !slices.Equal(names, schema.Properties.Event.Enum) {
		t.Errorf("the code has %v\nthe contract has %v", names, schema.Properties.Event.Enum)
	}
}
