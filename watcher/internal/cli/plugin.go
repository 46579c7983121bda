package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/proc"
	"rouse/watcher/internal/client"
)

func pluginCommand() *cli.Command {
	change := func(what api.PluginAction, help, argument string, more ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: string(what), Usage: help, ArgsUsage: argument,
			Description: "The daemon restarts to apply it, once for a burst of changes. No agent is touched.",
			Flags: append(more, switchFlag("wait", "return once the daemon has restarted"),
				switchFlag("yes", "restart even if a shell task may be cut short", "y"), timeoutFlag()),
			Action: action(func(ctx context.Context, c call) error { return changePlugin(ctx, c, what) }),
		}
	}
	return &cli.Command{
		Name: "plugin", Usage: "extend rouse with programs that it runs",
		Subcommands: []*cli.Command{
			change(api.InstallPlugin, "copy a plugin from a folder or a git URL, in place of any of its name", "FOLDER|URL",
				&cli.StringFlag{Name: "ref", Usage: "the git branch or tag `REF`"}),
			change(api.RemovePlugin, "remove a plugin; its data stays", "NAME"),
			change(api.EnablePlugin, "run a disabled plugin again", "NAME"),
			change(api.DisablePlugin, "keep a plugin, but run nothing of it", "NAME"),
			{Name: "list", Usage: "list the plugins, and what is wrong with any", Flags: []cli.Flag{jsonFlag()}, Action: action(listPlugins)},
		},
	}
}

func changePlugin(ctx context.Context, c call, what api.PluginAction) error {
	args, err := words(c.Context, 1, 1)
	if err != nil {
		return err
	}
	change := api.ChangePlugin{Action: what, Mode: api.RestartIfIdle, User: os.Getenv("USER")}
	if c.Bool("yes") {
		change.Mode = api.RestartAlways
	}
	switch info, _ := os.Stat(args[0]); {
	case what != api.InstallPlugin:
		change.Name = api.PluginName(args[0])
	case info != nil && info.IsDir() && c.IsSet("ref"):
		return usage(c.Context, "--ref needs a git URL: for a repository on this host, write file:///PATH")
	case info != nil && info.IsDir():
		change.Dir, err = filepath.Abs(args[0])
	case !strings.Contains(args[0], ":"):
		return fmt.Errorf("%q is neither a folder nor a git URL", args[0])
	default:
		// Here and not in the daemon, which has neither the user's keys nor a terminal.
		if change.Dir, err = os.MkdirTemp("", "rouse-plugin-"); err == nil {
			defer func() { _ = os.RemoveAll(change.Dir) }()
			err = c.clone(ctx, args[0], change.Dir)
		}
	}
	if err != nil {
		return err
	}
	changed, err := client.Read(ctx, c.Client, func() (api.PluginChanged, error) { return c.Daemon.ChangePlugin(ctx, change) })
	if err != nil {
		return err
	}
	return c.reportPluginChange(ctx, what, changed)
}

// clone checks files out and runs nothing: no hook, no submodule, and no
// transport that is a command. Code does not come over an open connection.
func (c call) clone(ctx context.Context, url, dir string) error {
	args := []string{"-c", "core.hooksPath=/dev/null", "-c", "core.autocrlf=false", "-c", "advice.detachedHead=false", "clone", "--quiet", "--depth=1", "--template=", "--no-recurse-submodules"}
	if c.IsSet("ref") {
		args = append(args, "--branch="+c.String("ref"))
	}
	cmd := exec.CommandContext(ctx, "git", append(args, "--", url, dir)...)
	cmd.Env = proc.Env(os.Environ()).Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE").With(map[string]string{"GIT_ALLOW_PROTOCOL": "https:ssh:file"})
	cmd.WaitDelay = client.Glance
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git cannot fetch the plugin (https, ssh and file addresses work): %w\n%s", errors.Join(ctx.Err(), err), strings.TrimSpace(string(said)))
	}
	return nil
}

func (c call) reportPluginChange(ctx context.Context, what api.PluginAction, changed api.PluginChanged) error {
	c.printf("%s is %sed\n", changed.Name, strings.TrimSuffix(string(what), "e"))
	restart := changed.Restart
	switch {
	case restart == nil:
		return nil
	case !restart.Queued && c.Bool("wait"):
		return fmt.Errorf("the daemon was not restarted, so that is not in effect yet: %s", restart.Refusal)
	case !restart.Queued:
		c.Note("that takes effect after `rouse restart daemon`; the daemon did not restart now, because %s", restart.Refusal)
		return nil
	case !c.Bool("wait"):
		c.Note("the daemon restarts in a moment to apply that")
		return nil
	}
	_, err := client.Retry(ctx, c.Client, restartPatience, func() (api.Plugins, error) {
		list, err := c.Daemon.Plugins(ctx)
		if err == nil && list.Generation <= restart.Boot {
			err = api.Errorf(api.Unavailable, "the daemon has not restarted yet")
		}
		return list, err
	})
	return err
}

func listPlugins(ctx context.Context, c call) error {
	list, err := client.Read(ctx, c.Client, func() (api.Plugins, error) { return c.Daemon.Plugins(ctx) })
	rows := [][]string{{"PLUGIN", "STATE", "SERVICE", "BACKLOG", "DESCRIPTION"}}
	for _, p := range list.Plugins {
		service := "-"
		if p.ServicePID != 0 {
			service = fmt.Sprint("pid ", p.ServicePID)
		}
		rows = append(rows, []string{string(p.Name), string(p.State), service, strconv.Itoa(p.Backlog), fmt.Sprintf("%.70s", p.Description)})
	}
	err = listing(c, list.Plugins, err, rows, "there are no plugins")
	for _, p := range list.Plugins {
		if p.Problem != "" && !c.Bool("json") {
			c.printf("%s\n", printable(string(p.Name)+": "+p.Problem))
		}
	}
	return err
}
