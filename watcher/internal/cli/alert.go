package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"go.uber.org/zap"

	"rouse/daemon/alert"
	"rouse/daemon/config"
	"rouse/daemon/home"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/explain"
	"rouse/watcher/internal/notify"
	"rouse/watcher/internal/supervise"
)

func alertCommand() *cli.Command {
	return &cli.Command{
		Name: "alert", Usage: "list alerts, or test the ways that they reach you",
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list the open alerts, and how you were told",
			Flags:  []cli.Flag{switchFlag("all", "list those that are over too"), jsonFlag()},
			Action: action(listAlerts),
		}, {
			Name: "test", Usage: "raise and resolve a test alert on each channel; fail if one does",
			Flags:  []cli.Flag{jsonFlag()},
			Action: configured(testAlerts),
		}, {
			Name: "flush", Hidden: true, Usage: "send what is due, in the place of a watcher",
			Action: configured(func(ctx context.Context, c call, cfg config.Config) error {
				return notify.New(alert.Open(c.Home), cfg, c.Home.Logger(home.Flush), nil).Flush(ctx)
			}),
		}},
	}
}

func listAlerts(_ context.Context, c call) error {
	list, none := alert.Open(c.Home).Active, "no alert is open; --all lists those that are over"
	if c.Bool("all") {
		list, none = alert.Open(c.Home).List, "there has been no alert"
	}
	alerts, err := list()
	if c.Bool("json") {
		return errors.Join(printJSON(c, alerts), err)
	}
	if len(alerts) == 0 {
		if err == nil {
			c.Note("%s", none)
		}
		return err
	}
	rows := [][]string{{"ID", "RAISED", "AGENT", "KEY", "STATE", "TOLD", "REASON"}}
	for _, a := range alerts {
		rows = append(rows, []string{
			string(a.ID), a.RaisedAt.Local().Format(time.DateTime), cmp.Or(string(a.Agent), "-"), string(a.Key), alertState(a), toldHow(a), a.Reason,
		})
	}
	return errors.Join(c.table(rows), err)
}

func alertState(a alert.Alert) string {
	switch {
	case a.OneOff:
		return "event"
	case a.Open():
		return "open for " + explain.Span(time.Since(a.RaisedAt))
	}
	return "resolved after " + explain.Span(a.ResolvedAt.Sub(a.RaisedAt))
}

// toldHow names each channel, with the trouble of any that has not got through.
func toldHow(a alert.Alert) string {
	var channels []string
	for _, channel := range slices.Sorted(maps.Keys(a.Told)) {
		told := a.Told[channel]
		text := strings.TrimSpace(string(channel) + " " + told.Ref)
		if latest := cmp.Or(told.Resolved, told.Raised); latest.Outcome != alert.Sent {
			text += " (" + strings.TrimSuffix(string(latest.Outcome)+": "+latest.Error, ": ") + ")"
		}
		channels = append(channels, text)
	}
	return cmp.Or(strings.Join(channels, ", "), "-")
}

func testAlerts(ctx context.Context, c call, cfg config.Config) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	store := alert.Open(c.Home)
	var bell notify.Bell
	if overview, _ := client.Briefly(ctx, c.Watcher.Overview); slices.ContainsFunc(overview.Agents, func(r supervise.Report) bool { return r.PID != 0 }) {
		bell = notify.RelayedBell(store)
	} else {
		c.Note("the bell is not tested: it needs the watcher and a running agent")
	}
	results, err := notify.New(store, cfg, zap.NewNop(), bell).Test(ctx)
	if !slices.ContainsFunc(results, func(r notify.Result) bool { return r.Channel != alert.Bell }) {
		c.Note("no alert leaves this machine: add a channel under `alerts` in %s", c.Home.ConfigFile)
	}
	var rows [][]string
	failed := 0
	for _, r := range results {
		outcome := "sent " + r.Ref
		if !r.OK {
			outcome = "failed: " + r.Error
			failed++
		}
		rows = append(rows, []string{string(r.Channel), outcome})
	}
	if failed > 0 {
		err = errors.Join(err, fmt.Errorf("%s failed", plural(failed, "channel")))
	}
	if c.Bool("json") {
		return errors.Join(printJSON(c, results), err)
	}
	return errors.Join(c.table(rows), err)
}
