package rig

import (
	"fmt"
	"os"
	"strings"
	"time"

	"rouse/daemon/api"
)

// codexConfig points Codex at the scripted model. Its sandbox is off, since that
// takes user namespaces inside the rig's own, which not every host allows.
const codexConfig = `model_provider = "scripted"
check_for_update_on_startup = false
default_permissions = ":danger-full-access"
approval_policy = "on-request"
[features]
plugins = false
shell_snapshot = false
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
request_max_retries = 0
stream_max_retries = 0
`

// CodexPath returns a path inside the agents' ~/.codex.
func (r *Rig) CodexPath(elem ...string) string {
	return r.Path(append([]string{"home", ".codex"}, elem...)...)
}

// NewCodex describes an agent that runs the real Codex, behind the Node wrapper
// that npm installs. Up starts it.
func (r *Rig) NewCodex(name api.AgentName) *Agent {
	r.T.Helper()
	if !Exists(r.CodexPath("config.toml")) {
		r.Must(os.Symlink(r.LookPath(os.Getenv(codexVariable)), r.Path("path", "codex")))
		r.Must(os.Symlink(r.LookPath("node"), r.Path("path", "node")))
		r.Write(r.CodexPath("config.toml"), fmt.Sprintf(codexConfig, r.Model.URL()))
	}
	a := r.NewClaude(name)
	a.Flags = []string{"--kind", "codex"}
	return a
}

// The answers to Codex's question whether to run hooks that are new to it.
const (
	TrustHooks = "2"
	SkipHooks  = "3"
)

// AnswerHooks answers that question as a person would, and waits until the agent is ready.
func (a *Agent) AnswerHooks(choice string) *Agent {
	a.r.T.Helper()
	pane := a.Pane()
	pane.AwaitText("Hooks need review")
	var pressed time.Time
	a.r.Await(string(a.Name)+" is past the dialog", func() bool {
		// Codex drops a key that comes just as the dialog opens, and a person would press again.
		if time.Since(pressed) > 5*time.Second && strings.Contains(pane.Screen(), "Hooks need review") {
			pane.Write(choice + "\r")
			pressed = time.Now()
		}
		state := a.Status().State
		return state != "blocked" && state != "starting"
	})
	return a
}

// UpTrusted starts the world's first Codex, and trusts rouse's hooks.
func (a *Agent) UpTrusted() *Agent {
	a.r.T.Helper()
	return a.Up().AnswerHooks(TrustHooks)
}
