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

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/daemon/proc"
	"rouse/daemon/service"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/keeper"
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
	wanted := keeper.Named(args[0])
	if strings.EqualFold(args[0], "all") {
		wanted = keeper.Services
	} else if len(wanted) == 0 {
		return usage(c.Context, "cannot restart %q: say daemon, watcher or all", args[0])
	}
	err = keeper.AdoptOrphans(ctx, c.Client)
	if err == nil && slices.Contains(wanted, keeper.Daemon) {
		err = c.restartDaemon(ctx)
	}
	if err == nil && slices.Contains(wanted, keeper.Watcher) {
		err = c.restartWatcher(ctx)
	}
	return err
}

func (c call) restartDaemon(ctx context.Context) error {
	request := func(mode api.RestartMode) (api.RestartReply, error) {
		return client.Read(ctx, c.Client, func() (api.RestartReply, error) {
			return c.Daemon.Restart(ctx, api.Restart{Mode: mode, User: os.Getenv("USER"), Reason: c.String("reason")})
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
	return c.awaitSuccessor(ctx, keeper.Daemon.Name, func() (int, bool, error) {
		health, err := c.Daemon.Health(ctx)
		return health.PID, health.Boot > reply.Boot, err
	})
}

func (c call) confirmCut(tasks []api.TaskID) error {
	if c.Bool("yes") {
		return nil
	}
	risk := fmt.Sprintf("a restart may cut short %s %v", plural(len(tasks), "shell task"), tasks)
	if !isTerminal(c.App.Reader) {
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
	old, err := client.Read(ctx, c.Client, func() (supervise.Health, error) { return c.Watcher.Health(ctx) })
	if err != nil {
		return err
	}
	process, err := proc.Identify(old.PID)
	if err != nil {
		return fmt.Errorf("cannot find the watcher's process %d: %w", old.PID, err)
	}
	if !service.Supervised(c.Home, home.Watcher, func(name string) string { value, _ := proc.Getenv(old.PID, name); return value }) {
		return errors.New("the watcher was not restarted: nothing would start it again: run it under `rouse serve` or systemd")
	}
	// The next watcher would refuse to start, and leave the agents unwatched.
	if _, err := config.Load(c.Home, func(string) string { return "" }); err != nil {
		return fmt.Errorf("the watcher was not restarted: %w", err)
	}
	if err := process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("cannot stop the watcher: %w", err)
	}
	return c.awaitSuccessor(ctx, keeper.Watcher.Name, func() (int, bool, error) {
		health, err := c.Watcher.Health(ctx)
		return health.PID, health.PID != old.PID, err
	})
}

func (c call) awaitSuccessor(ctx context.Context, name string, ask func() (pid int, isNew bool, err error)) error {
	pid, err := client.Retry(ctx, c.Client, restartPatience, func() (int, error) {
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
