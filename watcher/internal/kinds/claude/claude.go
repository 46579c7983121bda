// Package claude is all that rouse knows of Claude Code.
package claude

import (
	"cmp"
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
	root := cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(env.Get("HOME"), ".claude"))
	if !filepath.IsAbs(root) {
		root = filepath.Join(dir, root)
	}
	places := kinds.Places{
		Status:      filepath.Join(root, "sessions", strconv.Itoa(pid)+".json"),
		Credentials: filepath.Join(root, ".credentials.json"),
		Endpoint:    cmp.Or(env.Get("ANTHROPIC_BASE_URL"), "https://api.anthropic.com"),
	}
	if session != "" {
		stem := filepath.Join(projectDir(filepath.Join(root, "projects"), dir, session), string(session))
		places.Transcript, places.ToolResults = stem+".jsonl", filepath.Join(stem, "tool-results")
		places.Subagents = filepath.Join(stem, "subagents")
	}
	return places
}

// projectDir returns the folder that holds the session, or will. It is not
// always dir's own: a long name gets a hash, and a session can change worktrees.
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

func slug(dir string) string {
	var name strings.Builder
	for _, unit := range utf16.Encode([]rune(dir)) {
		if r := rune(unit); isAlphanumeric(r) {
			name.WriteRune(r)
		} else {
			name.WriteByte('-')
		}
	}
	return name.String()
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
