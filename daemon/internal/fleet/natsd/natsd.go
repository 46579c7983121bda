// Package natsd runs a private nats-server, for the tests and the benchmark.
package natsd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Server keeps its address and its store across restarts.
type Server struct {
	// IP is a loopback address of its own, so its port stays free while it is down.
	IP  net.IP
	Dir string
	// Config is added to its configuration file.
	Config string
	cmd    *exec.Cmd
}

// New returns a server that is not running, and keeps its files in dir.
func New(dir string) *Server {
	octet := func() byte { return byte(1 + rand.N(254)) }
	return &Server{IP: net.IPv4(127, octet(), octet(), octet()), Dir: dir}
}

// Address is its host and port.
func (s *Server) Address() string { return net.JoinHostPort(s.IP.String(), "24222") }

// Store is the folder of its streams.
func (s *Server) Store() string { return filepath.Join(s.Dir, "jetstream") }

// Start returns once the server takes connections.
func (s *Server) Start(ctx context.Context) error {
	_, source, _, _ := runtime.Caller(0)
	file := filepath.Join(s.Dir, "nats.conf")
	config := fmt.Sprintf("listen: %q\nlog_file: %q\njetstream { store_dir: %q }\n%s\n", s.Address(), filepath.Join(s.Dir, "nats.log"), s.Dir, s.Config)
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(filepath.Dir(source), "../../../../.tools/bin/nats-server"), "--config", file)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w: `scripts/setup test` installs it", err)
	}
	for s.cmd = cmd; ctx.Err() == nil; <-time.After(2 * time.Millisecond) {
		if conn, err := net.Dial("tcp", s.Address()); err == nil {
			return conn.Close()
		}
	}
	log, _ := os.ReadFile(filepath.Join(s.Dir, "nats.log"))
	return fmt.Errorf("nats-server did not start:\n%s", log)
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}
