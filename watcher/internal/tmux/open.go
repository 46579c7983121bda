package tmux

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"rouse/daemon/api"
)

// Open makes a window for the agent, and the session and server if need be.
func (s *Server) Open(ctx context.Context, agent api.AgentName, program Program) (Pane, error) {
	s.creating.Lock()
	defer s.creating.Unlock()
	blank, err := s.newPane(ctx, agent, os.Getpid())
	if err != nil {
		return Pane{}, err
	}
	// By id, since the user's hooks may have renamed or split the window by now.
	// The tag comes first, so that the agent never runs without it.
	id := string(blank.ID)
	claim := line(
		command{"set-option", "-p", "-t", id, tagOption, s.tag(agent)},
		command{"set-option", "-p", "-t", id, "remain-on-exit", "on"},
		// Or the control client would be moved into one of the user's sessions.
		command{"set-option", "-t", id, "detach-on-destroy", "on"},
		respawn(blank.ID, program),
		command{"display-message", "-p", "-t", id, paneFormat})
	// A server that has started since may have given the id to a pane of the user's.
	return paneIn(s.runOnce(ctx, nil, command{"if-shell", "-F", "-t", id, started(blank.PID), claim}))
}

// awaitClaim runs in a new pane. It ends once process $0, which is to claim the
// pane, has died, or after a minute. It also ends if the server turns clients
// away: one that makes a session just as it is told to exit does so until that
// session is over, and no other server can start meanwhile.
const awaitClaim = `n=0; while [ $((n += 1)) -le 300 ] && sleep 0.2 && kill -0 "$0" && tmux has-session; do :; done`

// newPane makes a pane that closes by itself if claimant never claims it.
func (s *Server) newPane(ctx context.Context, agent api.AgentName, claimant int) (Pane, error) {
	session := "=" + s.session + ":"
	wait := command{"-d", "-n", string(agent), "-P", "-F", paneFormat, "--", "/bin/sh", "-c", awaitClaim, strconv.Itoa(claimant)}
	pane, err := paneIn(s.runOnce(ctx, nil, slices.Concat(command{"new-window", "-t", session}, wait)))
	if !errors.Is(err, ErrAbsent) {
		return pane, err
	}
	wrapper, err := s.prepare(ctx)
	if err != nil {
		return Pane{}, err
	}
	// A client in any other session would not be told of this one's output.
	defer s.Close()
	return paneIn(s.runOnce(ctx, wrapper,
		slices.Concat(command{"new-session", "-s", s.session, "-x", windowColumns, "-y", windowRows}, wait),
		command{"set-option", "-t", session, "destroy-unattached", "off"},
		command{"set-option", "-w", "-t", session, "remain-on-exit", "off"}))
}

// paneIn finds a line of paneFormat in what runOnce returned. If there is one, the
// command that printed it has worked, and an error is that of a hook of the user's.
func paneIn(text string, err error) (Pane, error) {
	for said := range strings.SplitSeq(text, "\n") {
		if pane, _, err := parsePane(said); err == nil {
			return pane, nil
		}
	}
	if err == nil {
		err = ErrAbsent
	}
	return Pane{}, err
}
