package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/notify"
	"rouse/watcher/internal/supervise"
)

func sendCommand() *cli.Command {
	return &cli.Command{
		Name: "send", Usage: "queue a message for an agent", ArgsUsage: "TEXT|-",
		Description: "Prints the message's id once it is on disk. With - the text is read from standard input.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "the agent's `NAME`, or HOST/NAME for one on another host"},
			keyFlag("message"),
			switchFlag("now", "interrupt the open turn, and go first"),
			switchFlag("notify", "raise an alert when it settles; the alert holds none of its text"),
			&cli.StringFlag{Name: "expires", Usage: "cancel it if it has not begun within `D`"},
			&cli.StringFlag{Name: "command", Usage: "in place of TEXT, run the slash command `LINE`, such as /compact, at most once"},
			&cli.StringFlag{Name: "wait", Usage: "wait for `STATE`: received, or answered, which prints the answer instead of the id"},
			timeoutFlag(),
			jsonFlag(),
		},
		Action: action(send),
	}
}

func send(ctx context.Context, c call) error {
	until := api.State(strings.ToLower(c.String("wait")))
	if c.IsSet("wait") && until != api.Received && until != api.Answered {
		return usage(c.Context, "--wait takes received or answered, not %q", c.String("wait"))
	}
	request, err := c.sendRequest()
	if err != nil {
		return err
	}
	host, to, err := c.destination()
	if err != nil {
		return err
	}
	receipt, err := client.Submit(ctx, c.Client, "message", request.Key, func() (api.Receipt, error) { return c.Daemon.SendTo(ctx, host, to, request) })
	if err != nil {
		return err
	}
	if !c.Bool("json") && until != api.Answered {
		c.printf("%s\n", receipt.ID)
	}
	if c.noteWait(ctx, host, to, receipt); request.Notify {
		c.noteNoPush()
	}
	if until == "" {
		if c.Bool("json") {
			return printJSON(c, receipt)
		}
		return nil
	}
	m, err := c.awaitMessage(ctx, receipt.ID, until)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		err = printJSON(c, m)
	case m.State == api.Answered && until == api.Answered:
		c.printAnswer(m.Answer)
	}
	return errors.Join(err, outcome(m, until))
}

// destination is recipient, with the host if --to names one.
func (c call) destination() (api.HostName, api.AgentName, error) {
	given, name, remote := strings.Cut(c.String("to"), "/")
	if !remote {
		agent, err := byTo(c, c.Recipient)
		return "", agent, err
	}
	host, err := api.ParseHost(given)
	if err != nil {
		return "", "", exitError{code: exitUsage, error: err}
	}
	agent, err := c.agentName(name)
	return host, agent, err
}

func (c call) sendRequest() (api.Send, error) {
	request := api.Send{Now: c.Bool("now"), Notify: c.Bool("notify"), Command: c.IsSet("command")}
	within, err := duration(c.Context, "expires")
	switch {
	case err != nil:
	case !request.Command:
		request.Text, err = c.text()
	case c.Args().Present():
		err = usage(c.Context, "--command takes the place of TEXT: quote the command and its arguments as one")
	default:
		request.Text = strings.TrimSpace(c.String("command"))
	}
	if err != nil {
		return request, err
	}
	if within > 0 {
		request.ExpiresAt = time.Now().Add(within)
	}
	request.Key, err = c.key()
	return request, cmp.Or(err, request.Validate())
}

// noteNoPush warns that a notice will not leave this machine.
func (c call) noteNoPush() {
	if cfg, err := config.Load(c.Home, os.Getenv); err == nil && !notify.Pushes(cfg) {
		c.Note("no push channel is set under alerts in %s, so the notice will only ring the tmux bell", c.Home.ConfigFile)
	}
}

// noteWait says what the message waits behind, if anything.
func (c call) noteWait(ctx context.Context, host api.HostName, to api.AgentName, receipt api.Receipt) {
	if receipt.Duplicate {
		c.Note("that key was sent before, as %s, which is %s", receipt.ID, receipt.State)
		return
	}
	if receipt.Ahead > 0 {
		c.Note("%s waits behind %s", receipt.ID, plural(receipt.Ahead, "message"))
	}
	if host != "" {
		return
	}
	ctx, cancel := context.WithTimeout(api.Impatient(ctx), client.Glance)
	defer cancel()
	r, err := c.Watcher.Report(ctx, to)
	wait := r.Decision.Wait
	switch {
	case api.FrozenOf(err) != nil:
		c.Note("%s waits, since %v", receipt.ID, err)
	case err != nil && ctx.Err() != nil:
		c.Note("%s waits for the watcher, which is slow to answer", receipt.ID)
	case api.KindOf(err) == api.NotFound:
		c.Note("%[1]s waits: the watcher does not know %[2]s; `rouse up %[2]s` starts it", receipt.ID, to)
	case err != nil:
		c.Note("%s waits for the watcher, which is not running; `rouse up` starts it", receipt.ID)
	case r.Turn != nil && r.Turn.ID == api.TurnID(receipt.ID):
	case r.State == supervise.StateBusy && receipt.Ahead == 0 && !c.Bool("now"):
		c.Note("%s waits for %s", receipt.ID, liveness.WaitTurn)
	case r.State != supervise.StateBusy && r.State != supervise.StateIdle || wait == liveness.WaitPerson:
		c.Note("%[1]s waits: %[2]s is %[3]s (%[4]s); see `rouse why %[2]s`", receipt.ID, to, r.State, r.Decision.Reason)
	}
}
