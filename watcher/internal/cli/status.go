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

	"rouse/daemon/alert"
	"rouse/daemon/api"
	"rouse/daemon/brake"
	"rouse/watcher/internal/explain"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/meter"
	"rouse/watcher/internal/record"
	"rouse/watcher/internal/signals"
	"rouse/watcher/internal/supervise"
	"rouse/watcher/internal/tmux"
	"rouse/watcher/internal/top"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show the daemon, the watcher and each agent",
		Flags: []cli.Flag{switchFlag("line", "print one short line, for a tmux status bar"), switchFlag("fleet", "show the agents of every host instead"), jsonFlag()},
		Action: action(func(ctx context.Context, c call) error {
			if _, err := words(c.Context, 0, 0); err != nil {
				return err
			}
			if c.Bool("line") && (c.Bool("json") || c.Bool("fleet")) {
				return usage(c.Context, "--line goes with neither --json nor --fleet")
			}
			if c.Bool("fleet") {
				return c.fleetStatus(ctx)
			}
			s, err := c.status(ctx)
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

// status is the output of `rouse status --json`. What is down or unknown is null.
type status struct {
	Daemon  *api.Health       `json:"daemon"`
	Watcher *supervise.Health `json:"watcher"`
	// WatcherStale is set when the watcher's heartbeat is too old.
	WatcherStale     bool          `json:"watcherStale"`
	WatcherHeartbeat time.Time     `json:"watcherHeartbeat,omitzero"`
	Agents           []agentStatus `json:"agents"`
	Alerts           []alertStatus `json:"alerts"`
}

type agentStatus struct {
	Name        api.AgentName    `json:"name"`
	Dir         string           `json:"dir"`
	Parent      api.AgentName    `json:"parent,omitempty"`
	Kind        kinds.Name       `json:"kind"`
	State       supervise.State  `json:"state"`
	PID         *int             `json:"pid"`
	Pane        *tmux.PaneID     `json:"pane"`
	Session     kinds.Session    `json:"session"`
	Verdict     liveness.Verdict `json:"verdict"`
	Reason      liveness.Reason  `json:"reason"`
	Queued      *int             `json:"queued"`
	Open        api.MessageID    `json:"open,omitempty"`
	Respawns    int              `json:"respawns"`
	Tokens      meter.Reading    `json:"tokens"`
	SuspendedBy brake.Cause      `json:"suspendedBy,omitempty"`
	Waiting     liveness.Wait    `json:"waitingFor,omitempty"`
	Problem     string           `json:"problem,omitempty"`

	report supervise.Report
	branch string
}

type alertStatus struct {
	Agent  api.AgentName `json:"agent,omitempty"`
	Key    alert.Key     `json:"key"`
	Reason string        `json:"reason"`
}

func (c call) status(ctx context.Context) (status, error) {
	s := status{Agents: []agentStatus{}, Alerts: []alertStatus{}, WatcherHeartbeat: signals.ModTime(c.home.WatcherHeartbeat())}
	s.WatcherStale = !s.WatcherHeartbeat.IsZero() && time.Since(s.WatcherHeartbeat) > supervise.StaleAfter
	var owed []api.Agent
	if health, err := briefly(ctx, c.daemon.Health); err == nil {
		s.Daemon = &health
		owed, _ = briefly(ctx, c.daemon.Agents)
	}
	overview, err := briefly(ctx, c.watcher.Overview)
	if err == nil {
		s.Watcher = &overview.Health
	}
	names, err := record.Names(c.home)
	for _, name := range names {
		i := slices.IndexFunc(overview.Agents, func(r supervise.Report) bool { return r.Name == name })
		if i >= 0 {
			s.Agents = append(s.Agents, describeAgent(overview.Agents[i], owed))
			continue
		}
		r, readErr := supervise.Unwatched(c.home, name)
		if readErr != nil {
			r.Problem = readErr.Error()
		}
		s.Agents = append(s.Agents, describeAgent(r, owed))
	}
	open, _ := alert.Open(c.home).Active()
	for _, a := range open {
		s.Alerts = append(s.Alerts, alertStatus{a.Agent, a.Key, a.Reason})
	}
	return s, err
}

func describeAgent(r supervise.Report, owed []api.Agent) agentStatus {
	a := agentStatus{
		Name: r.Name, Dir: r.Spec.Dir, Parent: r.Spec.Parent, Kind: r.Spec.Kind, State: r.State, Session: r.Session, Respawns: r.Respawns,
		Verdict: r.Decision.Verdict, Reason: r.Decision.Reason, Waiting: r.Decision.Wait, Problem: r.Problem, report: r,
		Tokens: r.Tokens, SuspendedBy: r.Brake.By,
	}
	if r.PID != 0 {
		a.PID, a.Pane = &r.PID, &r.Pane
	}
	if i := slices.IndexFunc(owed, func(o api.Agent) bool { return o.Name == r.Name }); i >= 0 {
		a.Queued, a.Open = &owed[i].Queued, owed[i].Open
	}
	return a
}

func (c call) printStatus(s status) error {
	daemon, watcher := "down", "down"
	if s.Daemon != nil {
		daemon = fmt.Sprint("pid ", s.Daemon.PID)
	}
	if s.Watcher != nil {
		watcher = fmt.Sprint("pid ", s.Watcher.PID)
	}
	if s.WatcherStale {
		watcher += fmt.Sprintf(", its heartbeat is stale (%s old)", explain.Span(time.Since(s.WatcherHeartbeat)))
	}
	c.printf("daemon: %s   watcher: %s\n\n", daemon, watcher)
	if len(s.Agents) == 0 {
		c.printf("%v\n", errNoAgents)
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
	for _, a := range s.Alerts {
		remarks = append(remarks, fmt.Sprintf("alert %s: %s", strings.TrimSpace(string(a.Key)+" "+string(a.Agent)), a.Reason))
	}
	if s.Daemon == nil || s.Watcher == nil {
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

// inOrder puts children under their parents, in a terminal.
func (c call) inOrder(s status) (agents []agentStatus) {
	if c.width == 0 {
		return s.Agents
	}
	for _, row := range top.Tree(c.snapshot(s, nil).Agents) {
		a := s.Agents[slices.IndexFunc(s.Agents, func(a agentStatus) bool { return a.Name == row.Name })]
		// A table's cell cannot begin with a space.
		a.branch = strings.ReplaceAll(row.Branch, "  ", "· ")
		agents = append(agents, a)
	}
	return agents
}
