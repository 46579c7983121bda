package tmux

import (
	"context"
	"errors"
	"slices"
	"strings"

	"rouse/daemon/api"
)

// Type puts any bytes but NUL on the terminal of the pane's process, unchanged.
// Unlike send-keys, it works under copy mode and leaves that be.
func (s *Server) Type(ctx context.Context, agent api.AgentName, pane Pane, keys string) error {
	if keys == "" || strings.Contains(keys, "\x00") {
		return errors.New("tmux cannot type an empty text, or one that holds a NUL")
	}
	client, err := s.attach(ctx)
	if err != nil {
		return err
	}
	paste, err := client.rawPaste(ctx)
	if err != nil {
		return err
	}
	buffer := "rouse-" + s.tag(agent)
	if _, err := s.run(ctx, command{"set-buffer", "-b", buffer, "--", keys}); err != nil {
		return err
	}
	// A paste into a dead pane crashes tmux 3.3a, so the server itself checks.
	alive := "#{&&:" + s.runs(agent, pane) + ",#{==:#{pane_dead},0}}"
	err = s.when(ctx, pane, alive, slices.Concat(paste, command{"-d", "-b", buffer, "-t", string(pane.ID)}))
	if err != nil {
		_, _ = s.run(context.WithoutCancel(ctx), command{"delete-buffer", "-b", buffer})
	}
	return err
}

// rawPaste returns the command that pastes bytes as they are. From 3.7 on, tmux
// spells out ESC unless it is given -S, which earlier servers refuse.
func (c *control) rawPaste(ctx context.Context) (command, error) {
	if known := c.paste.Load(); known != nil {
		return *known, nil
	}
	paste := command{"paste-buffer", "-r", "-S"}
	// No pane has this id, so a server that takes the flag can only say so.
	switch _, err := c.run(ctx, slices.Concat(paste, command{"-t", "%2147483647"})); {
	case err != nil && strings.Contains(err.Error(), "-S"):
		paste = paste[:2]
	case err != nil && !errors.Is(err, ErrAbsent):
		return nil, err
	}
	c.paste.Store(&paste)
	return paste, nil
}
