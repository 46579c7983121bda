package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/daemon/service"
	"rouse/watcher/internal/client"
)

// incurableNote marks, in serve's output, a service that it has given up on.
const incurableNote = "a restart would not help"

const (
	// stopTime covers the daemon's longest pause.
	stopTime = 30 * time.Second
	// A frozen program is replaced in time for a write that is waiting for it.
	frozenTime, frozenLook = 15 * time.Second, 5 * time.Second
)

// ErrIncurable means that Serve has given up on a service.
var ErrIncurable = errors.New("not everything could be kept running")

// Serve runs services, and starts each again when it ends or freezes, until ctx does.
func Serve(ctx context.Context, c client.Client, services []Service) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	argv := map[Service][]string{Daemon: {filepath.Join(filepath.Dir(self), "roused")}, Watcher: {self, "watch"}}
	log := c.Home.Logger(home.Serve)
	var all errgroup.Group
	for _, s := range services {
		all.Go(func() error { return keepRunning(ctx, c, log, s, argv[s]) })
	}
	return all.Wait()
}

func keepRunning(ctx context.Context, c client.Client, log *zap.Logger, s Service, argv []string) error {
	lock, err := c.Home.Lock(s.Program.Keeper())
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	defer sign(ctx, lock, log)()
	const shortest, longest, lasting = 10 * time.Millisecond, 5 * time.Second, time.Second
	for pause := time.Duration(0); ; {
		if err := awaitVacancy(ctx, c.Home.LockFile(s.Program)); err != nil || ctx.Err() != nil {
			return err
		}
		began := time.Now()
		code, err := run(ctx, log, s, argv)
		if ctx.Err() != nil {
			return nil
		}
		if home.Void(lock) {
			return fmt.Errorf("%s was deleted, so the %s is not started again", lock.Path(), s.Name)
		}
		if code == service.ExitIncurable || errors.Is(err, os.ErrNotExist) {
			c.Note("rouse: the %s cannot run (%v), and %s", s.Name, err, incurableNote)
			return ErrIncurable
		}
		// Only a program that gives up by itself, and at once, is slowed down.
		if pause = min(max(2*pause, shortest), longest); code < 0 || code == service.ExitRestart || time.Since(began) > lasting {
			pause = 0
		}
		log.Info("the "+s.Name+" ended; starting it again", zap.Error(err))
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// sign signs a lock now, or else as soon as the disk has room.
func sign(ctx context.Context, lock *flock.Flock, log *zap.Logger) (stop func()) {
	err := home.Sign(lock)
	if err == nil {
		return func() {}
	}
	log.Warn("for now, `rouse restart` and `rouse down --quit` will not find this process", zap.Error(err))
	ctx, cancel := context.WithCancel(ctx)
	var trying sync.WaitGroup
	trying.Go(func() {
		for tick := time.Tick(time.Second); home.Sign(lock) != nil; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
		}
	})
	return func() {
		cancel()
		trying.Wait()
	}
}

// awaitVacancy waits out an instance that somebody else started.
func awaitVacancy(ctx context.Context, lockFile string) error {
	vacant := make(chan error, 1)
	go func() {
		lock := flock.New(lockFile)
		vacant <- errors.Join(lock.Lock(), lock.Unlock())
	}()
	select {
	case err := <-vacant:
		return err
	case <-ctx.Done():
		return nil
	}
}

// run returns the program's exit code, which is negative after a signal.
func run(ctx context.Context, log *zap.Logger, s Service, argv []string) (int, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// Ctrl-C must reach it once: a second signal would cut its pause short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		// A stopped process acts on TERM only once it runs again.
		return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Process.Signal(syscall.SIGCONT))
	}
	cmd.WaitDelay = stopTime
	if err := cmd.Start(); err != nil {
		return 1, fmt.Errorf("cannot start %s: %w", argv[0], err)
	}
	running, ended := context.WithCancel(ctx)
	defer ended()
	child, _ := proc.Identify(cmd.Process.Pid)
	go child.WatchFreeze(running, frozenLook, func(f proc.Freeze, lasted time.Duration) {
		if lasted >= frozenTime && !f.Debugger {
			log.Warn("the "+s.Name+" is frozen; killing it", zap.Int("pid", child.PID), zap.Duration("lasted", lasted), zap.Error(child.Signal(syscall.SIGKILL)))
		}
	})
	err := cmd.Wait()
	return cmd.ProcessState.ExitCode(), err
}
