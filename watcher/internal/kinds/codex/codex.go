// Package codex is all that rouse knows of the Codex CLI.
package codex

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/pelletier/go-toml/v2"

	"rouse/watcher/internal/kinds"
)

// Name is the kind's name.
const Name kinds.Name = "codex"

// Kind implements kinds.Kind, for an agent in Dir whose locators are in Env.
type Kind struct {
	Dir string
	Env kinds.Env
}

// Traits implements kinds.Kind.
func (Kind) Traits() kinds.Traits {
	return kinds.Traits{
		Program:  "codex",
		Locators: []string{"CODEX_HOME"},
		// Its SessionEnd hook gives no reason.
		QuitsCleanly: true,
		Submit:       "\r",
		Interrupt:    "\x1b",
		Clear:        "\x03",
		// The terminal's "focus gained".
		Probe:   "\x1b[I",
		Compact: kinds.Bracketed(compact) + "\r",
	}
}

func codexHome(env kinds.Env, dir string) string {
	return kinds.ConfigDir(env, dir, "CODEX_HOME", ".codex")
}

// Locate implements kinds.Kind.
func (Kind) Locate(env kinds.Env, dir string, session kinds.Session, _ int) kinds.Places {
	root := codexHome(env, dir)
	return kinds.Places{Transcript: rollout(root, session), Credentials: filepath.Join(root, "auth.json"), Endpoint: endpoint(root)}
}

// rollout returns a session's transcript, or "" while it has none. The name
// holds the local time at which the session began.
func rollout(root string, session kinds.Session) string {
	if uuid.Validate(string(session)) != nil {
		return ""
	}
	sessions := filepath.Join(root, "sessions")
	found, _ := fs.Glob(os.DirFS(sessions), "*/*/*/rollout-*-"+string(session)+".jsonl")
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(sessions, found[len(found)-1])
}

// endpoint returns the API of the provider that config.toml names.
func endpoint(root string) string {
	var config struct {
		Provider  string `toml:"model_provider"`
		OpenAI    string `toml:"openai_base_url"`
		Providers map[string]struct {
			URL string `toml:"base_url"`
		} `toml:"model_providers"`
	}
	// Codex itself reports a file that is wrong.
	text, _ := os.ReadFile(filepath.Join(root, "config.toml"))
	_ = toml.Unmarshal(text, &config)
	return cmp.Or(config.Providers[config.Provider].URL, config.OpenAI, "https://api.openai.com")
}

// SessionAmong implements kinds.SelfNaming. Codex keeps open the transcript of
// each session that it has been on, and those of its subagents.
func (Kind) SessionAmong(open []string) (session kinds.Session) {
	var newest time.Time
	for _, path := range open {
		if !strings.HasPrefix(filepath.Base(path), "rollout-") {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.ModTime().After(newest) {
			if id := mainSession(path); id != "" {
				session, newest = id, info.ModTime()
			}
		}
	}
	return session
}

// mainSession returns the session of a transcript, unless it is a subagent's.
func mainSession(path string) kinds.Session {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	var first struct {
		Payload struct {
			ID kinds.Session `json:"id"`
			// A subagent's is an object, and so does not decode.
			Source string `json:"source"`
		} `json:"payload"`
	}
	if json.NewDecoder(file).Decode(&first) != nil {
		return ""
	}
	return first.Payload.ID
}
