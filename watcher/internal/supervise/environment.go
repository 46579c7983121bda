package supervise

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/envfile"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/record"
)

const (
	// LaunchVariable marks a launch's process and all that it starts.
	LaunchVariable = "ROUSE_LAUNCH"
	// AgentVariable tells those processes their agent's name.
	AgentVariable = "ROUSE_AGENT"
	// LauncherCommand is the hidden command that tmux runs in an agent's pane.
	LauncherCommand = "launch"
)

// terminalVariables describe a terminal, and so come from the pane.
var terminalVariables = []string{"TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES"}

// Unsupervised drops the variables by which a process belongs to a launch or to
// a service manager.
func Unsupervised(env kinds.Env) kinds.Env {
	return env.Without(LaunchVariable, AgentVariable, home.DetachedVariable, "ROUSE_SUPERVISED",
		"NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID")
}

// recallEnv reads the environment that `rouse up` left. A child has its root's.
func (a *agent) recallEnv() {
	if env, err := record.MemoryOf(a.w.home, cmp.Or(a.rec.Spec.Root, a.name())).Env(); err == nil {
		a.env = env
	}
}

// environment is that of the shell that ran `rouse up`. After a reboot it is
// the watcher's own, unless that came from the shell of some other agent.
func (a *agent) environment() kinds.Env {
	env, _ := a.fullEnvironment()
	return env
}

// fullEnvironment is environment, with the reason if the env file is not in it.
func (a *agent) fullEnvironment() (kinds.Env, error) {
	env := a.env
	if env == nil {
		env = home.EnvAfterReboot(a.rec.Spec.Kept)
	}
	return withEnvFile(Unsupervised(env), a.rec.Spec.EnvFile)
}

func withEnvFile(env kinds.Env, path string) (kinds.Env, error) {
	if path == "" {
		return env, nil
	}
	values, err := envfile.Read(path)
	return env.With(values), err
}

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
