package rig

import (
	"crypto/rand"
	"path/filepath"
	"slices"

	"rouse/daemon/api"
	"rouse/watcher/e2e/model"
	"rouse/watcher/e2e/standin"
)

// Agent is an agent under rouse, with a project directory of its own.
type Agent struct {
	r    *Rig
	Name api.AgentName
	Dir  string
	// Control is empty for the real agent.
	Control standin.Control
	// Flags go to `rouse up`, and Args to the agent.
	Flags, Args []string
}

// NewClaude describes an agent that runs the real Claude Code. Up starts it.
func (r *Rig) NewClaude(name api.AgentName) *Agent {
	r.T.Helper()
	return &Agent{r: r, Name: name, Dir: r.Mkdir("projects", filepath.Base(r.Home.Dir), string(name))}
}

// NewStandIn describes an agent that runs the stand-in. Up starts it.
func (r *Rig) NewStandIn(name api.AgentName, faults standin.Faults) *Agent {
	r.T.Helper()
	a := r.NewClaude(name)
	a.Control = standin.Control(r.Mkdir("controls", filepath.Base(r.Home.Dir), string(name)))
	a.Flags, a.Args = []string{"--program", Program("standin")}, a.Control.Args()
	a.Set(faults)
	return a
}

// UpArgs returns the arguments of the command that starts it.
func (a *Agent) UpArgs() []string {
	args := slices.Concat([]string{"up", "--detach", "--dir", a.Dir}, a.Flags, []string{string(a.Name)})
	if len(a.Args) == 0 {
		return args
	}
	return slices.Concat(args, []string{"--"}, a.Args)
}

// Up runs `rouse up`.
func (a *Agent) Up() *Agent {
	a.r.T.Helper()
	a.r.Rouse(a.UpArgs()...)
	return a
}

// Path returns a path inside its project.
func (a *Agent) Path(name string) string { return filepath.Join(a.Dir, name) }

// Status returns its entry in `rouse status`.
func (a *Agent) Status() AgentStatus {
	a.r.T.Helper()
	agents := a.r.Status().Agents
	i := slices.IndexFunc(agents, func(s AgentStatus) bool { return s.Name == a.Name })
	if i < 0 {
		a.r.T.Fatalf("rouse status does not list %s: %+v", a.Name, agents)
	}
	return agents[i]
}

// PID returns its pid, once it has a live process.
func (a *Agent) PID() int {
	a.r.T.Helper()
	var pid int
	a.r.Await(string(a.Name)+" has a process", func() bool {
		pid = a.Status().PID
		return Alive(pid)
	})
	return pid
}

// Kill sends it SIGKILL, and returns the pid that it had.
func (a *Agent) Kill() int {
	a.r.T.Helper()
	pid := a.PID()
	a.r.Kill(pid)
	return pid
}

// Pane returns the pane that it has now.
func (a *Agent) Pane() Pane {
	a.r.T.Helper()
	return Pane{a.r, a.Status().Pane}
}

// Attach seats a person at `rouse attach`.
func (a *Agent) Attach() *Person {
	a.r.T.Helper()
	return a.Pane().Attach(Program("rouse"), "attach", string(a.Name))
}

func (a *Agent) send(text string, flags ...string) string {
	a.r.T.Helper()
	return a.r.Output(a.r.Begin(text, slices.Concat([]string{"send", "--to", string(a.Name)}, flags, []string{"-"})...)())
}

// Send runs `rouse send`, and returns the message's id.
func (a *Agent) Send(text string, flags ...string) api.MessageID {
	a.r.T.Helper()
	return api.MessageID(a.send(text, flags...))
}

// Ask runs `rouse send --wait answered`, and returns the answer.
func (a *Agent) Ask(text string) string {
	a.r.T.Helper()
	return a.send(text, "--wait", "answered")
}

// Conversation returns what the real agent shows the model on one more turn, less
// that turn's own prompt. It comes from the agent's memory: see Surviving.
func (a *Agent) Conversation() model.Conversation {
	a.r.T.Helper()
	probe := "probe " + rand.Text()
	a.Send(probe)
	conversation := slices.Clone(a.r.AwaitRequest(probe).Messages)
	for i, message := range conversation {
		conversation[i].Content = slices.DeleteFunc(slices.Clone(message.Content), func(block model.Block) bool {
			return model.Content{block}.Mentions(probe)
		})
	}
	return conversation
}

// Surviving returns the Conversation as a new process reads it from the transcript.
func (a *Agent) Surviving() model.Conversation {
	a.r.T.Helper()
	a.r.Rouse("down", string(a.Name))
	return a.Up().Conversation()
}

// Transcript returns the conversation in the file of its present session.
func (a *Agent) Transcript() model.Conversation {
	a.r.T.Helper()
	return a.r.Transcript(a.Status().Session)
}

// Set replaces the faults of a stand-in, now and for later launches.
func (a *Agent) Set(faults standin.Faults) {
	a.r.T.Helper()
	a.r.Must(a.Control.Set(a.r.Context(), faults))
}

// SetLaunch replaces the faults of one launch of a stand-in. The first is 1.
func (a *Agent) SetLaunch(launch int, faults standin.Faults) {
	a.r.T.Helper()
	a.r.Must(a.Control.SetLaunch(a.r.Context(), launch, faults))
}

// AwaitEvents returns a stand-in's events of one kind, once there are at least count.
func (a *Agent) AwaitEvents(kind standin.EventKind, count int) []standin.Event {
	a.r.T.Helper()
	events, err := a.Control.Await(a.r.Context(), kind, count)
	a.r.Must(err)
	return events
}

// Saw returns the texts of a stand-in's events of one kind.
func (a *Agent) Saw(kind standin.EventKind) []string {
	var texts []string
	for _, event := range a.Control.Events(kind) {
		texts = append(texts, event.Text)
	}
	return texts
}
