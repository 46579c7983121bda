package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/urfave/cli/v2"

	"rouse/daemon/config"
)

func configCommand() *cli.Command {
	return &cli.Command{
		Name: "config", Usage: "show each setting, and where it came from",
		Description: "It reads the file and the environment as they are now. A running watcher keeps what it read at its start.",
		Flags:       []cli.Flag{jsonFlag()},
		Action:      configured(showConfig),
	}
}

// configured adapts a command that takes no argument and needs the settings.
func configured(run func(context.Context, call, config.Config) error) cli.ActionFunc {
	return action(func(ctx context.Context, c call) error {
		if _, err := words(c.Context, 0, 0); err != nil {
			return err
		}
		cfg, err := config.Load(c.home, os.Getenv)
		if err != nil {
			return err
		}
		return run(ctx, c, cfg)
	})
}

// configReport is the output of `rouse config --json`.
type configReport struct {
	File     string           `json:"file"`
	Settings []config.Setting `json:"settings"`
	Warnings []string         `json:"warnings"`
}

func showConfig(_ context.Context, c call, cfg config.Config) error {
	if c.Bool("json") {
		return printJSON(c, configReport{c.home.ConfigFile, cfg.Settings(), append([]string{}, cfg.Warnings...)})
	}
	rows := [][]string{{"KEY", "VALUE", "SOURCE"}}
	for _, s := range cfg.Settings() {
		rows = append(rows, []string{s.Key, cmp.Or(s.Value, "-"), string(s.Source)})
	}
	err := c.table(rows)
	if cfg.Saved.IsZero() {
		c.note("there is no file at %s", c.home.ConfigFile)
	}
	for _, warning := range cfg.Warnings {
		c.note("warning: %s", warning)
	}
	return err
}
