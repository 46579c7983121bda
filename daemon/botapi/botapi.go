// Package botapi is the little of Telegram's Bot API that rouse uses. The daemon
// chats through it, and the watcher sends alerts through it with no daemon.
package botapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"rouse/daemon/config"
)

const (
	// Batch is the most updates that one poll returns.
	Batch = 100
	// patience bounds a request, beyond the time that a poll is meant to wait.
	patience     = 20 * time.Second
	maxAskedWait = 24 * time.Hour
)

// Client is one bot. Its errors never hold the token.
type Client struct {
	bot *gotgbot.Bot
}

// New returns a client. It makes no request.
func New(cfg config.Telegram) Client {
	return Client{&gotgbot.Bot{Token: cfg.Token.Reveal(), BotClient: &gotgbot.BaseBotClient{
		// The token is in the address, which a redirect would pass on as the referrer.
		Client:             http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		DefaultRequestOpts: &gotgbot.RequestOpts{APIURL: string(cfg.APIURL), Timeout: patience},
	}}}
}

// ID is the bot's own user id, which is the public half of its token.
func (c Client) ID() string {
	id, _, _ := strings.Cut(c.bot.Token, ":")
	return id
}

// RefusalError is Telegram's answer to a request that it did not carry out.
type RefusalError struct {
	Code int
	// Wait is how long it wants no further request.
	Wait time.Duration
}

func (r RefusalError) Error() string {
	return fmt.Sprintf("Telegram answered %d%s", r.Code, map[int]string{
		http.StatusBadRequest:      ": check the id, and that this user has written to the bot",
		http.StatusUnauthorized:    ": check telegram.token",
		http.StatusForbidden:       ": this user has blocked the bot, or has not started it",
		http.StatusNotFound:        ": check telegram.token and telegram.api_url",
		http.StatusConflict:        ": another program polls this bot, or it has a webhook; each rouse needs a bot of its own",
		http.StatusTooManyRequests: ": too many requests",
	}[r.Code])
}

// clean keeps nothing of the library's error but scrubbed text, since what that
// wraps can hold the address, and so the token.
func (c Client) clean(err error) error {
	if err == nil {
		return nil
	}
	if refused, is := errors.AsType[*gotgbot.TelegramError](err); is {
		refusal := RefusalError{Code: refused.Code}
		if refused.Description == "Logged out" {
			// It comes as a 400, but is about the bot and not about this request.
			refusal.Code = http.StatusUnauthorized
		}
		if p := refused.ResponseParams; p != nil {
			refusal.Wait = time.Duration(min(p.RetryAfter, int64(maxAskedWait.Seconds()))) * time.Second
		}
		return refusal
	}
	_, secret, _ := strings.Cut(c.bot.Token, ":")
	return fmt.Errorf("no valid answer from Telegram: %.300s", strings.ReplaceAll(err.Error(), secret, "(hidden)"))
}

// Outgoing is one message of plain text, no longer than a part from Split.
type Outgoing struct {
	Chat config.Sender
	Text string
	// ReplyTo is a message in that chat, or 0.
	ReplyTo int64
	Buttons []Button
	Silent  bool
}

// Button sends its Data, of at most 64 bytes, back to the bot.
type Button struct{ Label, Data string }

// Send returns the id of the new message.
func (c Client) Send(ctx context.Context, out Outgoing) (int64, error) {
	chat, err := strconv.ParseInt(string(out.Chat), 10, 64)
	if err != nil {
		return 0, RefusalError{Code: http.StatusBadRequest}
	}
	// For a preview, Telegram would fetch any address that an agent wrote.
	opts := &gotgbot.SendMessageOpts{LinkPreviewOptions: &gotgbot.LinkPreviewOptions{IsDisabled: true}, DisableNotification: out.Silent}
	if out.ReplyTo != 0 {
		opts.ReplyParameters = &gotgbot.ReplyParameters{MessageId: out.ReplyTo, AllowSendingWithoutReply: true}
	}
	var row []gotgbot.InlineKeyboardButton
	for _, button := range out.Buttons {
		row = append(row, gotgbot.InlineKeyboardButton{Text: button.Label, CallbackData: button.Data})
	}
	if row != nil {
		opts.ReplyMarkup = gotgbot.InlineKeyboardMarkup{InlineKeyboard: [][]gotgbot.InlineKeyboardButton{row}}
	}
	sent, err := c.bot.SendMessageWithContext(ctx, chat, out.Text, opts)
	if sent == nil {
		return 0, c.clean(errors.Join(err, errors.New("no message came back")))
	}
	// It has arrived, even if the library cannot read all of the receipt.
	return sent.MessageId, nil
}

// Update is what rouse reads of one. The library's own type refuses a whole
// batch for one object of a kind that is newer than the library.
type Update struct {
	ID      int64    `json:"update_id"`
	Message *Message `json:"message,omitempty"`
	Press   *Press   `json:"callback_query,omitempty"`
}

// Message has no Text if it is a picture, a file or the like.
type Message struct {
	ID      int64    `json:"message_id"`
	From    Peer     `json:"from"`
	Chat    Peer     `json:"chat"`
	Text    string   `json:"text,omitempty"`
	ReplyTo *Message `json:"reply_to_message,omitempty"`
	Quote   *Quote   `json:"quote,omitempty"`
	// With either of these, somebody else chose the words.
	Forwarded json.RawMessage `json:"forward_origin,omitempty"`
	ViaBot    json.RawMessage `json:"via_bot,omitempty"`
	// With either of these, it only tells of a change to the chat.
	Pinned     json.RawMessage `json:"pinned_message,omitempty"`
	AutoDelete json.RawMessage `json:"message_auto_delete_timer_changed,omitempty"`
}

// Quote is the part of an earlier message that a reply has picked out.
type Quote struct {
	Text string `json:"text"`
}

// Press is a tap on a Button.
type Press struct {
	ID   string `json:"id"`
	From Peer   `json:"from"`
	Data string `json:"data"`
}

// Peer is a user or a chat. A private chat has the id of its user.
type Peer struct {
	ID int64 `json:"id"`
}

// Poll confirms every update before offset, which Telegram then forgets, and
// waits for others. With offset 0 it confirms nothing.
func (c Client) Poll(ctx context.Context, offset int64, wait time.Duration) ([]Update, error) {
	params := map[string]any{"limit": Batch, "timeout": int(wait.Seconds()), "allowed_updates": []string{"message", "callback_query"}}
	if offset != 0 {
		params["offset"] = offset
	}
	reply, err := c.bot.RequestWithContext(ctx, "getUpdates", params, &gotgbot.RequestOpts{Timeout: wait + patience})
	var updates []Update
	if err == nil {
		err = json.Unmarshal(reply, &updates)
	}
	return updates, c.clean(err)
}

// Pressed ends the spinner on a button.
func (c Client) Pressed(ctx context.Context, press Press) error {
	_, err := c.bot.AnswerCallbackQueryWithContext(ctx, press.ID, nil)
	return c.clean(err)
}
