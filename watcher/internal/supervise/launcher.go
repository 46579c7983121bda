package supervise

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/record"
)

// LauncherCommand is the hidden command that tmux runs in an agent's pane.
const LauncherCommand = "launch"

// terminalVariables describe a terminal, and so come from the pane.
var terminalVariables = []string{"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES"}

// Launch turns this process, which tmux started in a pane, into the agent. So
// the agent's environment is on no command line, and tmux's is not in it.
func Launch(h home.Home, name api.AgentName) error {
	next, err := record.MemoryOf(h, name).Exec()
	if err != nil || next.Tag != os.Getenv(LaunchVariable) {
		return errors.Join(errors.New("only the watcher starts an agent: use `rouse up`"), err)
	}
	if err := os.Chdir(next.Dir); err != nil {
		return err
	}
	env := next.Env.Without(terminalVariables...)
	for _, variable := range terminalVariables {
		if value, set := os.LookupEnv(variable); set {
			env = append(env, variable+"="+value)
		}
	}
	return fmt.Errorf("cannot run %s: %w", next.Argv[0], syscall.Exec(next.Argv[0], next.Argv, env))
}
