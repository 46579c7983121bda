// Package claude is all that rouse knows of Claude Code.
package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf16"

	"rouse/watcher/internal/kinds"
)

// Name is the kind's name.
const Name kinds.Name = "claude"

// Kind implements kinds.Kind.
type Kind struct{}

// Traits implements kinds.Kind.
func (Kind) Traits() kinds.Traits {
	return kinds.Traits{
		Program:   "claude",
		Locators:  []string{"CLAUDE_CONFIG_DIR"},
		Submit:    "\r",
		Interrupt: "\x1b",
		// Two of these within a second would quit.
		Clear: "\x03",
		// The terminal's "focus gained".
		Probe:   "\x1b[I",
		Compact: pasteOn + "/compact" + pasteOff + "\r",
	}
}

// Locate implements kinds.Kind.
func (Kind) Locate(env kinds.Env, dir string, session kinds.Session, pid int) kinds.Places {
	root := kinds.ConfigDir(env, dir, "CLAUDE_CONFIG_DIR", ".claude")
	places := kinds.Places{
		Status:      filepath.Join(root, "sessions", strconv.Itoa(pid)+".json"),
		Credentials: filepath.Join(root, ".credentials.json"),
		Endpoint:    endpoint(env, dir, root),
	}
	if session != "" {
		stem := filepath.Join(projectDir(filepath.Join(root, "projects"), dir, session), string(session))
		places.Transcript, places.ToolResults = stem+".jsonl", filepath.Join(stem, "tool-results")
		places.Subagents = filepath.Join(stem, "subagents")
	}
	return places
}

// endpoint returns the address of the model's API. The env of a settings file
// overrides the environment, and a project's file the user's.
func endpoint(env kinds.Env, dir, root string) string {
	var settings struct {
		Env struct {
			URL string `json:"ANTHROPIC_BASE_URL"`
		} `json:"env"`
	}
	for _, file := range []string{filepath.Join(root, "settings.json"), ".claude/settings.json", ".claude/settings.local.json"} {
		// Claude Code itself reports a file that is wrong.
		text, _ := readSettings(file, dir)
		_ = json.Unmarshal(text, &settings)
	}
	return cmp.Or(settings.Env.URL, env.Get("ANTHROPIC_BASE_URL"), "https://api.anthropic.com")
}

// projectDir returns the folder that holds the session, or will. It is not
// always dir's own: a link is resolved, and a session can change worktrees.
func projectDir(projects, dir string, session kinds.Session) string {
	holds := func(folder string) bool {
		_, err := os.Stat(filepath.Join(projects, folder, string(session)+".jsonl"))
		return err == nil
	}
	own := slug(dir)
	if !holds(own) {
		folders, _ := os.ReadDir(projects)
		for _, folder := range folders {
			if holds(folder.Name()) {
				return filepath.Join(projects, folder.Name())
			}
		}
	}
	return filepath.Join(projects, own)
}

// slug names a directory's folder. A long name is cut, and ends in a hash.
func slug(dir string) string {
	const longest = 200
	var name strings.Builder
	var hash int32
	for _, unit := range utf16.Encode([]rune(dir)) {
		hash = 31*hash + int32(unit)
		if r := rune(unit); isAlphanumeric(r) {
			name.WriteRune(r)
		} else {
			name.WriteByte('-')
		}
	}
	if name.Len() <= longest {
		return name.String()
	}
	return name.String()[:longest] + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
