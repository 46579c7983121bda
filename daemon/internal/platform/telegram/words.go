package telegram

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rouse/daemon/api"
	"rouse/daemon/botapi"
	"rouse/daemon/config"
	"rouse/daemon/internal/platform"
)

// maxParts keeps one answer from burying a chat, and the bot in flood waits.
const maxParts = 16

// A path such as /etc/hosts is no command.
var command = regexp.MustCompile(`^/([A-Za-z]\w{0,31})(?:@\w+)?(?:\s+|$)`)

// inbound reads an update. Only a private chat is heeded: in a group, others
// would read the answers. The ids name the bot, since another numbers anew.
func inbound(bot string, update botapi.Update) (in platform.Inbound, heeded bool) {
	var user botapi.Peer
	switch m, press := update.Message, update.Press; {
	case m != nil && m.Chat == m.From && m.Pinned == nil && m.AutoDelete == nil:
		user, in.Text = m.From, m.Text
		in.ID = platform.ID(fmt.Sprintf("%s/%d/%d", bot, user.ID, m.ID))
		if m.Quote != nil {
			in.Quote = m.Quote.Text
		} else if m.ReplyTo != nil {
			in.Quote = m.ReplyTo.Text
		}
		if m.Text == "" {
			in.Command = platform.NotText
		} else if m.Forwarded == nil && m.ViaBot == nil {
			in.Command, in.Text = parse(m.Text)
		}
	case press != nil:
		user, in.ID = press.From, platform.ID(bot+"/press-"+press.ID)
		if in.Command, in.Text = parse(press.Data); in.Command != platform.Allow && in.Command != platform.Deny {
			return in, false
		}
	default:
		return in, false
	}
	in.Sender = config.Sender(strconv.FormatInt(user.ID, 10))
	in.Room, in.Supersedes = platform.Room(in.Sender), true
	return in, true
}

func parse(text string) (platform.Command, string) {
	match := command.FindStringSubmatch(text)
	if match == nil {
		return "", text
	}
	return platform.Command(strings.ToLower(match[1])), text[len(match[0]):]
}

// messageOf returns the chat message that an id stands for, or 0.
func messageOf(id platform.ID) int64 {
	message, _ := strconv.ParseInt(string(id[strings.LastIndex(string(id), "/")+1:]), 10, 64)
	return message
}

// Render implements platform.Platform.
func (*Bot) Render(r platform.Reply) []string {
	text := r.Text
	switch {
	case r.State == "":
	case r.Message == "":
		text = "Not done: " + r.Text
	case r.State != api.Answered:
		text = strings.TrimSuffix(fmt.Sprintf("No answer from %s (%s): %s", r.Agent, r.State, r.Text), ": ")
	case strings.TrimSpace(r.Text) == "":
		text = fmt.Sprintf("%s has finished, and said nothing.", r.Agent)
	}
	parts := botapi.Split(text)
	if len(parts) <= maxParts {
		return parts
	}
	rest := "The rest is too long for a chat."
	if r.Message != "" {
		rest += fmt.Sprintf(" `rouse show %s` has all of it.", r.Message)
	}
	return append(parts[:maxParts], rest)
}
