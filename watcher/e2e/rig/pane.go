package rig

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/creack/pty"
)

// PromptMark starts the first row of the input box.
const PromptMark = "❯\u00a0"

// TryTmux runs a command on the world's tmux server, which may fail.
func (r *Rig) TryTmux(args ...string) Result {
	r.T.Helper()
	return r.Start(r.Command("tmux", args...))()
}

// Tmux runs a command on the world's tmux server, and returns what it printed.
func (r *Rig) Tmux(args ...string) string {
	r.T.Helper()
	return r.Output(r.TryTmux(args...))
}

// Pane is a tmux pane, seen and used without rouse.
type Pane struct {
	r  *Rig
	ID string
}

// NewPane runs a program in a session that is not rouse's. The pane stays when it exits.
func (r *Rig) NewPane(argv ...string) Pane {
	r.T.Helper()
	args := []string{"new-session", "-d", "-x", "120", "-y", "40", "-c", r.WorkDir, "-P", "-F", "#{pane_id}"}
	// A server that rouse started has none of this environment.
	for _, variable := range r.Env {
		args = append(args, "-e", variable)
	}
	return Pane{r, r.Tmux(slices.Concat(args, argv, []string{";", "set-option", "-p", "remain-on-exit", "on"})...)}
}

// Format expands a tmux format for the pane.
func (p Pane) Format(format string) string {
	p.r.T.Helper()
	return p.r.Tmux("display-message", "-p", "-t", p.ID, format)
}

// PID returns the pid of the pane's own process.
func (p Pane) PID() int {
	p.r.T.Helper()
	pid, err := strconv.Atoi(p.Format("#{pane_pid}"))
	p.r.Must(err)
	return pid
}

// Screen returns the text that the pane shows.
func (p Pane) Screen() string { return p.r.TryTmux("capture-pane", "-p", "-t", p.ID).Stdout }

// Box returns the text in the agent's input box, and whether there is a box.
func (p Pane) Box() (string, bool) {
	_, below, found := strings.Cut(p.Screen(), "─\n"+PromptMark)
	text, _, closed := strings.Cut(below, "\n─")
	return strings.ReplaceAll(text, "\n  ", "\n"), found && closed
}

// AwaitText waits until the pane shows text.
func (p Pane) AwaitText(text string) {
	p.r.T.Helper()
	p.r.Await("the pane shows "+strconv.Quote(text), func() bool { return strings.Contains(p.Screen(), text) })
}

// AwaitBox waits until the input box holds exactly text.
func (p Pane) AwaitBox(text string) {
	p.r.T.Helper()
	p.r.Await("the input box holds "+strconv.Quote(text), func() bool {
		box, shown := p.Box()
		return shown && box == text
	})
}

var pasteFlags atomic.Pointer[string]

// rawPaste returns the flags that paste a buffer as it is, and delete it. From 3.7
// on that takes -S, which earlier versions refuse. All worlds run the same tmux.
func (r *Rig) rawPaste() string {
	r.T.Helper()
	if pasteFlags.Load() == nil {
		flags := "-dr"
		if strings.Contains(r.Tmux("list-commands", "paste-buffer"), "S") {
			flags += "S"
		}
		pasteFlags.Store(&flags)
	}
	return *pasteFlags.Load()
}

// Write puts bytes on the pane's terminal, as they are, with one tmux command.
func (p Pane) Write(raw string) {
	p.r.T.Helper()
	command := p.r.Command("tmux", "load-buffer", "-b", p.ID, "-", ";", "paste-buffer", p.r.rawPaste(), "-b", p.ID, "-t", p.ID)
	command.Stdin = strings.NewReader(raw)
	p.r.Output(p.r.Start(command)())
}

// Bracketed returns text as a terminal pastes it.
func Bracketed(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// Submit pastes text and presses Enter.
func (p Pane) Submit(text string) {
	p.r.T.Helper()
	p.Write(Bracketed(text) + "\r")
}

// Person is someone at a real tmux client.
type Person struct {
	r        *Rig
	client   *exec.Cmd
	terminal *os.File
}

// Attach runs a command that attaches to tmux on a new terminal, and returns once
// its client shows the pane.
func (p Pane) Attach(program string, args ...string) *Person {
	p.r.T.Helper()
	client := exec.Command(program, args...)
	client.Env, client.Dir = p.r.Env, p.r.WorkDir
	terminal, err := pty.StartWithSize(client, &pty.Winsize{Rows: 40, Cols: 120})
	p.r.Must(err)
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	person := &Person{p.r, client, terminal}
	p.r.T.Cleanup(person.Leave)
	p.r.Await("a person's client shows the pane", func() bool {
		return strings.Contains(p.r.TryTmux("list-clients", "-F", "#{client_control_mode} #{pane_id}").Stdout, "0 "+p.ID+"\n")
	})
	return person
}

// Type sends keys, as raw bytes.
func (p *Person) Type(keys string) {
	p.r.T.Helper()
	_, err := p.terminal.WriteString(keys)
	p.r.Must(err)
}

// Leave closes the person's terminal.
func (p *Person) Leave() {
	_ = p.client.Process.Kill()
	_ = p.client.Wait()
	_ = p.terminal.Close()
}

// Pane returns the pane with an id on the world's tmux server.
func (r *Rig) Pane(id string) Pane { return Pane{r, id} }
