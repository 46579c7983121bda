package tmux

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"
)

const clientFormat = "#{client_control_mode},#{client_activity},#{window_id},#{client_name}"

// client is a person's terminal.
type client struct {
	name    string
	window  string
	inputAt time.Time
}

// parseClients reads lines of clientFormat, and drops control-mode clients.
func parseClients(lines []string) []client {
	var clients []client
	for _, text := range lines {
		field := strings.SplitN(text, ",", 4)
		if len(field) != 4 || field[0] != "0" {
			continue
		}
		second, _ := strconv.ParseInt(field[1], 10, 64)
		clients = append(clients, client{name: field[3], window: field[2], inputAt: time.Unix(second+1, 0)})
	}
	return clients
}

// Announce shows text in the status line of everyone attached to the server. A
// bell alone reaches only those who are in rouse's session.
func (s *Server) Announce(ctx context.Context, text string) error {
	blocks, err := s.run(ctx, command{"list-clients", "-F", clientFormat})
	if err != nil || len(blocks) == 0 {
		return err
	}
	literal := strings.NewReplacer("#", "##", "%", "%%").Replace(text)
	for _, c := range parseClients(blocks[0]) {
		_, shown := s.run(ctx, command{"display-message", "-c", c.name, "--", literal})
		err = errors.Join(err, shown)
	}
	return err
}

// AttachArgs returns the tmux command line that shows a pane in this terminal.
func AttachArgs(socket string, pane PaneID, getenv func(string) string) []string {
	show := "attach-session"
	if getenv("TMUX") != "" && DefaultSocket(getenv) == socket {
		show = "switch-client"
	}
	return append([]string{"tmux", "-S", socket}, argv(
		command{"select-window", "-t", string(pane)},
		command{"select-pane", "-t", string(pane)},
		command{show, "-t", string(pane)})...)
}

// Peek returns a pane's text, for a program that has no control client.
func Peek(ctx context.Context, socket string, pane PaneID) (string, error) {
	return (&Server{socket: socket}).runOnce(ctx, nil, command{"capture-pane", "-p", "-t", string(pane)})
}
