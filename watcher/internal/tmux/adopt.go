package tmux

import (
	"cmp"
	"context"
	"strings"

	"rouse/daemon/api"
)

// Describe returns any pane of the server, and whether a rouse has it already.
func (s *Server) Describe(ctx context.Context, target string) (pane Pane, taken bool, err error) {
	// Unlike the second, the first fails if there is no such pane.
	pane, err = paneIn(s.runOnce(ctx, nil, command{"show-options", "-p", "-t", target}, command{"display-message", "-p", "-t", target, paneFormat}))
	if err != nil {
		return Pane{}, false, err
	}
	tag, err := s.runOnce(ctx, nil, command{"show-options", "-p", "-q", "-t", string(pane.ID), tagOption})
	return pane, strings.Contains(tag, tagOption), err
}

// Claim makes a pane of the user's the agent's, unless another has it or its
// process has changed.
func (s *Server) Claim(ctx context.Context, agent api.AgentName, id PaneID, pid int) error {
	free := "#{&&:" + started(pid) + ",#{==:#{" + tagOption + "},}}"
	_, err := s.runOnce(ctx, nil, command{"if-shell", "-F", "-t", string(id), free, line(command{"set-option", "-p", "-t", string(id), tagOption, s.tag(agent)})})
	// The tag says whether it worked, since a hook of the user's may fail after it.
	if _, unseen := s.Capture(ctx, agent, id); unseen != nil {
		return cmp.Or(err, unseen)
	}
	return nil
}

// Release gives such a pane back, and leaves the user's session.
func (s *Server) Release(ctx context.Context, agent api.AgentName, id PaneID) error {
	defer s.Close()
	return s.Disown(ctx, agent, Pane{ID: id})
}
