// Package rig runs rouse as a user would, on real tmux and a real agent, in a
// world of its own: a scratch HOME, a cleared environment, a dummy key, a private
// tmux server and a scripted model. Call Isolate first, then New for each world.
package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"rouse/daemon/home"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/poll"
)

// Patience bounds every wait. It is long because only a failure uses it up.
const Patience = 60 * time.Second

// Claude Code remembers an approved key by its last 20 characters, which is all of this one.
const dummyKey = "dummy-key-0123456789"

// claudeState gets Claude Code past its first-run dialogs.
const claudeState = `{"hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true,
	"customApiKeyResponses": {"approved": [%q]}, "projects": {%s}}`

// claudeSettings lets every command run unasked, except for GuardedCommand.
const claudeSettings = `{"permissions": {"defaultMode": "default", "allow": ["Bash"], "ask": ["Bash(` + GuardedCommand + `:*)"]}}`

// GuardedCommand makes the real agent ask for permission.
const GuardedCommand = "mkdir"

// T is the part of testing.T that the rig needs, so that benchmarks can use it too.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	Logf(format string, args ...any)
}

// Rig is one user's shell in such a world.
type Rig struct {
	T T
	// Dir holds all the world's files.
	Dir   string
	Home  home.Home
	Model *model.Server
	// Env is the whole environment of a command. Later entries win.
	Env []string
	// WorkDir is where commands run.
	WorkDir string
	// CLI is the rouse that commands run, and User who runs them, if not the tester.
	CLI  string
	User *syscall.Credential
	// Keep is the directory that gets the world's files after a failure, if any.
	Keep string
	// Quiet leaves the report of a failure among those files, and does not print it.
	Quiet bool
}

// New makes a world, which ends with the test. After a failure it prints the
// screens and the ends of the logs.
func New(t T) *Rig {
	t.Helper()
	r := &Rig{T: t, CLI: Program("rouse"), Keep: os.Getenv("ROUSE_TEST_KEEP")}
	if os.Getenv(scratchVariable) == "" {
		t.Fatalf("rig.New must run inside rig.Isolate")
	}
	var err error
	// The name is short because tmux's socket path has to be.
	r.Dir, err = os.MkdirTemp(os.Getenv(scratchVariable), "")
	r.Must(err)
	r.Model, err = model.Start(0)
	r.Must(err)
	r.WorkDir, r.Home = r.Dir, home.At(r.Path("rouse"))
	r.Env = []string{
		"PATH=" + r.Mkdir("path") + ":" + filepath.Dir(r.LookPath("tmux")) + ":/usr/bin:/bin",
		"HOME=" + r.Mkdir("home"),
		"TMPDIR=" + r.Mkdir("tmp"),
		"XDG_RUNTIME_DIR=" + r.Mkdir("run"),
		"TMUX_TMPDIR=" + r.Dir,
		"ROUSE_HOME=" + r.Home.Dir,
		"LANG=C.UTF-8", "TERM=xterm-256color", "SHELL=/bin/bash",
		"ANTHROPIC_BASE_URL=" + r.Model.URL(),
		"ANTHROPIC_API_KEY=" + dummyKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_MAX_RETRIES=1",
	}
	r.Must(os.Symlink(ClaudeProgram(), r.Path("path", "claude")))
	r.Trust(r.Dir)
	r.Write(r.ClaudePath("settings.json"), claudeSettings)
	t.Cleanup(r.end)
	return r
}

// With returns another shell in the same world, with more variables.
func (r *Rig) With(variables ...string) *Rig {
	other := *r
	other.Env = slices.Concat(r.Env, variables)
	return &other
}

// In returns another shell in the same world, in another directory.
func (r *Rig) In(dir string) *Rig {
	other := r.With()
	other.WorkDir = dir
	return other
}

// WithHome returns a shell whose ROUSE_HOME is another, named one.
func (r *Rig) WithHome(name string) *Rig {
	other := r.With("ROUSE_HOME=" + r.Path("rouse-"+name))
	other.Home = home.At(r.Path("rouse-" + name))
	return other
}

// Configure writes rouse's config file. Call it before anything starts.
func (r *Rig) Configure(yaml string) { r.Write(r.Home.ConfigFile, yaml) }

// Path returns a path inside the world.
func (r *Rig) Path(elem ...string) string {
	return filepath.Join(append([]string{r.Dir}, elem...)...)
}

// ClaudePath returns a path inside the agents' ~/.claude.
func (r *Rig) ClaudePath(elem ...string) string {
	return r.Path(append([]string{"home", ".claude"}, elem...)...)
}

// Mkdir makes a directory inside the world and returns its path.
func (r *Rig) Mkdir(elem ...string) string {
	r.T.Helper()
	r.Must(os.MkdirAll(r.Path(elem...), 0o700))
	return r.Path(elem...)
}

// Write writes a file, and the directories above it.
func (r *Rig) Write(path, text string) {
	r.T.Helper()
	r.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.Must(os.WriteFile(path, []byte(text), 0o600))
}

// WriteProgram writes a file that can be run at once. A fork in the middle would
// hold it open for writing, and so make it busy.
func (r *Rig) WriteProgram(path, text string) {
	r.T.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	r.Must(os.WriteFile(path, []byte(text), 0o700))
}

// Read returns a file's text, or "" if there is no such file.
func Read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// Exists reports whether there is a file at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Must ends the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatalf("%v", err)
	}
}

// Context returns a context that ends after Patience.
func (r *Rig) Context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	r.T.Cleanup(cancel)
	return ctx
}

// Await ends the test unless what is described comes true.
func (r *Rig) Await(what string, done func() bool) {
	r.T.Helper()
	if poll.Until(r.Context(), done) != nil {
		r.T.Fatalf("waited %v in vain until %s", Patience, what)
	}
}

// Never ends the test if what is described comes true within the period.
func (r *Rig) Never(what string, period time.Duration, happened func() bool) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), period)
	defer cancel()
	if poll.Until(ctx, happened) == nil {
		r.T.Fatalf("this must not happen, and did: %s", what)
	}
}

// AwaitRequest returns the first request to the model whose newest prompt holds text.
func (r *Rig) AwaitRequest(text string) model.Request {
	r.T.Helper()
	request, err := r.Model.Await(r.Context(), model.Asks(text))
	if err != nil {
		r.T.Fatalf("the model was never asked %q: %v", text, err)
	}
	return request
}

// Trust makes dirs the folders that Claude Code trusts. Each covers what is below
// it, but for a git repository.
func (r *Rig) Trust(dirs ...string) {
	r.T.Helper()
	var projects []string
	for _, dir := range dirs {
		projects = append(projects, fmt.Sprintf(`%q: {"hasTrustDialogAccepted": true}`, dir))
	}
	r.Write(r.Path("home", ".claude.json"), fmt.Sprintf(claudeState, dummyKey, strings.Join(projects, ", ")))
}
