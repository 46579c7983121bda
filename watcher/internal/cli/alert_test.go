package cli

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rouse/daemon/alert"
	"rouse/daemon/config"
	"rouse/daemon/home"
)

// homeConfiguredWith makes a home in which nothing runs the current one.
func homeConfiguredWith(t *testing.T, file string) home.Home {
	t.Helper()
	h := home.At(t.TempDir())
	t.Setenv("ROUSE_HOME", h.Dir)
	if err := os.WriteFile(h.ConfigFile, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return h
}

// expectOutput runs a command line, matches all that it wrote against each
// pattern, and returns its standard output.
func expectOutput(t *testing.T, line string, code int, patterns ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	got := Run(strings.Fields(line), nil, &stdout, &stderr)
	all := stdout.String() + stderr.String()
	if got != code || slices.ContainsFunc(patterns, func(p string) bool { return !regexp.MustCompile(p).MatchString(all) }) {
		t.Fatalf("%s: want exit %d and %q, got exit %d and:\n%s", line, code, patterns, got, all)
	}
	return stdout.String()
}

func TestConfigShowsValuesSourcesAndWarnings(t *testing.T) {
	h := homeConfiguredWith(t, "monitor.emit_command: date\nalerts.ntfy.token: s3cret\nalerts.command: echo s3cret\n")
	t.Setenv("MONITOR_ORCH_UNSTICK_WINDOW_S", "20m")
	text := expectOutput(t, "rouse config", 0, `emit_command +date +\S+config.yaml:1\n`, `dead_threshold_seconds +1320 +clamped`,
		`unstick_window_seconds +1200 +MONITOR_ORCH_UNSTICK_WINDOW_S`, `frozen_seconds +20 +default`, `warning: the grace period`)
	asJSON := expectOutput(t, "rouse config --json", 0)
	var report configReport
	if err := json.Unmarshal([]byte(asJSON), &report); err != nil || len(report.Warnings) != 1 || strings.Contains(text+asJSON, "s3cret") ||
		!slices.Contains(report.Settings, config.Setting{Key: "alerts.ntfy.token", Value: "(hidden)", Source: config.Source(h.ConfigFile + ":2")}) {
		t.Fatal(err, text, asJSON)
	}
	homeConfiguredWith(t, "\nmonitr:\n")
	expectOutput(t, "rouse config", exitFailed, `config.yaml:2: unknown key "monitr".* monitor\n`)
}

func TestAlertTestFailsOnlyIfAChannelDoes(t *testing.T) {
	homeConfiguredWith(t, "")
	expectOutput(t, "rouse alert test", 0, "bell is not tested", "no alert leaves this machine")
	homeConfiguredWith(t, "alerts.command: exit 0")
	expectOutput(t, "rouse alert test", 0, `command +sent`)
	homeConfiguredWith(t, "alerts.command: exit 3")
	expectOutput(t, "rouse alert test", exitFailed, `command +failed: .*exit status 3`, "1 channel failed")
}

func TestAlertListShowsWhatFlushDid(t *testing.T) {
	store := alert.Open(homeConfiguredWith(t, `alerts.command: test "$ROUSE_ALERT_KEY" = watcher-stale`))
	expectOutput(t, "rouse alert list --json", 0, `^\[\]\n$`)
	if _, err := store.Raise(alert.Alert{Key: alert.WatcherStale, Reason: "no pulse", Detail: "local"}); err != nil {
		t.Fatal(err)
	}
	expectOutput(t, "rouse alert flush", 0)
	if err := store.Record(alert.Alert{Agent: "a", Key: alert.MessageFailed}, "m"); err != nil {
		t.Fatal(err)
	}
	expectOutput(t, "rouse alert flush", exitFailed, "command: not all was sent")
	expectOutput(t, "rouse alert list", 0, `watcher-stale +open for \d+s +command +no pulse\n$`)
	expectOutput(t, "rouse alert list --all", 0, `a +message-failed +event +command \(retrying: .*exit status 1\)`)
	expectOutput(t, "rouse alert list --json", 0, `"detail": "local"`)
}
