package cli

import (
	"cmp"
	"context"
	"strings"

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

// configReport is the output of `rouse config --json`.
type configReport struct {
	File     string           `json:"file"`
	Settings []config.Setting `json:"settings"`
	Warnings []string         `json:"warnings"`
}

func showConfig(_ context.Context, c call, cfg config.Config) error {
	if c.Bool("json") {
		return printJSON(c, configReport{c.Home.ConfigFile, cfg.Settings(), append([]string{}, cfg.Warnings...)})
	}
	rows := [][]string{{"KEY", "VALUE", "SOURCE"}}
	var heading string
	for _, s := range cfg.Settings() {
		// Whole keys suit grep, but are too wide for a terminal.
		if dot := strings.LastIndex(s.Key, "."); c.width > 0 && dot > 0 {
			if s.Key[:dot] != heading {
				heading = s.Key[:dot]
				rows = append(rows, []string{heading, "", ""})
			}
			s.Key, s.Source = s.Key[dot:], config.Source(strings.Replace(string(s.Source), c.Home.ConfigFile+":", "line ", 1))
		}
		rows = append(rows, []string{s.Key, cmp.Or(s.Value, "-"), string(s.Source)})
	}
	err := c.table(rows)
	if cfg.Saved.IsZero() {
		c.Note("there is no file at %s", c.Home.ConfigFile)
	}
	for _, warning := range cfg.Warnings {
		c.Note("warning: %s", warning)
	}
	return err
}
