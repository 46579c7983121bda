package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/daemon/proc"
	supervisor "rouse/daemon/service"
	"rouse/watcher/internal/supervise"
)

// restartPatience covers the quiet window, the longest pause and a boot.
const restartPatience = time.Minute

func restartCommand() *cli.Command {
	return &cli.Command{
		Name: "restart", Usage: "restart the daemon, the watcher or both; no agent is touched", ArgsUsage: "daemon|watcher|all",
		Description: "Returns once the new process answers. A shell task gets 20 s to finish, and is then interrupted.",
		Flags:       restartFlags(),
		Action:      action(restart),
	}
}

func restartFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("yes", "do not ask before a shell task may be cut short", "y"),
		&cli.StringFlag{Name: "reason", Usage: "`TEXT` for the daemon's log"},
		timeoutFlag(),
	}
}

func restart(ctx context.Context, c call) error {
	args, err := words(c.Context, 1, 1)
	if err != nil {
		return err
	}
	if err := c.adoptOrphans(ctx); err != nil {
		return err
	}
	switch strings.ToLower(args[0]) {
	case daemonService:
		return c.restartDaemon(ctx)
	case watcherService:
		return c.restartWatcher(ctx)
	case "all":
		if err := c.restartDaemon(ctx); err != nil {
			return err
		}
		return c.restartWatcher(ctx)
	}
	return usage(c.Context, "cannot restart %q: say daemon, watcher or all", args[0])
}

func (c call) restartDaemon(ctx context.Context) error {
	request := func(mode api.RestartMode) (api.RestartReply, error) {
		return retry(ctx, c, readPatience, func() (api.RestartReply, error) {
			return c.daemon.Restart(ctx, api.Restart{Mode: mode, User: os.Getenv("USER"), Reason: c.String("reason")})
		})
	}
	reply, err := request(api.RestartIfIdle)
	if err == nil && !reply.Queued && len(reply.Tasks) > 0 {
		if err = c.confirmCut(reply.Tasks); err == nil {
			reply, err = request(api.RestartAlways)
		}
	}
	if err != nil {
		return err
	}
	if !reply.Queued {
		return fmt.Errorf("the daemon was not restarted: %s", reply.Refusal)
	}
	return c.awaitSuccessor(ctx, daemonService, func() (int, bool, error) {
		health, err := c.daemon.Health(ctx)
		return health.PID, health.Boot > reply.Boot, err
	})
}

func (c call) confirmCut(tasks []api.TaskID) error {
	if c.Bool("yes") {
		return nil
	}
	risk := fmt.Sprintf("a restart may cut short %s %v", plural(len(tasks), "shell task"), tasks)
	if in, isFile := c.App.Reader.(*os.File); !isFile || !term.IsTerminal(int(in.Fd())) {
		return fmt.Errorf("%s: wait with `rouse task wait`, or add --yes", risk)
	}
	_, _ = fmt.Fprintf(c.App.ErrWriter, "%s; go on? [y/N] ", risk)
	// No answer is a no.
	answer, _ := bufio.NewReader(c.App.Reader).ReadString('\n')
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return errors.New("nothing was restarted")
	}
	return nil
}

func (c call) restartWatcher(ctx context.Context) error {
	old, err := retry(ctx, c, readPatience, func() (supervise.Health, error) { return c.watcher.Health(ctx) })
	if err != nil {
		return err
	}
	process, err := proc.Identify(old.PID)
	if err != nil {
		return fmt.Errorf("cannot find the watcher's process %d: %w", old.PID, err)
	}
	if !supervisor.Supervised(c.home, home.Watcher, func(name string) string { value, _ := proc.Getenv(old.PID, name); return value }) {
		return errors.New("the watcher was not restarted: nothing would start it again: run it under `rouse serve` or systemd")
	}
	// The next watcher would refuse to start, and leave the agents unwatched.
	if _, err := config.Load(c.home, func(string) string { return "" }); err != nil {
		return fmt.Errorf("the watcher was not restarted: %w", err)
	}
	if err := process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("cannot stop the watcher: %w", err)
	}
	return c.awaitSuccessor(ctx, watcherService, func() (int, bool, error) {
		health, err := c.watcher.Health(ctx)
		return health.PID, health.PID != old.PID, err
	})
}

func (c call) awaitSuccessor(ctx context.Context, name string, ask func() (pid int, isNew bool, err error)) error {
	pid, err := retry(ctx, c, restartPatience, func() (int, error) {
		pid, isNew, err := ask()
		if err == nil && !isNew {
			err = api.Errorf(api.Unavailable, "the %s has not restarted yet", name)
		}
		return pid, err
	})
	if err == nil {
		c.printf("the %s has restarted (pid %d)\n", name, pid)
	}
	return err
}
