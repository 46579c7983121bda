package telegram

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"rouse/daemon/api"
	"rouse/daemon/botapi"
	"rouse/daemon/internal/platform"
	"rouse/daemon/internal/testkit"
)

const private = `{"message":{"message_id":9,"from":{"id":7},"chat":{"id":7,"type":"private"},`

var updates = map[string]string{
	private + `"text":"hello"}}`:                                                    `7 b/7/9 "" "hello" ""`,
	private + `"text":"/Now@some_bot  two\nlines"}}`:                                `7 b/7/9 "now" "two\nlines" ""`,
	private + `"text":"/etc/hosts is wrong"}}`:                                      `7 b/7/9 "" "/etc/hosts is wrong" ""`,
	private + `"text":"/restart","forward_origin":{"type":"of tomorrow"}}}`:         `7 b/7/9 "" "/restart" ""`,
	private + `"text":"yes","reply_to_message":{"text":"shall I?"}}}`:               `7 b/7/9 "" "yes" "shall I?"`,
	private + `"text":"/stop_all"}}`:                                                `7 b/7/9 "stop_all" "" ""`,
	private + `"text":"/restart","via_bot":{"id":3}}}`:                              `7 b/7/9 "" "/restart" ""`,
	private + `"text":"b","reply_to_message":{"text":"a b"},"quote":{"text":"a"}}}`: `7 b/7/9 "" "b" "a"`,
	private + `"pinned_message":{"message_id":3}}}`:                                 "",
	private + `"message_auto_delete_timer_changed":{}}}`:                            "",
	private + `"photo":[],"caption":"/restart"}}`:                                   `7 b/7/9 "(not text)" "" ""`,
	`{"callback_query":{"id":"5","from":{"id":7},"data":"/allow abc"}}`:             `7 b/press-5 "allow" "abc" ""`,
	`{"callback_query":{"id":"5","from":{"id":7},"data":"/restart"}}`:               "",
	`{"message":{"from":{"id":7},"chat":{"id":-3,"type":"group"},"text":"hi"}}`:     "",
	`{"edited_message":{"from":{"id":7},"chat":{"id":7},"text":"hi"}}`:              "",
}

func TestUpdatesAreReadAsTheAPIWritesThem(t *testing.T) {
	for text, want := range updates {
		var update botapi.Update
		testkit.Check(t, json.Unmarshal([]byte(text), &update))
		got := ""
		if in, heeded := inbound("b", update); heeded {
			got = fmt.Sprintf("%s %s %q %q %q", in.Sender, in.ID, in.Command, in.Text, in.Quote)
		}
		testkit.Equal(t, text, got, want)
	}
}

func FuzzOnlyALeadingSlashWordIsACommand(f *testing.F) {
	for _, seed := range []string{"/now x", "/a@b", " /stop", "/", "/a/b", "x\n/restart"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		command, rest := parse(text)
		if command == "" && rest != text || !strings.HasSuffix(text, rest) || command != "" && !strings.HasPrefix(strings.ToLower(text), "/"+string(command)) {
			t.Fatalf("%q was read as %q with %q", text, command, rest)
		}
	})
}

func FuzzOnlyAUsersOwnPrivateWordsAreHeeded(f *testing.F) {
	for seed := range updates {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var update botapi.Update
		if json.Unmarshal([]byte(text), &update) != nil {
			return
		}
		in, heeded := inbound("b", update)
		if !heeded {
			return
		}
		testkit.Equal(t, "room", string(in.Room), string(in.Sender))
		if m := update.Message; strings.HasPrefix(string(in.ID), "b/press-") {
			testkit.Equal(t, "a tap only answers", in.Command == platform.Allow || in.Command == platform.Deny, true)
		} else {
			testkit.Equal(t, "chat", fmt.Sprint(m.Chat.ID), string(in.Sender))
			testkit.Equal(t, "the message that a reply names", messageOf(in.ID), m.ID)
			testkit.Equal(t, "a command in another's words", in.Command != "" && m.Text != "" && len(m.Forwarded)+len(m.ViaBot) > 0, false)
		}
	})
}

func TestTheLongestAnswerIsCutWithAPointerToTheRest(t *testing.T) {
	parts := new(Bot).Render(platform.Reply{Message: "m1", State: api.Answered, Text: strings.Repeat("a", api.MaxMessageBytes)})
	if len(parts) != maxParts+1 || !strings.Contains(parts[maxParts], "rouse show m1") {
		t.Fatalf("got %d parts, ending in %.80q", len(parts), parts[len(parts)-1])
	}
}
