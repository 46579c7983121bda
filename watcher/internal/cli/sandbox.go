package cli

import (
	"context"
	"errors"
	"math"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
)

func sandboxCommand() *cli.Command {
	return &cli.Command{
		Name: "sandbox", Usage: "list or remove the git worktrees of delegated tasks",
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list the worktrees, oldest first",
			Flags: []cli.Flag{jsonFlag()}, Action: action(listSandboxes),
		}, {
			Name: "remove", Usage: "delete the worktree and the branch of tasks that have ended", ArgsUsage: "TASK...",
			Description: "One with uncommitted or unmerged work is kept. Files that git ignores do not count as work.",
			Flags:       []cli.Flag{switchFlag("all", "remove every one that is not in use"), switchFlag("force", "delete its work too")},
			Action:      action(removeSandboxes),
		}},
	}
}

func (c call) sandboxes(ctx context.Context) ([]api.Sandbox, error) {
	if _, err := words(c.Context, 0, 0); err != nil {
		return nil, err
	}
	return client.Read(ctx, c.Client, func() ([]api.Sandbox, error) { return c.Daemon.Sandboxes(ctx) })
}

func listSandboxes(ctx context.Context, c call) error {
	boxes, err := c.sandboxes(ctx)
	rows := [][]string{{"TASK", "STATE", "BRANCH", "PATH"}}
	for _, box := range boxes {
		state := "kept"
		if box.InUse {
			state = "in use"
		}
		rows = append(rows, []string{string(box.Task), state, box.Branch, box.Path, box.Problem})
	}
	return listing(c, boxes, err, rows, "there are no sandboxes")
}

func removeSandboxes(ctx context.Context, c call) error {
	ids, err := c.sandboxesToRemove(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		_, removeErr := client.Read(ctx, c.Client, func() (api.None, error) {
			return api.None{}, c.Daemon.RemoveSandbox(ctx, api.TaskID(id), c.Bool("force"))
		})
		if err = errors.Join(err, removeErr); removeErr == nil {
			c.printf("removed the sandbox of %s\n", id)
		} else if api.KindOf(removeErr) == api.Unavailable {
			break
		}
	}
	return err
}

func (c call) sandboxesToRemove(ctx context.Context) (ids []string, err error) {
	if !c.Bool("all") {
		return words(c.Context, 1, math.MaxInt)
	}
	boxes, err := c.sandboxes(ctx)
	for _, box := range boxes {
		if !box.InUse {
			ids = append(ids, string(box.Task))
		}
	}
	return ids, err
}
