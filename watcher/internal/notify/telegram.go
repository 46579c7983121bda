package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rouse/daemon/alert"
	"rouse/daemon/botapi"
	"rouse/daemon/config"
)

// detailRows is how much of a screen goes with an alert that asks nothing.
const detailRows = 15

// telegram is one owner's private chat, the only channel that shows the detail.
type telegram struct {
	client   botapi.Client
	owner    config.Sender
	accounts func() config.Accounts
}

func (t telegram) name() alert.Channel { return alert.Telegram + "-" + alert.Channel(t.owner) }

func (t telegram) send(ctx context.Context, j job) (string, error) {
	if !slices.Contains(t.accounts().Owners(config.OnTelegram), t.owner) {
		return "", errors.New("this user is no longer an owner")
	}
	out := botapi.Outgoing{Chat: t.owner, Text: j.message().title()}
	if j.event == resolved {
		out.ReplyTo, _ = strconv.ParseInt(j.told.Ref, 10, 64)
		out.Silent = true
		_, err := t.client.Send(ctx, out)
		return j.told.Ref, err
	}
	asks := j.alert.Prompt != "" && j.alert.Open()
	parts := botapi.Split(out.Text + "\n" + j.alert.Reason + "\n\n" + forPhone(j.alert.Detail, asks))
	if !asks {
		parts = parts[:1]
	}
	var id int64
	for i, part := range parts {
		// The buttons come last, so that nobody allows what has not been shown.
		if out.Text = part; asks && i == len(parts)-1 {
			out.Buttons = []botapi.Button{{Label: "Allow once", Data: "/allow " + string(j.alert.ID)}, {Label: "Deny", Data: "/deny " + string(j.alert.ID)}}
		}
		var err error
		if id, err = t.client.Send(ctx, out); err != nil {
			return "", err
		}
	}
	return strconv.FormatInt(id, 10), nil
}

// forPhone drops a screen's blank rows and shortens its rules. Unless it is
// wanted whole, only its end is kept.
func forPhone(screen string, whole bool) string {
	var rows []string
	for row := range strings.Lines(screen) {
		if row = strings.TrimRight(row, " \n\u00a0"); strings.Trim(row, "─╌▔") == "" {
			row = fmt.Sprintf("%.12s", row)
		}
		if row != "" {
			rows = append(rows, row)
		}
	}
	if !whole {
		rows = rows[max(0, len(rows)-detailRows):]
	}
	return strings.Join(rows, "\n")
}
