package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/top"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show the daemon, the watcher and each agent",
		Flags: []cli.Flag{switchFlag("line", "print one short line, for a tmux status bar"), switchFlag("fleet", "show the agents of every host instead"), jsonFlag()},
		Action: action(func(ctx context.Context, c call) error {
			if c.Bool("line") && (c.Bool("json") || c.Bool("fleet")) {
				return usage(c.Context, "--line goes with neither --json nor --fleet")
			}
			if c.Bool("fleet") {
				return c.fleetStatus(ctx)
			}
			s, err := c.Status(ctx)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(c, s)
			}
			if c.Bool("line") {
				c.printf("%s\n", c.snapshot(s, nil).Line())
				return nil
			}
			return c.printStatus(s)
		}),
	}
}

func (c call) printStatus(s client.Status) error {
	daemon, watcher := "down", "down"
	if s.Daemon != nil {
		daemon = fmt.Sprint("pid ", s.Daemon.PID)
	}
	if s.Watcher != nil {
		watcher = fmt.Sprint("pid ", s.Watcher.PID)
	}
	var frozen []string
	if f := s.DaemonFrozen; f != nil {
		daemon, frozen = "frozen", append(frozen, f.String())
	}
	if f := s.WatcherFrozen; f != nil {
		watcher, frozen = "frozen", append(frozen, f.String())
	}
	if s.WatcherStale {
		watcher += fmt.Sprintf(", its heartbeat is stale (%s old)", explain.Span(time.Since(s.WatcherHeartbeat)))
	}
	c.printf("daemon: %s   watcher: %s\n\n", daemon, watcher)
	var alerts []string
	for _, a := range s.Alerts {
		alerts = append(alerts, fmt.Sprintf("alert %s: %s", strings.TrimSpace(string(a.Key)+" "+string(a.Agent)), a.Reason))
	}
	if len(s.Agents) == 0 {
		c.hang("", strings.Join(slices.Concat([]string{client.ErrNoAgents.Error()}, alerts, frozen), "\n"))
		return nil
	}
	number := func(n *int) string {
		if n == nil {
			return "-"
		}
		return strconv.Itoa(*n)
	}
	rows := [][]string{{"AGENT", "STATE", "VERDICT", "QUEUED", "TOKENS", "RESPAWNS", "PID", "DIR"}}
	var remarks []string
	for _, a := range c.inOrder(s) {
		verdict := cmp.Or(string(a.Verdict), "-")
		if a.Verdict != "" && (a.Verdict != liveness.Healthy || a.State == supervise.StateHeld || a.State == supervise.StateBlocked) {
			// The state has said as much as these two verdicts would.
			verdict = strings.TrimPrefix(strings.TrimPrefix(verdict+" "+string(a.Reason), string(liveness.Healthy)+" "), string(liveness.Stopped)+" ")
		}
		rows = append(rows, []string{a.branch + string(a.Name), string(a.State), verdict, number(a.Queued), explain.Tokens(a.Tokens), strconv.Itoa(a.Respawns), number(a.PID), c.short(a.Dir)})
		if a.Problem != "" {
			remarks = append(remarks, fmt.Sprintf("%s: %s", a.Name, a.Problem))
		}
	}
	remarks = slices.Concat(remarks, alerts, frozen)
	if s.Daemon == nil && s.DaemonFrozen == nil || s.Watcher == nil && s.WatcherFrozen == nil {
		remarks = append(remarks, "`rouse up` starts what is down.")
	}
	if wide := 100; c.width > 0 && c.width < wide {
		// The pid is what a person needs least, and `rouse why` has it.
		pid := slices.Index(rows[0], "PID")
		for i := range rows {
			rows[i] = slices.Delete(rows[i], pid, pid+1)
		}
	}
	err := c.table(rows)
	if len(remarks) > 0 {
		c.hang("", "\n"+strings.Join(remarks, "\n"))
	}
	return err
}

type statusRow struct {
	client.AgentStatus
	branch string
}

// inOrder puts children under their parents, in a terminal.
func (c call) inOrder(s client.Status) (rows []statusRow) {
	byName := map[api.AgentName]int{}
	for i, a := range s.Agents {
		byName[a.Name], rows = i, append(rows, statusRow{AgentStatus: a})
	}
	if c.width == 0 {
		return rows
	}
	rows = rows[:0]
	for _, row := range top.Tree(c.snapshot(s, nil).Agents) {
		// A table's cell cannot begin with a space.
		rows = append(rows, statusRow{s.Agents[byName[row.Name]], strings.ReplaceAll(row.Branch, "  ", "· ")})
	}
	return rows
}
