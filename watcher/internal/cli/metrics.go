package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"

	"rouse/watcher/internal/supervise"
)

func metricsCommand() *cli.Command {
	return &cli.Command{
		Name: "metrics", Usage: "print the metrics of both processes, for Prometheus",
		Description: "A process that is down shows as rouse_up 0, and is no error. To serve the same over HTTP, set metrics.listen in the config.",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "replace `FILE` in one step, for a textfile collector"}},
		Action: action(func(ctx context.Context, c call) error {
			text := supervise.Scrape(ctx, c.Daemon, c.Watcher)
			if !c.IsSet("output") {
				_, err := io.WriteString(c.out, text)
				return err
			}
			path := c.String("output")
			if info, err := os.Lstat(path); path == "" || err == nil && !info.Mode().IsRegular() {
				return usage(c.Context, "--output %q is not a plain file", path)
			}
			// The collector runs as another user.
			if err := renameio.WriteFile(path, []byte(text), 0o644, renameio.WithTempDir(filepath.Dir(path))); err != nil {
				return fmt.Errorf("cannot write the metrics to %s: %w", path, err)
			}
			return nil
		}),
	}
}
