package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/watcher/internal/client"
)

// call is one run of a command.
type call struct {
	*cli.Context
	client.Client
	out *output
	// width is that of the terminal, or 0 if the output goes elsewhere.
	width int
}

// action adapts a command's function. It does what all commands share: refusing
// wrong use that the synopsis shows, --timeout, and failing if output was lost.
func action(run func(ctx context.Context, c call) error) cli.ActionFunc {
	return func(line *cli.Context) error {
		if err := checkUse(line); err != nil {
			return err
		}
		timeout, err := duration(line, "timeout")
		if err != nil {
			return err
		}
		h, err := home.Find()
		if err != nil {
			return err
		}
		ctx := line.Context
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		c := call{Context: line, out: &output{to: line.App.Writer}, width: widthOf(line.App.Writer)}
		c.Client = client.New(h, func(format string, args ...any) { say(line.App.ErrWriter, fmt.Sprintf(format, args...)) })
		if err = run(ctx, c); c.out.err != nil && !errors.Is(err, c.out.err) {
			err = errors.Join(err, c.out.err)
		}
		return err
	}
}

func checkUse(c *cli.Context) error {
	for _, count := range []string{"limit", "lines"} {
		if c.Int(count) < 0 {
			return usage(c, "--%s cannot be negative", count)
		}
	}
	if c.Command.ArgsUsage != "" {
		return nil
	}
	_, err := words(c, 0, 0)
	return err
}

// withArgument adapts a command that takes exactly one.
func withArgument[T ~string](run func(context.Context, call, T) error) cli.ActionFunc {
	return action(func(ctx context.Context, c call) error {
		args, err := words(c.Context, 1, 1)
		if err != nil {
			return err
		}
		return run(ctx, c, T(args[0]))
	})
}

// configured adapts a command that needs the settings.
func configured(run func(context.Context, call, config.Config) error) cli.ActionFunc {
	return action(func(ctx context.Context, c call) error {
		cfg, err := config.Load(c.Home, os.Getenv)
		if err != nil {
			return err
		}
		return run(ctx, c, cfg)
	})
}
