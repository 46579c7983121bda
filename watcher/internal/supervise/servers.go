package supervise

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"rouse/daemon/alert"
	"rouse/daemon/proc"
	"rouse/watcher/internal/tmux"
)

// servers is the tmux servers that agents are in, which is usually one.
type servers struct {
	w *Watcher

	mu       sync.Mutex
	bySocket map[string]*tmux.Server
	panes    map[placement]*agent
}

type placement struct {
	server *tmux.Server
	pane   tmux.PaneID
}

func (s *servers) at(socket string) *tmux.Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	if server, found := s.bySocket[socket]; found {
		return server
	}
	session := "rouse"
	if s.w.home.Custom {
		session += "-" + s.w.id
	}
	var server *tmux.Server
	server = tmux.NewServer(socket, s.w.id, session, tmux.Events{
		Output: func(pane tmux.PaneID) { s.output(placement{server, pane}) },
		Changed: func() {
			s.w.each(func(a *agent) {
				a.paneNews.Store(true)
				a.wake()
			})
		},
	})
	s.bySocket[socket] = server
	return server
}

// route says whose pane this is, or with no server, that the agent has none.
func (s *servers) route(server *tmux.Server, pane tmux.PaneID, a *agent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.panes, func(_ placement, owner *agent) bool { return owner == a })
	if server != nil {
		s.panes[placement{server, pane}] = a
	}
}

func (s *servers) output(at placement) {
	s.mu.Lock()
	a := s.panes[at]
	s.mu.Unlock()
	if a == nil {
		return
	}
	a.outputAt.Store(time.Now().UnixNano())
	if a.paneNews.Store(true); a.onOutput.Load() {
		a.wake()
	}
}

func (s *servers) close() {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.bySocket))
	s.mu.Unlock()
	for _, server := range all {
		server.Close()
	}
}

// ring rings the bell in the alert's own pane, or else in any agent's.
func (w *Watcher) ring(ctx context.Context, news alert.Alert) error {
	agents := w.all()
	if own := w.find(news.Agent); own != nil {
		agents = append([]*agent{own}, agents...)
	}
	for _, a := range agents {
		r := a.published.Load()
		server := w.servers.at(r.Spec.Socket)
		// Read afresh, since the tty of a pane that is gone goes to someone else.
		pane, err := server.Find(ctx, r.Name)
		if err != nil || pane.Dead {
			continue
		}
		return errors.Join(proc.Bell(pane.TTY), server.Announce(ctx, "rouse: "+strings.TrimSpace(string(news.Agent)+" "+string(news.Key))+": "+news.Reason))
	}
	return errors.New("no agent has a pane to ring in")
}
