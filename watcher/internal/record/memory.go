package record

import (
	"rouse/daemon/api"
	"rouse/daemon/home"
	"rouse/watcher/internal/kinds"
)

// Memory is an agent's secrets, which outlive the watcher and never reach a disk.
type Memory struct {
	env  home.Secret[kinds.Env]
	exec home.Secret[Exec]
}

// MemoryOf returns an agent's memory.
func MemoryOf(h home.Home, name api.AgentName) Memory {
	return Memory{env: home.SecretOf[kinds.Env](h, string(name)+".env"), exec: home.SecretOf[Exec](h, string(name)+".exec")}
}

// Exec is the program that a pane's launcher is to become.
type Exec struct {
	Tag  string    `json:"tag"`
	Dir  string    `json:"dir"`
	Argv []string  `json:"argv"`
	Env  kinds.Env `json:"env"`
}

// Env returns the environment of the shell that ran `rouse up`.
func (m Memory) Env() (kinds.Env, error) { return m.env.Get() }

// SetEnv stores that environment.
func (m Memory) SetEnv(env kinds.Env) error { return m.env.Set(env) }

// Exec returns the next program to run.
func (m Memory) Exec() (Exec, error) { return m.exec.Get() }

// SetExec stores the next program to run.
func (m Memory) SetExec(e Exec) error { return m.exec.Set(e) }

// Forget removes all that is stored of the agent.
func (m Memory) Forget() {
	m.env.Forget()
	m.exec.Forget()
}
