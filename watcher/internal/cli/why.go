package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/supervise"
)

func whyCommand() *cli.Command {
	return &cli.Command{
		Name: "why", Usage: "say how an agent stands, on what evidence, and what comes next", ArgsUsage: "[NAME]",
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "respawn", Usage: "show the facts and the whole screen of the `N`th latest respawn", DefaultText: "none"},
			jsonFlag(),
		},
		Action: action(why),
	}
}

// reasons is the output of `rouse why --json`.
type reasons struct {
	Name    api.AgentName    `json:"name"`
	State   supervise.State  `json:"state"`
	Verdict liveness.Verdict `json:"verdict"`
	Reason  liveness.Reason  `json:"reason"`
	explain.Explanation
	Due         time.Time       `json:"due,omitzero"`
	WaitingFor  liveness.Wait   `json:"waitingFor,omitempty"`
	Queued      int             `json:"queued"`
	Facts       liveness.Facts  `json:"facts"`
	Files       liveness.Files  `json:"files"`
	LastRespawn *record.Respawn `json:"lastRespawn,omitempty"`
}

func why(ctx context.Context, c call) error {
	name, err := c.agentArgument()
	if err != nil {
		return err
	}
	r, err := c.Report(ctx, name)
	if err != nil {
		return err
	}
	if c.IsSet("respawn") {
		return c.pastRespawn(name, c.Int("respawn"))
	}
	out := c.reasons(ctx, r)
	if c.Bool("json") {
		return printJSON(c, out)
	}
	c.printReasons(out, r.Screen)
	return nil
}

func (c call) reasons(ctx context.Context, r client.Standing) reasons {
	name := r.Name
	cfg, err := config.Load(c.Home, os.Getenv)
	if err != nil {
		c.Note("%v", err)
		cfg = config.Default()
	}
	out := reasons{
		Name: name, State: r.State, Verdict: r.Decision.Verdict, Reason: r.Decision.Reason, Due: r.Decision.Due,
		Explanation: explain.Agent(r.Report, r.Watched, cfg.Monitor.Watcher, time.Now()), WaitingFor: r.Decision.Wait, Facts: r.Facts, Files: r.Files,
	}
	owed, err := client.Briefly(ctx, c.Daemon.Agents)
	if frozen := cmp.Or(r.Frozen, api.FrozenOf(err)); frozen != nil {
		// No other advice can be followed before this.
		out.Evidence, out.Advice = append(out.Evidence, frozen.Cause), frozen.Remedy
	}
	if i := slices.IndexFunc(owed, func(a api.Agent) bool { return a.Name == name }); i >= 0 {
		out.Queued = owed[i].Queued
	}
	if respawns, _ := record.Of(c.Home, name).Respawns(1); len(respawns) > 0 {
		out.LastRespawn = &respawns[0]
	}
	return out
}

// screenRows is how much of a screen is shown unasked.
const screenRows = 10

func (c call) printReasons(out reasons, screen string) {
	c.hang("", out.Summary+".\n")
	if out.Verdict != "" {
		c.section("Verdict", string(out.Verdict)+" ("+string(out.Reason)+")")
	}
	c.section("Evidence", out.Evidence...)
	if out.Queued > 0 && out.WaitingFor != "" {
		c.section("Queue", plural(out.Queued, "message")+", waiting for "+string(out.WaitingFor))
	} else if out.Queued > 0 {
		c.section("Queue", plural(out.Queued, "message"))
	}
	c.section("rouse", out.Next)
	c.section("You", out.Advice)
	if out.State == supervise.StateBlocked {
		c.printScreen(screen, screenRows)
	}
	if out.LastRespawn != nil {
		c.printf("\n")
		c.printRespawn("Its last respawn", *out.LastRespawn, screenRows)
	}
}

func (c call) pastRespawn(name api.AgentName, n int) error {
	if n < 1 {
		return usage(c.Context, "--respawn counts from 1, the latest")
	}
	respawns, err := record.Of(c.Home, name).Respawns(n)
	switch {
	case err != nil:
		return err
	case len(respawns) < n:
		return fmt.Errorf("agent %q has %s on record", name, plural(len(respawns), "respawn"))
	case c.Bool("json"):
		return printJSON(c, respawns[n-1])
	}
	c.printRespawn("That respawn", respawns[n-1], len(respawns[n-1].Screen))
	return nil
}

func (c call) printRespawn(subject string, r record.Respawn, rows int) {
	c.hang("", fmt.Sprintf("%s was %s (%s), because %s.\n", subject, explain.Ago(r.At, time.Now()), r.At.Local().Format(time.DateTime), explain.Cause(r.Judgement.Reason)))
	c.section("Verdict", string(r.Judgement.Verdict)+" ("+string(r.Judgement.Reason)+")")
	c.section("Evidence", explain.Respawn(r)...)
	c.printScreen(r.Screen, rows)
}

// printScreen shows the last rows of a screen that have text.
func (c call) printScreen(screen string, rows int) {
	label, lines := "Screen", explain.Screen(printable(screen), 40)
	for _, line := range lines[max(0, len(lines)-rows):] {
		// A row that wrapped would no longer look like the screen.
		if line = "│ " + line; c.width > 0 && rows == screenRows {
			line = ansi.Truncate(line, c.width-labelWidth, "…")
		}
		c.printf("%-*s%s\n", labelWidth, label, line)
		label = ""
	}
}

const labelWidth = 10

// section prints lines beside a label.
func (c call) section(label string, lines ...string) {
	if len(lines) > 0 {
		c.hang(fmt.Sprintf("%-*s", labelWidth, label), strings.Join(lines, "\n"))
	}
}
