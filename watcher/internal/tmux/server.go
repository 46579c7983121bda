package tmux

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"rouse/daemon/lazy"
	"rouse/daemon/proc"
	"rouse/daemon/service"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/systemd"
)

// Events are called from the client's reader, and must not block.
type Events struct {
	// Output is told of each pane in the client's session that draws.
	Output func(PaneID)
	// Changed is told when a pane may have gone, moved or lost its viewer.
	Changed func()
}

// Server is one tmux server, as seen by one home.
type Server struct {
	socket  string
	home    string
	session string
	events  Events

	// creating keeps two agents from making the session at once.
	creating sync.Mutex
	mu       sync.Mutex
	client   *control
}

// NewServer returns the server on socket. Panes are tagged with home, and new
// ones go into session. Nothing is started until it is needed.
func NewServer(socket, home, session string, events Events) *Server {
	return &Server{socket: socket, home: home, session: session, events: events}
}

// DefaultSocket returns the socket that a plain `tmux` would use here.
func DefaultSocket(getenv func(string) string) string {
	if socket, _, _ := strings.Cut(getenv("TMUX"), ","); socket != "" {
		return socket
	}
	dir, err := filepath.EvalSymlinks(getenv("TMUX_TMPDIR"))
	if err != nil || !filepath.IsAbs(dir) {
		dir = "/tmp"
	}
	return filepath.Join(dir, socketDir(), "default")
}

func socketDir() string { return "tmux-" + strconv.Itoa(os.Getuid()) }

// Installed fails, with the remedy, if there is no tmux to run.
func Installed() error {
	if _, err := exec.LookPath("tmux"); err != nil {
		return errors.New("tmux is not on PATH: install it, on Debian with `sudo apt-get install tmux`")
	}
	return nil
}

// Close ends the control client. The server and its panes go on.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		// Up to 3.6, a client that dies before it has introduced itself crashes the server.
		_ = s.client.awaitAttach()
		s.client.stop()
		<-s.client.done
	}
}

// run sends commands over the control client, attaching one if need be.
func (s *Server) run(ctx context.Context, commands ...command) ([][]string, error) {
	client, err := s.attach(ctx)
	if err != nil {
		return nil, err
	}
	return client.run(ctx, commands...)
}

// sessionID tells a listed session from what the user's hooks print.
var sessionID = lazy.Regexp(`(?m)^\$\d+$`)

func (s *Server) attach(ctx context.Context) (*control, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil && !s.client.ended() {
		return s.client, nil
	}
	// By tag, not by name: the user may have renamed the session.
	ours := "#{m:" + s.home + "/*,#{" + tagOption + "}}"
	// Its own session goes before one of the user's that holds an adopted pane.
	atHome := "#{&&:" + ours + ",#{==:#{session_name}," + s.session + "}}"
	sessions, err := s.runOnce(ctx, nil, command{"list-panes", "-a", "-f", atHome, "-F", "#{session_id}"}, command{"list-panes", "-a", "-f", ours, "-F", "#{session_id}"})
	session := sessionID().FindString(sessions)
	if session == "" {
		return nil, cmp.Or(err, ErrAbsent)
	}
	cmd := s.process(context.WithoutCancel(ctx), nil, "-N", "-C", "attach-session", "-E", "-f", "ignore-size", "-t", session)
	// A client whose output nobody reads never exits, and then nor can the server.
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	client, err := startControl(cmd, s.events)
	if err != nil {
		return nil, fmt.Errorf("cannot attach to tmux: %w", err)
	}
	s.client = client
	return client, nil
}

// runOnce runs commands in a tmux process of their own, behind wrapper. It
// returns what they printed even with an error.
func (s *Server) runOnce(ctx context.Context, wrapper []string, commands ...command) (string, error) {
	if err := Installed(); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	cmd := s.process(ctx, wrapper, argv(commands...)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	switch err := cmd.Run(); {
	// tmux can fail to make its socket and still exit 0.
	case stderr.Len() > 0 && (err != nil || stdout.Len() == 0):
		return stdout.String(), failure(stderr.String())
	case err != nil:
		return stdout.String(), fmt.Errorf("tmux: %w", err)
	}
	return strings.TrimSpace(stdout.String()), nil
}

func (s *Server) process(ctx context.Context, wrapper []string, args ...string) *exec.Cmd {
	// Without -u, a client in the C locale is sent "_" for all that is not ASCII.
	all := slices.Concat(wrapper, []string{"tmux", "-u", "-S", s.socket}, args)
	cmd := exec.CommandContext(ctx, all[0], all[1:]...)
	// A server that this starts hands its environment to every later pane.
	cmd.Env, cmd.Dir = kinds.Env(os.Environ()).Login(), "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// prepare makes room for a server that is not running, and returns the wrapper
// to start it behind.
func (s *Server) prepare(ctx context.Context) ([]string, error) {
	if conn, err := proc.Dial(ctx, s.socket); err == nil {
		return nil, conn.Close()
	}
	// tmux makes and checks its own directory, but not when given -S.
	if dir := filepath.Dir(s.socket); filepath.Base(dir) == socketDir() {
		if err := proc.PrivateDir(dir); err != nil {
			return nil, fmt.Errorf("cannot start tmux: %w", err)
		}
	}
	if !service.InUnit(os.Getenv) {
		return nil, nil
	}
	// In the unit's cgroup, the server would be killed when the unit stops.
	return systemd.Scope(ctx, "tmux server started by rouse"), nil
}
