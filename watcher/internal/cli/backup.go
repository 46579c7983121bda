package cli

import (
	"context"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Usage: "copy the database to a new file, while rouse runs", ArgsUsage: "FILE",
		Flags: []cli.Flag{jsonFlag()}, Action: withArgument(backup),
	}
}

func backup(ctx context.Context, c call, file string) error {
	path, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	made, err := client.Read(ctx, c.Client, func() (api.Backup, error) { return c.Daemon.Backup(ctx, path) })
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, made)
	}
	c.printf("wrote %s (%d bytes)\n", made.Path, made.Bytes)
	return nil
}
