// Package e2e tests both programs together, as a user runs them: on real tmux,
// with real Claude Code wherever it can be made to show the behaviour, and with
// the stand-in elsewhere.
package e2e
