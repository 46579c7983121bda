package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rouse/watcher/internal/kinds"
)

const session = "8ed2c8ee-2009-4fdb-8d64-a248fda77e82"

func launch(dir string, args ...string) kinds.Launch {
	return kinds.Launch{
		Dir: dir, Args: args, Session: session, SettingsFile: "ours.json", Hook: func(event string) string { return "hook " + event },
		Env: kinds.Env{"CLAUDECODE=1", "KEY=k", "CLAUDE_CODE_RESUME_INTERRUPTED_TURN=1"},
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTheUsersSettingsAreKeptBesideOurHooks(t *testing.T) {
	const own = `{"big": 12345678901234567890, "hooks": {"Stop": [{"matcher": "m", "hooks": [{"command": "theirs"}]}], "Notification": [{}]}}`
	dir := t.TempDir()
	write(t, filepath.Join(dir, "own.json"), "\ufeff"+own+"\r\n")
	for _, args := range [][]string{{"--settings", own}, {"--settings=own.json"}, {"--settings", "{}", "--settings", filepath.Join(dir, "own.json")}} {
		command, err := Kind{}.Command(launch(dir, append(args, "--model", "m")...))
		var got struct {
			Big   json.Number
			Hooks map[string][]hookGroup
		}
		if err != nil || json.Unmarshal(command.Settings, &got) != nil {
			t.Fatal(args, err)
		}
		if got.Big != "12345678901234567890" || len(got.Hooks) != len(hookEvents)+1 || got.Hooks["Stop"][0].Hooks[0].Command != "theirs" ||
			!strings.Contains(string(command.Settings), `"matcher":"m"`) {
			t.Errorf("%s: the user's part of %s was changed", args, command.Settings)
		}
		for event := range hookEvents {
			if groups := got.Hooks[event]; groups[len(groups)-1].Hooks[0] != (hookCommand{"command", "hook " + event}) {
				t.Errorf("%s has %+v", event, groups)
			}
		}
		if !slices.Equal(command.Args, []string{"--session-id", session, "--settings", "ours.json", "--model", "m"}) || !slices.Equal(command.Env, kinds.Env{"KEY=k", "CLAUDE_CODE_DISABLE_AGENT_VIEW=1"}) {
			t.Errorf("got %q in %q", command.Args, command.Env)
		}
	}
}

func TestArgumentsThatWouldBreakARespawnAreRefused(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "null"), "null")
	for args, want := range map[string]string{
		"hello": "rouse send", "--verbose -- hello": "rouse send", "--resume=x": "--session", "-c": "--session", "-p": "stay open",
		"--settings": "needs a value", "--settings none": "no such file", "--settings null": "not a JSON object", "--settings {": "--settings",
		`--settings {"hooks":[]}`: "--settings",
	} {
		if _, err := (Kind{}).Command(launch(dir, strings.Fields(args)...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
	for _, id := range []kinds.Session{"", "../x", "{" + session + "}", "urn:uuid:" + session} {
		if _, err := (Kind{}).Command(kinds.Launch{Session: id}); err == nil {
			t.Errorf("the session %q was accepted", id)
		}
	}
}

func TestATranscriptIsFoundInWhicheverProjectHoldsIt(t *testing.T) {
	home := t.TempDir()
	locate := func(env ...string) string {
		return Kind{}.Locate(append(env, "HOME="+home), "/w/é_🙂.x", session, 1).Transcript
	}
	if got, want := locate(), home+"/.claude/projects/-w------x/"+session+".jsonl"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	moved := home + "/other/projects/worktree/" + session + ".jsonl"
	write(t, moved, "")
	if got := locate("CLAUDE_CONFIG_DIR=" + home + "/other"); got != moved {
		t.Errorf("got %s, want %s", got, moved)
	}
}

func TestTheEndpointIsTheOneThatTheSettingsName(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	for _, c := range []struct{ file, text, want string }{
		{home + "/.claude/settings.json", `{"env": {"OTHER": 1}}`, "shell"},
		{home + "/.claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "user"}}`, "user"},
		{dir + "/.claude/settings.json", `{"env": `, "user"},
		{dir + "/.claude/settings.local.json", `{"env": {"ANTHROPIC_BASE_URL": "local"}}`, "local"},
	} {
		write(t, c.file, c.text)
		if got := (Kind{}).Locate(kinds.Env{"HOME=" + home, "ANTHROPIC_BASE_URL=shell"}, dir, "", 1).Endpoint; got != c.want {
			t.Errorf("with %s in %s, it is %q", c.text, c.file, got)
		}
	}
}
