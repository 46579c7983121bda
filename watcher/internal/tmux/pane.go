package tmux

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rouse/daemon/api"
	"rouse/daemon/lazy"
)

const (
	tagOption = "@rouse"
	// The size of a window that nobody has looked at.
	windowColumns, windowRows = "160", "48"
)

// PaneID is tmux's own name for a pane, as in "%3". A new server reuses it.
type PaneID string

// Pane is an agent's pane, and the process that tmux started in it.
type Pane struct {
	ID  PaneID
	PID int
	TTY string
	// Dead is set once tmux has seen the process end, and ExitCode if it ended
	// by itself and tmux has reaped it.
	Dead     bool
	ExitCode *int
	Rows     int
	window   string
}

const paneFormat = "#{pane_id},#{pane_pid},#{pane_tty},#{pane_dead},#{pane_dead_status},#{pane_height},#{window_id},#{" + tagOption + "}"

// paneLine tells a line of paneFormat from what the user's hooks print.
var paneLine = lazy.Regexp(`^%\d+,-?\d+,[^,]*,[01],\d*,\d+,@\d+,`)

// parsePane returns the pane in a line of paneFormat, and its tag.
func parsePane(text string) (Pane, string, error) {
	if !paneLine().MatchString(text) {
		return Pane{}, "", fmt.Errorf("tmux described a pane as %q", text)
	}
	field := strings.SplitN(text, ",", 8)
	pane := Pane{ID: PaneID(field[0]), TTY: field[2], Dead: field[3] == "1", window: field[6]}
	pane.PID, _ = strconv.Atoi(field[1])
	pane.Rows, _ = strconv.Atoi(field[5])
	if code, err := strconv.Atoi(field[4]); err == nil {
		pane.ExitCode = &code
	}
	return pane, field[7], nil
}

func (s *Server) tag(agent api.AgentName) string { return s.home + "/" + string(agent) }

// owned is a format that is true only in the agent's own pane.
func (s *Server) owned(agent api.AgentName) string {
	return "#{==:#{" + tagOption + "}," + s.tag(agent) + "}"
}

// Find returns the agent's pane, wherever the user has moved it.
func (s *Server) Find(ctx context.Context, agent api.AgentName) (Pane, error) {
	list := command{"list-panes", "-a", "-f", s.owned(agent), "-F", paneFormat}
	blocks, err := s.run(ctx, list)
	if errors.Is(err, errDetached) {
		// The client goes with its session, which may be just what happened.
		blocks, err = s.run(ctx, list)
	}
	if err != nil {
		return Pane{}, err
	}
	if len(blocks) == 0 {
		return Pane{}, ErrAbsent
	}
	pane, _, err := parsePane(blocks[0][0])
	return pane, err
}

// Program is what to run in a pane. No shell reads Argv, if it has two words.
type Program struct {
	Argv []string
	// Env is one NAME=value. It shows on a command line.
	Env string
}

func respawn(id PaneID, program Program) command {
	return slices.Concat(command{"respawn-pane", "-k", "-t", string(id), "-e", program.Env, "--"}, program.Argv)
}

// Reuse runs program in the agent's pane, whose last process has ended.
func (s *Server) Reuse(ctx context.Context, agent api.AgentName, pane Pane, program Program) (Pane, error) {
	// If the pane died with output that this client was never sent, tmux up to 3.7
	// reads past the end of the new output, and may crash. A pause drops that debt.
	catchUp := command{"refresh-client", "-A", string(pane.ID) + ":pause", "-A", string(pane.ID) + ":continue"}
	if err := s.when(ctx, pane, s.runs(agent, pane), respawn(pane.ID, program), catchUp); err != nil {
		return Pane{}, err
	}
	return s.Find(ctx, agent)
}

// Remove closes the agent's pane, whose process has ended.
func (s *Server) Remove(ctx context.Context, agent api.AgentName, pane Pane) error {
	err := s.when(ctx, pane, s.runs(agent, pane), command{"kill-pane", "-t", string(pane.ID)})
	if errors.Is(err, errDetached) {
		// It was the session's last pane.
		return nil
	}
	return err
}

// Enlarge gives the agent's window its first size back, if a small terminal has
// left it with no room for an input box. The next viewer sizes it as usual.
func (s *Server) Enlarge(ctx context.Context, agent api.AgentName, pane Pane) error {
	const cramped = "#{||:#{e|<:#{window_width},36},#{e|<:#{window_height},10}}"
	err := s.when(ctx, pane, "#{&&:"+s.runs(agent, pane)+","+cramped+"}",
		command{"resize-window", "-t", pane.window, "-x", windowColumns, "-y", windowRows},
		command{"set-option", "-w", "-u", "-t", pane.window, "window-size"})
	if errors.Is(err, ErrAbsent) {
		return nil
	}
	return err
}

// Disown leaves a pane to the user, who has put something else in it.
func (s *Server) Disown(ctx context.Context, agent api.AgentName, pane Pane) error {
	return s.when(ctx, pane, s.owned(agent), command{"set-option", "-p", "-u", "-t", string(pane.ID), tagOption})
}

// runs is a format that is true while the pane is as it was read.
func (s *Server) runs(agent api.AgentName, pane Pane) string {
	return "#{&&:" + s.owned(agent) + "," + started(pane.PID) + "}"
}

// started is a format that is true in the pane that tmux started this process in.
func started(pid int) string { return "#{==:#{pane_pid}," + strconv.Itoa(pid) + "}" }

// when runs commands if condition holds in the pane, with nothing in between.
func (s *Server) when(ctx context.Context, pane Pane, condition string, commands ...command) error {
	blocks, err := s.run(ctx, command{"if-shell", "-F", "-t", string(pane.ID), condition, line(commands...), "display-message -p refused"})
	if err == nil && len(blocks) > 0 && blocks[0][0] == "refused" {
		return ErrAbsent
	}
	return err
}

// Capture is a pane at one moment.
type Capture struct {
	Pane
	// Lines are the visible rows, with their SGR sequences.
	Lines []string
	// Viewed is set when a real client shows the pane, and InputAt is the end
	// of the second in which one of those last had input.
	Viewed  bool
	InputAt time.Time
}

// Capture reads the agent's pane.
func (s *Server) Capture(ctx context.Context, agent api.AgentName, id PaneID) (Capture, error) {
	blocks, err := s.run(ctx,
		command{"display-message", "-p", "-t", string(id), paneFormat},
		command{"capture-pane", "-p", "-e", "-t", string(id)},
		command{"list-clients", "-F", clientFormat})
	if err != nil {
		return Capture{}, err
	}
	if len(blocks) != 3 {
		return Capture{}, fmt.Errorf("tmux gave %d replies to 3 commands", len(blocks))
	}
	pane, tag, err := parsePane(blocks[0][0])
	if err != nil {
		return Capture{}, err
	}
	if tag != s.tag(agent) {
		return Capture{}, ErrAbsent
	}
	capture := Capture{Pane: pane, Lines: blocks[1]}
	if pane.Dead {
		// tmux's own notice has scrolled the top row away, which may be the only one.
		if all, err := s.run(ctx, command{"capture-pane", "-p", "-e", "-S", "-1", "-t", string(id)}); err == nil && len(all) == 1 {
			capture.Lines = all[0]
		}
	}
	for _, viewer := range parseClients(blocks[2]) {
		if viewer.window == pane.window {
			capture.Viewed = true
			if viewer.inputAt.After(capture.InputAt) {
				capture.InputAt = viewer.inputAt
			}
		}
	}
	return capture, nil
}
