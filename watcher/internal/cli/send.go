package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rouse/daemon/api"
	"rouse/daemon/config"
	"rouse/watcher/internal/liveness"
	"rouse/watcher/internal/supervise"
)

func sendCommand() *cli.Command {
	return &cli.Command{
		Name: "send", Usage: "queue a message for an agent", ArgsUsage: "TEXT|-",
		Description: "Prints the message's id once it is on disk. With - the text is read from standard input.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "the agent's `NAME`, or HOST/NAME for one on another host"},
			&cli.StringFlag{Name: "key", Usage: "sending again with the same `KEY` gives the same message, not a second one"},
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
	receipt, err := retry(ctx, c, writePatience, func() (api.Receipt, error) { return c.daemon.SendTo(ctx, host, to, request) })
	if api.KindOf(err) == api.Unavailable || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w\nthe message is not known to be stored; sending it again with --key %s cannot double it", err, request.Key)
	}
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
		agent, err := c.recipient()
		return "", agent, err
	}
	host, err := api.ParseHost(given)
	if err != nil {
		return "", "", exitError{code: exitUsage, error: err}
	}
	agent, err := c.agentName(name)
	return host, agent, err
}

func (c call) recipient() (api.AgentName, error) {
	if c.IsSet("to") {
		return c.agentName(c.String("to"))
	}
	return c.impliedAgent()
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
	cfg, err := config.Load(c.home, os.Getenv)
	if a := cfg.Alerts; err == nil && a.Ntfy.URL == "" && a.Webhook.URL == "" && a.Command == "" && a.GitHub.Repo == "" {
		c.note("no push channel is set under alerts in %s, so the notice will only ring the tmux bell", c.home.ConfigFile)
	}
}

// text returns a command's TEXT, which for - is its standard input.
func (c call) text() (string, error) {
	args, err := words(c.Context, 1, math.MaxInt)
	switch {
	case err != nil:
		return "", err
	case len(args) > 1:
		return "", usage(c.Context, "the text must be one argument: quote it, and name the agent with --to")
	case args[0] != "-":
		return args[0], nil
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(c.App.Reader, unicode.BOMOverride(transform.Nop)), api.MaxMessageBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the text: %w", err)
	}
	return string(text), nil
}

// key returns --key, or else a new one, so that a command's own retries are safe.
func (c call) key() (string, error) {
	switch key := c.String("key"); {
	case key != "":
		return key, nil
	case c.IsSet("key"):
		return "", usage(c.Context, "--key is empty")
	}
	return newKey(), nil
}

func newKey() string { return uuid.Must(uuid.NewV7()).String() }

// noteWait says what the message waits behind, if anything.
func (c call) noteWait(ctx context.Context, host api.HostName, to api.AgentName, receipt api.Receipt) {
	if receipt.Duplicate {
		c.note("that key was sent before, as %s, which is %s", receipt.ID, receipt.State)
		return
	}
	if receipt.Ahead > 0 {
		c.note("%s waits behind %s", receipt.ID, plural(receipt.Ahead, "message"))
	}
	if host != "" {
		return
	}
	r, err := briefly(ctx, func(ctx context.Context) (supervise.Report, error) { return c.watcher.Report(ctx, to) })
	wait := r.Decision.Wait
	switch {
	case err != nil:
		c.note("%s waits for the watcher, which is not running; `rouse up` starts it", receipt.ID)
	case r.Turn != nil && r.Turn.ID == api.TurnID(receipt.ID):
	case r.State == supervise.StateBusy && receipt.Ahead == 0 && !c.Bool("now"):
		c.note("%s waits for %s", receipt.ID, liveness.WaitTurn)
	case r.State != supervise.StateBusy && r.State != supervise.StateIdle || wait == liveness.WaitPerson:
		c.note("%[1]s waits: %[2]s is %[3]s (%[4]s); see `rouse why %[2]s`", receipt.ID, to, r.State, r.Decision.Reason)
	}
}

// awaitMessage reads a message once it has got as far as until, or has settled.
func (c call) awaitMessage(ctx context.Context, id api.MessageID, until api.State) (api.Message, error) {
	patience := readPatience
	if until != "" {
		patience = math.MaxInt64
	}
	m, err := retry(ctx, c, patience, func() (api.Message, error) { return c.daemon.Message(ctx, id, until) })
	if errors.Is(err, context.DeadlineExceeded) {
		return m, fmt.Errorf("%w waiting for message %[2]s, which is still owed: see `rouse show %[2]s`", timeoutError{}, id)
	}
	return m, err
}

// outcome fails for a message that settled short of until.
func outcome(m api.Message, until api.State) error {
	if until == "" || m.State == api.Answered || until == api.Received && !m.ReceivedAt.IsZero() {
		return nil
	}
	return errors.New(strings.TrimSuffix(fmt.Sprintf("message %s is %s: %s", m.ID, m.State, m.Reason), ": "))
}

// printAnswer gives a script the exact text, and a terminal nothing to act on.
func (c call) printAnswer(answer string) {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		answer = printable(answer)
	}
	c.printf("%s\n", strings.TrimSuffix(answer, "\n"))
}
