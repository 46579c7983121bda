package codex

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"rouse/daemon/api"
	"rouse/daemon/lazy"
	"rouse/watcher/internal/kinds"
)

const (
	compact = "/compact"
	// maxChars is the longest prompt that Codex takes.
	maxChars = 1 << 20
	// unseen parts a sigil from the name after it. A backslash does not.
	unseen = "\u200c"
)

// Paste implements kinds.Kind. Codex folds a long paste on screen only, and
// takes one for an image's path only if it is nothing else.
func (k Kind) Paste(id api.FrameID, text string, _ int) string {
	return kinds.Bracketed(kinds.FirstLine(id) + "\n" + k.unmention(kinds.Inert(text)) + "\n" + kinds.LastLine(id))
}

// Refuse implements kinds.Limited.
func (k Kind) Refuse(id api.FrameID, text string) error {
	if len(text) < maxChars/2 {
		return nil
	}
	if over := utf8.RuneCountInString(kinds.Unbracketed(k.Paste(id, text, 0))) - maxChars; over > 0 {
		return fmt.Errorf("with its first and last line, it is %d characters longer than Codex allows", over)
	}
	return nil
}

// Slash implements kinds.Kind.
func (Kind) Slash(line string) (string, error) {
	if line != compact {
		return "", errors.New("of Codex's commands, only " + compact + " leaves a record that it ran")
	}
	return kinds.Bracketed(line), nil
}

var (
	linkedMention = lazy.Regexp(`(\[[$@])([\w:.-]+\]\s*\()`)
	plainMention  = lazy.Regexp(`\$[\w:-]+`)
	skillName     = lazy.Regexp(`(?m)^name:\s*["']?([\w:-]+)`)
)

// unmention keeps "$name" from attaching the skill of that name, and a link such
// as "[$name](path)" from attaching anything. A shell's variables stay as they are.
func (k Kind) unmention(text string) string {
	text = linkedMention().ReplaceAllString(text, "${1}"+unseen+"${2}")
	if !plainMention().MatchString(text) {
		return text
	}
	skills := k.skills()
	return plainMention().ReplaceAllStringFunc(text, func(mention string) string {
		// A plugin's skill has the plugin's name in front.
		for part := range strings.SplitSeq(mention[1:], ":") {
			if skills[part] {
				return "$" + unseen + mention[1:]
			}
		}
		return mention
	})
}

// skills returns the names of those that are installed for the agent.
func (k Kind) skills() map[string]bool {
	home := codexHome(k.Env, k.Dir)
	roots := []string{filepath.Join(home, "skills"), filepath.Join(home, "plugins"), filepath.Join(k.Env.Get("HOME"), ".agents/skills"), "/etc/codex/skills"}
	for dir := k.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		roots = append(roots, filepath.Join(dir, ".agents/skills"), filepath.Join(dir, ".codex/skills"))
	}
	names := map[string]bool{}
	for _, root := range roots {
		// A skill's folder may be a link, so each entry is asked for the file.
		_ = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git") {
				return fs.SkipDir
			}
			if entry.Type().IsRegular() {
				return nil
			}
			if text, err := os.ReadFile(filepath.Join(root, path, "SKILL.md")); err == nil {
				names[entry.Name()] = true
				if match := skillName().FindSubmatch(text); match != nil {
					names[string(match[1])] = true
				}
			}
			return nil
		})
	}
	return names
}
