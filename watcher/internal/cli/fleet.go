package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
)

func (c call) fleetStatus(ctx context.Context) error {
	fleet, err := client.Read(ctx, c.Client, func() (api.Fleet, error) { return c.Daemon.Fleet(ctx) })
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, fleet)
	}
	rows := [][]string{{"AGENT", "STATE", "VERDICT", "QUEUED"}}
	var remarks []string
	if fleet.Problem != "" {
		remarks = append(remarks, "this host is cut off: "+fleet.Problem)
	}
	for _, host := range fleet.Hosts {
		for _, a := range host.Agents {
			rows = append(rows, []string{address(host.Name, a.Name), cmp.Or(a.State, "-"), cmp.Or(a.Verdict, "-"), strconv.Itoa(a.Queued)})
		}
		if len(host.Agents) == 0 {
			remarks = append(remarks, fmt.Sprintf("%s: %s", host.Name, cmp.Or(host.Problem, "it has no agent to show")))
		}
		if host.Unsettled > 0 {
			remarks = append(remarks, fmt.Sprintf("%s: waiting for the end of %s sent to it", host.Name, plural(host.Unsettled, "message")))
		}
	}
	err = c.table(rows)
	if len(remarks) > 0 {
		c.printf("\n%s\n", printable(strings.Join(remarks, "\n")))
	}
	return err
}

// address names an agent as --to takes it.
func address(host api.HostName, agent api.AgentName) string {
	return strings.TrimPrefix(string(host)+"/"+string(agent), "/")
}
