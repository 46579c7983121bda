package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/urfave/cli/v2"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"rouse/daemon/home"
	supervisor "rouse/daemon/service"
)

const (
	daemonService  = "daemon"
	watcherService = "watcher"
	// incurableNote marks, in serve's output, a service that it has given up on.
	incurableNote = "a restart would not help"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "run the daemon and the watcher, and restart them, where systemd does not", ArgsUsage: "[daemon|watcher]",
		Description: "`rouse up` runs this in the background. Ending it ends both, and no agent.",
		Action:      action(serve),
	}
}

// service is a program that serve keeps running.
type service struct {
	name    string
	program home.Program
	argv    []string
}

func serve(ctx context.Context, c call) error {
	names, err := words(c.Context, 0, 2)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		names = []string{daemonService, watcherService}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	known := map[string]service{
		daemonService:  {daemonService, home.Daemon, []string{filepath.Join(filepath.Dir(self), "roused")}},
		watcherService: {watcherService, home.Watcher, []string{self, "watch"}},
	}
	for _, name := range names {
		if _, found := known[name]; !found {
			return usage(c.Context, "there is no service %q", name)
		}
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	log := c.home.Logger(home.Serve)
	var services errgroup.Group
	for _, name := range names {
		services.Go(func() error { return c.keepRunning(ctx, log, known[name]) })
	}
	return services.Wait()
}

func (c call) keepRunning(ctx context.Context, log *zap.Logger, s service) error {
	lock, err := c.home.Lock(s.program.Keeper())
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if err := home.Sign(lock); err != nil {
		log.Warn("`rouse restart` and `rouse down --quit` will not find this process", zap.Error(err))
	}

	const shortest, longest, lasting = 10 * time.Millisecond, 5 * time.Second, time.Second
	for pause := time.Duration(0); ; {
		if err := c.awaitVacancy(ctx, s.program); err != nil || ctx.Err() != nil {
			return err
		}
		began := time.Now()
		code, err := s.run(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if home.Void(lock) {
			return fmt.Errorf("%s was deleted, so the %s is not started again", lock.Path(), s.name)
		}
		if code == supervisor.ExitIncurable || errors.Is(err, os.ErrNotExist) {
			c.note("rouse: the %s cannot run (%v), and %s", s.name, err, incurableNote)
			return exitError{code: supervisor.ExitIncurable, error: errors.New("")}
		}
		// Only a program that gives up by itself, and at once, is slowed down.
		if pause = min(max(2*pause, shortest), longest); code < 0 || code == supervisor.ExitRestart || time.Since(began) > lasting {
			pause = 0
		}
		log.Info("the "+s.name+" ended; starting it again", zap.Error(err))
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// awaitVacancy waits out an instance that somebody else started.
func (c call) awaitVacancy(ctx context.Context, p home.Program) error {
	vacant := make(chan error, 1)
	go func() {
		lock := flock.New(c.home.LockFile(p))
		vacant <- errors.Join(lock.Lock(), lock.Unlock())
	}()
	select {
	case err := <-vacant:
		return err
	case <-ctx.Done():
		return nil
	}
}

// run returns the service's exit code, which is negative after a signal.
func (s service) run(ctx context.Context) (int, error) {
	cmd := exec.CommandContext(ctx, s.argv[0], s.argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// Ctrl-C must reach it once: a second signal would cut its pause short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	if err := cmd.Start(); err != nil {
		return 1, fmt.Errorf("cannot start %s: %w", s.argv[0], err)
	}
	err := cmd.Wait()
	return cmd.ProcessState.ExitCode(), err
}
