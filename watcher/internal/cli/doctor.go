package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"rouse/watcher/internal/checkup"
	"rouse/watcher/internal/doctor"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "check the installation, and say how to mend what is wrong",
		Description: "Looks at tmux, the agents and their hooks, permissions, the config, alerts, the units, what a reboot would lose, the disk and the database. " +
			"It changes nothing, sends nothing, and prints the names of variables, never their values. It exits 1 on a fault, and 0 on warnings alone.",
		Flags:  []cli.Flag{switchFlag("full", "check a database of over 256 MiB too, however long that takes"), jsonFlag()},
		Action: action(examine),
	}
}

// diagnosis is the output of `rouse doctor --json`.
type diagnosis struct {
	Faults   int              `json:"faults"`
	Warnings int              `json:"warnings"`
	Findings []doctor.Finding `json:"findings"`
}

func examine(ctx context.Context, c call) (err error) {
	findings, count := doctor.Examine(checkup.Facts(ctx, c.Client, c.Bool("full"))), map[doctor.Level]int{}
	for _, f := range findings {
		count[f.Level]++
	}
	d := diagnosis{count[doctor.Fault], count[doctor.Warning], findings}
	if c.Bool("json") {
		err = printJSON(c, d)
	} else {
		c.printDiagnosis(d)
	}
	if err == nil && d.Faults > 0 {
		// The findings have said it all.
		return errors.New("")
	}
	return err
}

func (c call) printDiagnosis(d diagnosis) {
	marks := map[doctor.Level]string{doctor.OK: "ok", doctor.Warning: "WARN", doctor.Fault: "FAULT"}
	for _, f := range d.Findings {
		c.hang(fmt.Sprintf("%-6s%-12s", marks[f.Level], f.Check), f.Text)
		if f.Fix != "" {
			c.hang(fmt.Sprintf("%18s", "fix: "), f.Fix)
		}
	}
	c.printf("\n%s, %s\n", plural(d.Faults, "fault"), plural(d.Warnings, "warning"))
}
