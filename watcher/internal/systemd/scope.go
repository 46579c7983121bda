package systemd

import (
	"bytes"
	"context"
	"os/exec"
)

// Scope returns the command that runs the one after it outside the watcher's
// unit, all of whose processes end when it stops.
func Scope(ctx context.Context, description string) []string {
	command := []string{
		"systemd-run", "--user", "--scope", "--quiet", "--collect", "--description=" + description,
		// At shutdown the watcher then stops first, and takes no exit for a crash.
		"--property=Before=" + string(Watcher),
		// Or one tool call that runs out of memory would stop the whole scope.
		"--property=Delegate=yes",
	}
	// A release that has this option may expand $ in the arguments without it.
	if help, _ := exec.CommandContext(ctx, "systemd-run", "--help").Output(); bytes.Contains(help, []byte("--expand-environment")) {
		command = append(command, "--expand-environment=no")
	}
	return command
}
