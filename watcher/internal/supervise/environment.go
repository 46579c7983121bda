package supervise

import (
	"rouse/daemon/home"
	"rouse/daemon/service"
	"rouse/watcher/internal/envfile"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/record"
)

const (
	// LaunchVariable marks a launch's process and all that it starts.
	LaunchVariable = "ROUSE_LAUNCH"
	// AgentVariable tells those processes their agent's name.
	AgentVariable = "ROUSE_AGENT"
)

// Unsupervised drops the variables by which a process belongs to a launch or to
// a service manager.
func Unsupervised(env kinds.Env) kinds.Env {
	return service.Scrub(env.Without(LaunchVariable, AgentVariable, home.DetachedVariable, "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID"))
}

// recallEnv reads the environment that `rouse up` left. A child has its root's.
func (a *agent) recallEnv() {
	if env, err := record.MemoryOf(a.w.home, a.root()).Env(); err == nil {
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
