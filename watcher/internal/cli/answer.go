package cli

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"rouse/daemon/alert"
	"rouse/watcher/internal/client"
	"rouse/watcher/internal/supervise"
)

func answerCommand() *cli.Command {
	return &cli.Command{
		Name: "answer", Usage: "allow once, or deny, the permission prompt that an alert is about", ArgsUsage: "ALERT allow|deny",
		Description: "`rouse alert list` shows the id. Nothing is pressed if the dialog has changed since the alert.",
		Action:      action(answer),
	}
}

func answer(ctx context.Context, c call) error {
	args, err := words(c.Context, 2, 2)
	if err != nil {
		return err
	}
	word := strings.ToLower(args[1])
	if word != "allow" && word != "deny" {
		return usage(c.Context, "the answer is allow or deny, not %q", args[1])
	}
	if strings.Trim(args[0], ". ") == "" {
		return usage(c.Context, "%q is not the id of an alert", args[0])
	}
	answered, err := client.Read(ctx, c.Client, func() (supervise.Answered, error) {
		return c.Watcher.Answer(ctx, alert.ID(strings.TrimSpace(args[0])), supervise.Answer{Allow: word == "allow"})
	})
	switch {
	case err != nil:
	case word == "allow":
		c.printf("allowed once; %s goes on\n", answered.Agent)
	default:
		c.printf("denied; %s did not make the call\n", answered.Agent)
	}
	return err
}
