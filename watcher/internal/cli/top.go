package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/tmux"
	"rouse/watcher/internal/top"
)

func topCommand() *cli.Command {
	return &cli.Command{
		Name: "top", Usage: "watch all agents live; attach, send, interrupt and ask why",
		Description: "Shows each agent under its parent, the open alerts, and the pane of the selected agent. " +
			"? lists the keys, and q quits. It goes on while the daemon or the watcher is down. NO_COLOR turns colour off.",
		Action: action(func(ctx context.Context, c call) error {
			if !c.interactive() || os.Getenv("TERM") == "dumb" {
				return usage(c.Context, "top needs a terminal; for a script there are `rouse status` and `rouse events`")
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			keys := &topKeys{self: self, series: client.NewKey()}
			return top.Run(ctx, top.Home{
				Snapshot: func() top.Snapshot {
					// A stuck process must not keep the rest of the view from being fresh.
					glance, cancel := context.WithTimeout(ctx, client.Glance)
					defer cancel()
					return c.snapshot(c.Status(glance))
				},
				Detail: func(about top.Subject, width int) string { return c.detail(ctx, about, width) },
				Do:     keys.do,
				Attach: func(name api.AgentName) *exec.Cmd { return exec.Command(self, "attach", string(name)) },
			})
		}),
	}
}

func (c call) snapshot(s client.Status, err error) top.Snapshot {
	view := top.Snapshot{At: time.Now(), DaemonDown: s.Daemon == nil, WatcherDown: s.Watcher == nil, WatcherStale: s.WatcherStale}
	if frozen := cmp.Or(s.DaemonFrozen, s.WatcherFrozen); err != nil {
		view.Problem = err.Error()
	} else if frozen != nil {
		view.Problem = frozen.String()
	}
	for _, a := range s.Agents {
		a.Report.Spec.Dir = c.short(a.Dir)
		view.Agents = append(view.Agents, top.Agent{Report: a.Report, Queued: a.Queued})
	}
	for _, a := range s.Alerts {
		view.Alerts = append(view.Alerts, top.Alert{Agent: a.Agent, Key: string(a.Key), Reason: a.Reason})
	}
	return view
}

func (c call) detail(ctx context.Context, about top.Subject, width int) string {
	r, err := c.Report(ctx, about.Agent)
	switch {
	case err != nil:
		return err.Error()
	case about.Panel == top.WhyPanel:
		var text strings.Builder
		c.out, c.width = &output{to: &text}, width
		c.Note = func(format string, args ...any) { say(&text, fmt.Sprintf(format, args...)) }
		c.printReasons(c.reasons(ctx, r), r.Screen)
		return text.String()
	case !r.Watched && r.Pane != "":
		screen, _ := tmux.Peek(ctx, r.Spec.Socket, r.Pane)
		return screen
	}
	return r.Screen
}

// topKeys does what the keys ask by running the commands, so both say the same.
type topKeys struct {
	self string
	// series changes with each message that is stored. Until then, another try of
	// the same text has the same key, and so cannot double it.
	series string
}

func (k *topKeys) do(a top.Action) (string, error) {
	args := []string{"interrupt", string(a.Agent)}
	if a.Verb == top.Send {
		key := fmt.Sprintf("%s-%x", k.series, sha256.Sum256([]byte(a.Text)))
		args = []string{"send", "--to", string(a.Agent), "--key", key, "--timeout", client.WritePatience.String(), "-"}
	}
	var said, notes strings.Builder
	command := exec.Command(k.self, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(a.Text), &said, &notes
	if err := command.Run(); err != nil {
		_, why, _ := strings.Cut(notes.String(), "rouse: ")
		why, _, _ = strings.Cut(why, "\n")
		return why, err
	}
	if a.Verb != top.Send {
		return said.String(), nil
	}
	k.series = client.NewKey()
	if notes.Len() > 0 {
		return notes.String(), nil
	}
	return fmt.Sprintf("sent to %s as %s", a.Agent, said.String()), nil
}
