// Package botapitest is a Bot API on loopback, written from Telegram's
// documentation of getUpdates, sendMessage and answerCallbackQuery.
package botapitest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"rouse/daemon/botapi"
)

// The one bot that the server knows. Secret must turn up nowhere.
const (
	Secret = "made-up_s3cret"
	Token  = "4242:" + Secret
)

// Sent is a message from the bot.
type Sent struct {
	Chat, ReplyTo int64
	Text          string
	// Buttons holds each one's data by its label.
	Buttons map[string]string
	At      time.Time
}

// Server is safe for concurrent use.
type Server struct {
	*httptest.Server
	closing chan struct{}

	mu      sync.Mutex
	changed chan struct{}
	updates []botapi.Update
	lastID  int64
	sent    []Sent
	blocked map[int64]bool
	// quietUntil is the end of a flood wait; early counts the sends before it.
	flood      int
	quietUntil time.Time
	early      int
	silent     bool
	forgetful  bool
	hasty      bool
	loggedOut  bool
	idle       int
	pressed    int
}

// Start starts a server, which cleanup is given to stop.
func Start(cleanup func(func())) *Server {
	s := &Server{closing: make(chan struct{}), changed: make(chan struct{}), lastID: 1000, blocked: map[int64]bool{}}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	cleanup(func() { close(s.closing); s.Close() })
	return s
}

// Config is the part of a configuration file that points rouse here.
func (s *Server) Config() string {
	return fmt.Sprintf("telegram: {token: %q, api_url: %q}\n", Token, s.URL)
}

func (s *Server) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	close(s.changed)
	s.changed = make(chan struct{})
}

func read[T any](s *Server, get func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return get()
}

// await runs check under the lock until it is true, or the wait is over.
func (s *Server) await(r *http.Request, limit time.Duration, check func() bool) {
	for deadline := time.After(limit); ; {
		s.mu.Lock()
		done, changed := check(), s.changed
		s.mu.Unlock()
		if done {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			return
		case <-s.closing:
			return
		case <-r.Context().Done():
			return
		}
	}
}

// Deliver queues any message for the bot, and returns the id that it gets.
func (s *Server) Deliver(m botapi.Message) int64 {
	s.change(func() {
		s.lastID++
		m.ID = s.lastID
		s.updates = append(s.updates, botapi.Update{ID: s.lastID, Message: &m})
	})
	return m.ID
}

// Say is a user's text in their private chat.
func (s *Server) Say(user int64, text string) int64 {
	return s.Deliver(botapi.Message{From: botapi.Peer{ID: user}, Chat: botapi.Peer{ID: user}, Text: text})
}

// Press is a user's tap on a button.
func (s *Server) Press(user int64, data string) {
	s.change(func() {
		s.lastID++
		s.updates = append(s.updates, botapi.Update{ID: s.lastID, Press: &botapi.Press{ID: fmt.Sprint(s.lastID), From: botapi.Peer{ID: user}, Data: data}})
	})
}

// Block is a user's blocking of the bot.
func (s *Server) Block(user int64) { s.change(func() { s.blocked[user] = true }) }

// Flood refuses the next send with this retry_after, and every send until then.
func (s *Server) Flood(seconds int) { s.change(func() { s.flood = seconds }) }

// Silence leaves every request unanswered for as long as it is on.
func (s *Server) Silence(on bool) { s.change(func() { s.silent = on }) }

// LoseConfirmations keeps updates that an offset has passed, as if no request
// with that offset had arrived.
func (s *Server) LoseConfirmations() { s.change(func() { s.forgetful = true }) }

// Hasten gives the next poll one update at most, as Telegram does within half a
// second of another poll with the same offset.
func (s *Server) Hasten() { s.change(func() { s.hasty = true }) }

// LogOut refuses every send for as long as it is on, as after a call of logOut.
func (s *Server) LogOut(on bool) { s.change(func() { s.loggedOut = on }) }

// Renumber is the random choice of ids after a quiet week.
func (s *Server) Renumber(next int64) { s.change(func() { s.lastID = next - 1 }) }

// ExpirePolls ends the waiting polls as their timeout would.
func (s *Server) ExpirePolls() { s.change(func() { s.idle = 0 }) }

// Polled reports whether a poll has found nothing and waited, since ExpirePolls.
func (s *Server) Polled() bool { return read(s, func() bool { return s.idle > 0 }) }

// Unconfirmed counts the updates that the server still keeps.
func (s *Server) Unconfirmed() int { return read(s, func() int { return len(s.updates) }) }

// Early counts the sends that came before a retry_after was over.
func (s *Server) Early() int { return read(s, func() int { return s.early }) }

