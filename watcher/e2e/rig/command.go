package rig

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"rouse/daemon/api"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// LookPath finds a program on the PATH of whoever runs the tests.
func (r *Rig) LookPath(program string) string {
	r.T.Helper()
	path, err := exec.LookPath(program)
	r.Must(err)
	return path
}

// Command prepares a program to run in this shell. It is killed after Patience.
func (r *Rig) Command(program string, args ...string) *exec.Cmd {
	return r.CommandContext(r.Context(), program, args...)
}

// CommandContext is Command for a program that is killed when ctx ends.
func (r *Rig) CommandContext(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Dir, command.WaitDelay = r.Env, r.WorkDir, time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Credential: r.User}
	return command
}

// Start starts a command, and returns the function that waits for its end.
func (r *Rig) Start(command *exec.Cmd) (wait func() Result) {
	r.T.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	r.Must(command.Start())
	return func() Result {
		r.T.Helper()
		if err := command.Wait(); command.ProcessState.Success() && err != nil {
			r.T.Fatalf("%q left a process that holds its output open: %v", command.Args, err)
		}
		return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
	}
}

// Begin starts the CLI with the given standard input.
func (r *Rig) Begin(stdin string, args ...string) (wait func() Result) {
	r.T.Helper()
	command := r.Command(r.CLI, args...)
	command.Stdin = strings.NewReader(stdin)
	return r.Start(command)
}

// Try runs the CLI, which may fail.
func (r *Rig) Try(args ...string) Result {
	r.T.Helper()
	return r.Begin("", args...)()
}

// Rouse runs the CLI, which must succeed, and returns what it printed.
func (r *Rig) Rouse(args ...string) string {
	r.T.Helper()
	return r.Output(r.Try(args...))
}

// Output returns the standard output of a command that must have succeeded.
func (r *Rig) Output(result Result) string {
	r.T.Helper()
	if result.Code != 0 {
		r.T.Fatalf("the command exited %d: %s%s", result.Code, result.Stdout, result.Stderr)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}

// JSON runs the CLI with --json after the command's name, and decodes its output.
func JSON[Out any](r *Rig, command string, args ...string) Out {
	r.T.Helper()
	var out Out
	text := r.Rouse(append(append(strings.Fields(command), "--json"), args...)...)
	if err := json.Unmarshal([]byte(text), &out); err != nil {
		r.T.Fatalf("rouse %s printed %q: %v", command, text, err)
	}
	return out
}

// Status is the part of `rouse status --json` that scripts may rely on.
type Status struct {
	Daemon  *struct{ PID int }
	Watcher *struct{ PID int }
	Agents  []AgentStatus
}

// AgentStatus is one agent in a Status.
type AgentStatus struct {
	Name                      api.AgentName
	Dir, State, Pane, Session string
	Verdict, Reason           string
	PID, Queued, Respawns     int
}

// Status runs `rouse status`, whose exit code may say that something is down.
func (r *Rig) Status() Status {
	r.T.Helper()
	var status Status
	result := r.Try("status", "--json")
	if err := json.Unmarshal([]byte(result.Stdout), &status); err != nil {
		r.T.Fatalf("rouse status gave %+v: %v", result, err)
	}
	return status
}

// Peek returns a message, once the daemon serves. It is quicker than Message.
func (r *Rig) Peek(id api.MessageID) api.Message {
	r.T.Helper()
	client := api.NewClient(r.Home.DaemonSocket())
	defer client.Close()
	var message api.Message
	var err error
	r.Await("the daemon serves", func() bool {
		message, err = client.Message(r.Context(), id, "")
		return err == nil || api.KindOf(err) != api.Unavailable
	})
	r.Must(err)
	return message
}

// AwaitMessage returns a message once it is in the given state. Its settling in
// any other ends the test.
func (r *Rig) AwaitMessage(id api.MessageID, state api.State) api.Message {
	r.T.Helper()
	var message api.Message
	r.Await("message "+string(id)+" is "+string(state), func() bool {
		message = r.Peek(id)
		return message.State == state || message.State.Settled()
	})
	if message.State != state {
		r.T.Fatalf("message %s is %s (%s), not %s", id, message.State, message.Reason, state)
	}
	return message
}

// Message runs `rouse show`.
func (r *Rig) Message(id api.MessageID) api.Message {
	r.T.Helper()
	return JSON[api.Message](r, "show", string(id))
}
