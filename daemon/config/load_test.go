package config

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"rouse/daemon/home"
)

type environment map[string]string

// load reads file as a home's configuration. Errors name it config.yaml.
func load(t *testing.T, file string, env environment) (Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	h := home.At(".")
	if err := os.WriteFile(h.ConfigFile, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(h, func(name string) string { return env[name] })
}

func mustLoad(t *testing.T, file string, env environment) Config {
	t.Helper()
	c, err := load(t, file, env)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func setting(c Config, name string) Setting {
	settings := c.Settings()
	return settings[slices.IndexFunc(settings, func(s Setting) bool { return s.Key == name })]
}

func TestNoFileMeansTheDefaults(t *testing.T) {
	c, err := Load(home.At(t.TempDir()), func(string) string { return "" })
	if err != nil || c.Monitor != Default().Monitor || c.Alerts != Default().Alerts || len(c.Warnings) != 0 {
		t.Fatalf("got %+v, %v", c, err)
	}
}

func TestLadderKeysKeepTheirNamesAndPrecedence(t *testing.T) {
	for _, k := range []struct{ name, env, standard string }{
		{"paste_response_grace_seconds", "MONITOR_ORCH_PASTE_RESPONSE_GRACE_S", "120"},
		{"unstick_window_seconds", "MONITOR_ORCH_UNSTICK_WINDOW_S", "150"},
		{"orchestrator_dead_threshold_seconds", "MONITOR_ORCH_DEAD_THRESHOLD_S", "300"},
		{"stale_paste_ceiling_seconds", "MONITOR_ORCH_STALE_PASTE_CEILING_S", "1800"},
		{"dead_threshold_floor_margin_seconds", "MONITOR_ORCH_DEAD_THRESHOLD_FLOOR_MARGIN_S", "60"},
		{"idle_pane_override_max", "MONITOR_ORCH_IDLE_OVERRIDE_MAX", "5"},
		{"liveness_log_throttle_seconds", "MONITOR_ORCH_LIVENESS_LOG_THROTTLE_S", "30"},
		{"orchestrator_fresh_spawn_cooldown_seconds", "MONITOR_ORCH_FRESH_SPAWN_COOLDOWN_S", "1800"},
	} {
		name, file := "monitor.watcher."+k.name, "monitor:\n  watcher:\n    "+k.name+": 7\n"
		for want, c := range map[Setting]Config{
			{name, k.standard, FromDefault}: Default(),
			{name, "7", "config.yaml:3"}:    mustLoad(t, file, environment{k.env: " "}),
			{name, "9", Source(k.env)}:      mustLoad(t, file, environment{k.env: "9"}),
		} {
			if got := setting(c, name); got != want {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}

func TestFilesAsPeopleSaveThemReadLikeACleanOne(t *testing.T) {
	const clean = "monitor:\n  watcher:\n    frozen_seconds: 90\n    turn_hung_seconds: 90\n    direct_evidence: false\n    on_dialog: dismiss\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := Default().Monitor
	w := &want.Watcher
	w.Frozen, w.TurnHung, w.DirectEvidence, w.OnDialog = 90*time.Second, 90*time.Second, false, DialogDismiss
	for name, file := range map[string]string{
		"clean":           clean,
		"BOM":             "\ufeff" + clean,
		"UTF-16 LE":       utf16(unicode.LittleEndian),
		"UTF-16 BE":       utf16(unicode.BigEndian),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"no-break spaces": strings.ReplaceAll(clean, " ", "\u00a0"),
		"capitals":        strings.ToUpper(clean),
		"Latin-1 comment": "# caf\xe9\n" + clean,
		"document marks":  "---\n" + clean + "---\n# nothing more\n",
		"empty parts":     clean + "    api_hold:\n  full_state: {}\n  emit_command:\n  interval_seconds: ''\nalerts:\n",
		"units and words": strings.NewReplacer("90", "1 min 30 s", "false", "No").Replace(clean),
		"quotes":          strings.NewReplacer("90", `"90"`, "false", "'off'").Replace(clean),
		"leading zero":    strings.ReplaceAll(clean, "90", "090"),
		"dotted": "monitor.watcher.frozen_seconds: &t 90\nmonitor.watcher:\n  turn_hung_seconds: *t\n" +
			"monitor:\n  watcher.direct_evidence: no\n  watcher: {on_dialog: dismiss}",
	} {
		if c, err := load(t, file, nil); err != nil || c.Monitor != want {
			t.Errorf("%s: got %+v, %v", name, c.Monitor, err)
		}
	}
}

func TestBadFilesAreRefusedWithLineAndCause(t *testing.T) {
	const watcher = "monitor:\n  watcher:\n    "
	bomb := "monitor: &a {watcher: *a, full_state: *a}"
	for file, want := range map[string]string{
		watcher + "frozen_secs: 3":                    `config.yaml:3: unknown key "monitor.watcher.frozen_secs": the nearest valid key is monitor.watcher.frozen_seconds`,
		watcher + "grace: 3":                          "key is monitor.watcher.paste_response_grace_seconds",
		watcher + "on-dialog: wait":                   "key is monitor.watcher.on_dialog",
		"turn_hung_seconds: 3":                        "key is monitor.watcher.turn_hung_seconds",
		"MONITOR_ORCH_UNSTICK_WINDOW_S: 3":            "key is monitor.watcher.unstick_window_seconds",
		"alert:\n  command: x":                        "key is alerts",
		"alerts:\n  ntfy:\n    uri: x":                "key is alerts.ntfy.url",
		watcher + "frozen_seconds: soon":              `config.yaml:3: bad value "soon" for monitor.watcher.frozen_seconds: give seconds`,
		watcher + "frozen_seconds: 0":                 "must be more than 0",
		watcher + "idle_pane_override_max: -1":        "whole number",
		watcher + "direct_evidence: maybe":            "true or false",
		watcher + "on_dialog: allow":                  "give wait or dismiss",
		watcher + "frozen_seconds: [1]":               "config.yaml:3: monitor.watcher.frozen_seconds takes one plain value",
		watcher + "frozen_seconds:3":                  "config.yaml:3: expected lines of the form",
		"monitor.emit_command: !check now":            "put it in quotes",
		"monitor.emit_command: ! check now":           "put it in quotes",
		"monitor.emit_command: echo caf\xe9":          "save it as UTF-8",
		"m\x00o\x00n\x00":                             "save it as UTF-8",
		"alerts.github.repo: ../x":                    "owner/name",
		"alerts.ntfy.url: ntfy.sh/topic":              "starts with https://",
		"monitor:\nalerts:\nMonitor:":                 "config.yaml:3: monitor is given twice, first on line 1",
		"alerts.command: a\nalerts:\n  command: b":    "config.yaml:3: alerts.command is given twice, first on line 1",
		"alerts.command: a\n---\nmonitor: {}":         "config.yaml:2: a second YAML document",
		"monitor:\n\tinterval_seconds: 3":             "config.yaml:2: this line is indented with a tab",
		watcher + "frozen_seconds: 3\n\ton_dialog: x": "config.yaml:4: this line is indented with a tab",
		"alerts:\n  command: echo a: b":               "config.yaml:2: not valid YAML",
		"```yaml\nmonitor:":                           "config.yaml:1: this line is a Markdown fence",
		"- monitor":                                   "config.yaml:1: expected lines",
		bomb:                                          "unknown key",
		strings.Repeat("[", 50_000):                   "not valid YAML",
		strings.Repeat("#", MaxFileSize+1):            "larger than 256 KiB",
	} {
		if _, err := load(t, file, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", file, err, want)
		}
	}
}

func TestABadVariableIsRefusedByName(t *testing.T) {
	_, err := load(t, "", environment{"MONITOR_ORCH_DEAD_THRESHOLD_S": "5 parsecs"})
	if err == nil || !strings.HasPrefix(err.Error(), `MONITOR_ORCH_DEAD_THRESHOLD_S: bad value "5 parsecs"`) {
		t.Fatal(err)
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	c := mustLoad(t, "alerts: {command: curl s3cret, ntfy.url: 'https://h/s3cret', webhook.url: 'https://s3cret/', heartbeat.url: 'https://h/?s3cret'}",
		environment{"ROUSE_GITHUB_TOKEN": "s3cret"})
	asJSON, err := json.Marshal(c)
	if err != nil || c.Alerts.GitHub.Token.Reveal() != "s3cret" {
		t.Fatal(err, "or the token was lost")
	}
	shown := fmt.Sprintf("%v %+v %s", c.Settings(), c, asJSON)
	for _, file := range []string{
		"alerts.ntfy.url: h/s3cret", "alerts.ntfy: https://h/s3cret", "alerts.ntfy.token: Bearer s3cret", "alerts.ntfy:\n  token:s3cret",
		"alerts.github.api_url: https://me:s3cret@h", "alerts.github.tokn: s3cret", "alerts.github: {token:s3cret}", "alerts.github.token: *s3cret",
	} {
		_, err := load(t, file, nil)
		if err == nil {
			t.Fatalf("%q was accepted", file)
		}
		shown += "\n" + err.Error()
	}
	if strings.Contains(shown, "s3cret") {
		t.Fatal(shown)
	}
}

func FuzzAnyFileIsAppliedOrRefused(f *testing.F) {
	for _, seed := range []string{"monitor:\n  interval_seconds: 2m\n", "alerts: &a {ntfy: *a}", "\xff\xfem\x00", "? [a]\n: b\n---\n", "monitor.emit_command: ! x"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c := defaults()
		if err := c.applyYAML("f", data); err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error names no file: %v", err)
			}
		} else if m := c.checked().Monitor; m.FullStateHeartbeat <= 0 || m.Watcher.DeadThreshold <= 0 {
			t.Fatalf("accepted %+v", m)
		}
	})
}
