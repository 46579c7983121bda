package e2e

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rouse/watcher/e2e/rig"
)

var updateDocs = flag.Bool("update-docs", false, "write what the docs' console blocks print into them")

const repository = "../.."

var (
	// A console block is run. An sh block needs what a test has not, such as an account.
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	mention      = regexp.MustCompile("(?m)(?:`|^\\$ |^|\\$\\(|\\| )rouse ([^`\n|#;)]*)")
	link         = regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]*))?\)`)
	span         = regexp.MustCompile("`[^`\n]+`")
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

func pages(t *testing.T) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	if err != nil || len(found) == 0 {
		t.Fatalf("there are no docs: %v", err)
	}
	return append(found, filepath.Join(repository, "README.md"))
}

func TestCommandsThatTheDocsShowRun(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		text := rig.Read(page)
		if !consoleBlock.MatchString(text) {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			printed := runPage(t, r, text)
			if *updateDocs {
				r.Must(os.WriteFile(page, []byte(withOutput(r, text, printed)), 0o600))
			}
		})
	}
}

func commandsIn(block string) (commands []string) {
	for line := range strings.Lines(block) {
		if command, found := strings.CutPrefix(line, "$ "); found {
			commands = append(commands, command)
		}
	}
	return commands
}

// runPage runs a page's commands in one shell, in a project of its own, and
// returns what each printed. A page that starts no agent is given one.
func runPage(t *testing.T, r *rig.Rig, text string) []string {
	t.Helper()
	const separator = "--next--"
	project := r.Mkdir("home", "project")
	r.Trust(r.Path("home"), project)
	script := "set -eo pipefail; exec 2>&1; git init -q; git -c user.name=u -c user.email=u@example.com commit -q --allow-empty -m first\n"
	if !strings.Contains(text, "$ rouse up") {
		script += "rouse up --detach >/dev/null 2>&1\n"
	}
	for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
		for _, command := range commandsIn(block[1]) {
			script += "echo " + separator + "\n" + command
		}
	}
	path := strings.Join([]string{filepath.Dir(r.CLI), r.Path("path"), "/usr/bin", "/bin"}, ":")
	// A page is many commands, and each may be slow.
	ctx, cancel := context.WithTimeout(t.Context(), 4*rig.Patience)
	defer cancel()
	result := r.Start(r.In(project).With("PATH="+path).CommandContext(ctx, r.LookPath("bash"), "-c", script))()
	if result.Code != 0 {
		t.Fatalf("the last of these commands failed:\n%s\n%s", script, result.Stdout)
	}
	return strings.Split(result.Stdout, separator+"\n")[1:]
}

// withOutput returns the page with fresh output under each command, if it shows any.
func withOutput(r *rig.Rig, text string, printed []string) string {
	home := strings.NewReplacer(r.Path("home"), "/home/you", r.Home.Dir, "/home/you/.local/state/rouse")
	return consoleBlock.ReplaceAllStringFunc(text, func(block string) string {
		commands := commandsIn(block)
		shows := strings.Count(block, "\n") > len(commands)+1
		fresh := "```console\n"
		for _, command := range commands {
			if fresh += "$ " + command; shows {
				fresh += home.Replace(printed[0])
			}
			printed = printed[1:]
		}
		return fresh + "```"
	})
}

func TestCommandsAndFlagsThatTheDocsNameExist(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	helps := map[string]string{}
	help := func(path []string) string {
		key := strings.Join(path, " ")
		if _, known := helps[key]; !known {
			helps[key] = r.Rouse(append(slices.Clone(path), "--help")...)
		}
		return helps[key]
	}
	for _, page := range pages(t) {
		for _, match := range mention.FindAllStringSubmatch(code(rig.Read(page)), -1) {
			own, _, _ := strings.Cut(match[1], " -- ")
			words := strings.Fields(own)
			var path []string
			for len(words) > 0 && regexp.MustCompile(`^[a-z][a-z-]*$`).MatchString(words[0]) {
				if !strings.Contains(help(path), "Commands:") {
					break
				}
				if r.Try(append(slices.Clone(path), words[0], "--help")...).Code != 0 {
					t.Errorf("%s: `rouse %s` is no command", page, match[1])
					break
				}
				path, words = append(path, words[0]), words[1:]
			}
			for _, flag := range regexp.MustCompile(`(?:^|[ \[])(--[a-z-]+)`).FindAllStringSubmatch(strings.Join(words, " "), -1) {
				if flag[1] != "--help" && !strings.Contains(help(path), flag[1]) {
					t.Errorf("%s: `rouse %s` has no flag %s", page, strings.Join(path, " "), flag[1])
				}
			}
		}
	}
}

// code returns a page's code spans, and the commands in its shell blocks, a line each.
func code(page string) string {
	var lines []string
	for i, part := range strings.Split(page, "```") {
		switch {
		case i%2 == 0:
			lines = append(lines, span.FindAllString(part, -1)...)
		case strings.HasPrefix(part, "sh\n"):
			lines = append(lines, part)
		}
	}
	return strings.Join(lines, "\n")
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	unanchored := regexp.MustCompile(`[^a-z0-9_ -]`)
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(span.ReplaceAllString(rig.Read(page), "x"), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			found := rig.Exists(target) && match[2] == ""
			for _, title := range heading.FindAllStringSubmatch(rig.Read(target), -1) {
				found = found || strings.ReplaceAll(unanchored.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == match[2]
			}
			if !found {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}
