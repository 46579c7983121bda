package systemd

import (
	"os"
	"strings"
	"testing"

	"rouse/daemon/home"
)

func TestEmbeddedUnitsAreThoseInDeploy(t *testing.T) {
	for _, unit := range Units {
		original, err := os.ReadFile("../../../deploy/" + string(unit))
		if err != nil {
			t.Fatal(err)
		}
		if embedded, _ := units.ReadFile("units/" + string(unit)); string(embedded) != string(original) {
			t.Errorf("%s has changed: run `go generate rouse/watcher/internal/systemd`", unit)
		}
	}
}

func TestWhatAUnitCannotSayIsRefused(t *testing.T) {
	for cause, setup := range map[string]Setup{
		"quote":     {Bin: "/opt/it's"},
		"backslash": {Bin: `/opt/a\b`},
		"control":   {Bin: "/opt/a\nExecStartPre=/bin/false"},
		"UTF-8":     {Bin: "/opt", Home: home.At("/srv/caf\xe9")},
	} {
		if err := setup.Validate(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v: got %v, want an error that says %q", setup, err, cause)
		}
	}
}