// Pressed counts the taps that the bot has answered.
func (s *Server) Pressed() int { return read(s, func() int { return s.pressed }) }

// Sent returns the messages to a chat that hold some words.
func (s *Server) Sent(chat int64, words string) []Sent {
	return slices.DeleteFunc(read(s, func() []Sent { return slices.Clone(s.sent) }), func(m Sent) bool {
		return m.Chat != chat || !strings.Contains(m.Text, words)
	})
}

type response struct {
	OK          bool           `json:"ok"`
	Result      any            `json:"result,omitempty"`
	Code        int            `json:"error_code,omitempty"`
	Description string         `json:"description,omitempty"`
	Parameters  map[string]int `json:"parameters,omitempty"`
}

func refusal(code int, why string) response {
	return response{Code: code, Description: http.StatusText(code) + ": " + why}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	// A client's departure shows only once its body has been read.
	_ = r.ParseMultipartForm(1 << 20)
	if s.await(r, time.Hour, func() bool { return !s.silent }); r.Context().Err() != nil {
		return
	}
	reply := refusal(http.StatusUnauthorized, r.URL.Path)
	switch r.URL.Path {
	case "/bot" + Token + "/getUpdates":
		reply = s.getUpdates(r)
	case "/bot" + Token + "/sendMessage":
		s.change(func() { reply = s.sendMessage(r) })
	case "/bot" + Token + "/answerCallbackQuery":
		s.change(func() { s.pressed++ })
		reply = response{OK: true, Result: true}
	}
	if !reply.OK {
		w.WriteHeader(reply.Code)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func number(r *http.Request, name string) int64 {
	n, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
	return n
}

func (s *Server) getUpdates(r *http.Request) response {
	offset, wait := number(r, "offset"), time.Duration(number(r, "timeout"))*time.Second
	var due []botapi.Update
	waited := false
	s.await(r, wait, func() bool {
		due = slices.DeleteFunc(append([]botapi.Update{}, s.updates...), func(u botapi.Update) bool { return u.ID < offset })
		if !s.forgetful {
			s.updates = slices.Clone(due)
		}
		if s.hasty && len(due) > 0 {
			due, s.hasty = due[:1], false
		}
		if len(due) == 0 && wait > 0 && !waited {
			waited = true
			s.idle++
		}
		return len(due) > 0 || s.idle == 0
	})
	return response{OK: true, Result: due[:min(len(due), botapi.Batch)]}
}

func (s *Server) sendMessage(r *http.Request) response {
	m := Sent{Chat: number(r, "chat_id"), Text: r.FormValue("text"), At: time.Now(), Buttons: map[string]string{}}
	if m.At.Before(s.quietUntil) {
		s.early++
	} else if s.flood > 0 {
		s.quietUntil, s.flood = m.At.Add(time.Duration(s.flood)*time.Second), 0
	}
	switch {
	case m.At.Before(s.quietUntil):
		reply := refusal(http.StatusTooManyRequests, "retry later")
		reply.Parameters = map[string]int{"retry_after": int((s.quietUntil.Sub(m.At) + time.Second - 1) / time.Second)}
		return reply
	case s.loggedOut:
		return response{Code: http.StatusBadRequest, Description: "Logged out"}
	case s.blocked[m.Chat]:
		return refusal(http.StatusForbidden, "bot was blocked by the user")
	case strings.TrimSpace(m.Text) == "" || !utf8.ValidString(m.Text) || len(utf16.Encode([]rune(m.Text))) > 4096:
		return refusal(http.StatusBadRequest, "the text is empty, too long or not UTF-8")
	case r.FormValue("parse_mode") != "" || !strings.Contains(r.FormValue("link_preview_options"), `"is_disabled":true`):
		return refusal(http.StatusBadRequest, "this server takes only text that stays text")
	}
	var to botapi.Message
	var markup struct {
		Rows [][]map[string]string `json:"inline_keyboard"`
	}
	// Either may be missing.
	_, _ = json.Unmarshal([]byte(r.FormValue("reply_parameters")), &to), json.Unmarshal([]byte(r.FormValue("reply_markup")), &markup)
	for _, button := range slices.Concat(markup.Rows...) {
		if m.Buttons[button["text"]] = button["callback_data"]; len(button["callback_data"]) > 64 {
			return refusal(http.StatusBadRequest, "BUTTON_DATA_INVALID")
		}
	}
	m.ReplyTo = to.ID
	s.sent = append(s.sent, m)
	return response{OK: true, Result: botapi.Message{ID: int64(len(s.sent)), Chat: botapi.Peer{ID: m.Chat}, Text: m.Text}}
}
