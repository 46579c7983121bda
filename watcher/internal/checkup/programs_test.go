package checkup

import (
	"os"
	"strings"
	"testing"
)

func TestTheTestedVersionsAreThoseThatTheTestsInstall(t *testing.T) {
	setup, err := os.ReadFile("../../../scripts/setup")
	if err != nil {
		t.Fatal(err)
	}
	for kind, version := range testedVersions {
		if line := strings.ToUpper(string(kind)) + "_VERSION=" + version; !strings.Contains(string(setup), "\n"+line+"\n") {
			t.Errorf("scripts/setup has no line %s", line)
		}
	}
}
