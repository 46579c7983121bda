package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/internal/testkit"
)

func anyProgram(string) error { return nil }

func TestManifestReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "name: demo\non_alert: bin/run\nhook_timeout_seconds: 90\n"
	for _, text := range []string{
		clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "---\n\n" + clean + "service:\n",
		"Name: Demo\nON_ALERT: './bin/run' \nhook_timeout_seconds: 1m30s",
	} {
		m := testkit.Call(parseManifest([]byte(text), anyProgram)).OK(t)
		testkit.Equal(t, text, m, manifest{Name: "demo", OnAlert: "bin/run", HookTimeout: 90 * time.Second})
	}
}

func FuzzManifest(f *testing.F) {
	f.Add("name: demo\nservice: a/../run\non_result: &x b\non_alert: *x\nhook_timeout_seconds: 2m")
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseManifest([]byte(text), anyProgram)
		if err != nil {
			return
		}
		testkit.Check(t, m.Name.Validate())
		for _, program := range []string{m.Reconcile, m.Service, m.OnAlert, m.OnResult} {
			testkit.Equal(t, program+" stays inside", strings.HasPrefix(filepath.Join("/plugin", program)+"/", "/plugin/"), true)
		}
	})
}

func folder(t *testing.T, manifest string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{manifestFile: manifest, "run": "#!/bin/sh\n", "crlf": "#!/bin/sh\r\n", "bom": "\ufeff#!/bin/sh\n"} {
		testkit.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "plain"), []byte("#!/bin/sh\n"), 0o600))
	return dir
}

func TestRefusedInstallSaysWhyAndLeavesTheOldVersion(t *testing.T) {
	const sound = "name: demo\nservice: run"
	s, outside := shelf(t.TempDir()), folder(t, sound)
	testkit.Call(s.install(outside)).OK(t)
	old := s.read("demo")
	testkit.Check(t, old.problem)
	for manifest, words := range map[string]string{
		"name: demo\nservice: ../run":                "plugin.yaml:2: bad value \"../run\" for service: give the path of a file inside",
		"name: demo\nservice: " + outside + "/run":   "inside the plugin's folder",
		"name: demo\nservice: link":                  "escapes",
		"name: demo\nservice: run --fast":            "without arguments",
		"name: demo\nservice: [run, fast]":           "one plain value",
		"name: demo\nservice: plain":                 "chmod +x",
		"name: demo\nservice: crlf":                  "Windows line endings",
		"name: demo\nservice: bom":                   "byte order mark",
		"name: demo\nservice: .":                     "not a plain file",
		"name: ../demo\nservice: run":                "is not allowed",
		"name: demo\nservce: run":                    "unknown key \"servce\"",
		"name: demo":                                 "names no program",
		"service: run":                               "gives no name",
		sound + "\nhook_timeout_seconds: 0":          "more than 0",
		sound + "\n#" + strings.Repeat("x", 300<<10): "larger than",
	} {
		dir := folder(t, manifest)
		testkit.Check(t, os.Symlink(filepath.Join(outside, "run"), filepath.Join(dir, "link")))
		testkit.Call(s.install(dir)).Fails(t, api.Invalid, words)
	}
	testkit.Call(s.install(t.TempDir())).Fails(t, api.Invalid, "there is no plugin.yaml")

	withPipe, huge := folder(t, sound), folder(t, sound)
	testkit.Check(t, syscall.Mkfifo(filepath.Join(withPipe, "pipe"), 0o600))
	testkit.Call(s.install(withPipe)).Fails(t, api.Invalid, "pipe in the plugin")
	testkit.Check(t, os.Truncate(filepath.Join(huge, "plain"), maxBytes+1))
	testkit.Call(s.install(huge)).Fails(t, api.TooLarge, "256 MiB")
	testkit.Call(shelf(filepath.Join(outside, "state")).install(outside)).Fails(t, api.Invalid, "rouse's own state")

	testkit.Equal(t, "the plugin", s.read("demo"), old)
	testkit.Equal(t, "copies", len(testkit.Call(os.ReadDir(s.path(copiesFolder))).OK(t)), 1)
}

func TestReplacedVersionKeepsItsFilesUntilTheNextGeneration(t *testing.T) {
	s := shelf(t.TempDir())
	testkit.Call(s.install(folder(t, "name: demo\nservice: run"))).OK(t)
	old := s.read("demo")
	testkit.Call(s.install(folder(t, "name: demo\nreconcile: run"))).OK(t)
	testkit.Equal(t, "the old files", exists(filepath.Join(old.dir, "run")), true)
	testkit.Check(t, s.tidy(testkit.Call(s.scan()).OK(t)))
	testkit.Equal(t, "the old files", exists(old.dir), false)
	testkit.Equal(t, "the new reconcile", s.read("demo").Reconcile, "run")
}

func TestBackoffDoublesToItsLimitAndStartsOverAfterASteadyRun(t *testing.T) {
	var waits []int
	for wait := time.Duration(0); len(waits) < 11; waits = append(waits, int(wait.Seconds())) {
		wait = nextWait(wait, time.Second, steadyAfter-1)
	}
	testkit.Equal(t, "waits", waits, []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300})
	testkit.Equal(t, "after a steady run", nextWait(maxBackoff, time.Second, steadyAfter), time.Second)
}
