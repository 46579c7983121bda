package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Git runs git in dir, and returns what it printed.
func Git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Repo returns a repository whose one commit holds the file "file".
func Repo(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	Check(t, os.WriteFile(filepath.Join(dir, "file"), []byte("first\n"), 0o600))
	Git(t, dir, "init", "--initial-branch=main")
	Git(t, dir, "add", ".")
	Git(t, dir, "commit", "--message=first")
	return dir
}
