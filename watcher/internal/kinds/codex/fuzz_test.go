package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"rouse/watcher/internal/kinds"
)

func FuzzNoTextLeavesItsPasteOrIsChanged(f *testing.F) {
	f.Add("a\x1b[201~\r!b [$x](y) [@[$z] (w)")
	f.Fuzz(func(t *testing.T, text string) {
		inner := kinds.Unbracketed(Kind{}.Paste("m-1", text, 0))
		if strings.ContainsAny(inner, "\x1b\r\x03") || linkedMention().MatchString(inner) {
			t.Fatalf("it is pasted as %q", inner)
		}
		want := kinds.FirstLine("m-1") + "\n" + kinds.Inert(text) + "\n" + kinds.LastLine("m-1")
		if strings.ReplaceAll(inner, unseen, "") != strings.ReplaceAll(want, unseen, "") {
			t.Fatalf("it has become %q", inner)
		}
	})
}

func FuzzScreen(f *testing.F) {
	f.Add("──\n›\n──\n  x")
	f.Add("\x1b[48;5;1m› a\x1b[0m\n  tab to queue")
	f.Add("• Working \x1b[2m(1s • esc to interrupt)")
	for screen := range approvals {
		f.Add(screen)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := Kind{}.Screen(strings.Split(text, "\n"), nil, "")
		if s.Box == kinds.OurText || s.Dialog != kinds.NoDialog && s.Box != kinds.NoBox {
			t.Fatalf("got %+v", s)
		}
		words := strings.Join(strings.Fields(s.Text), " ")
		if key := s.Permission.Allow; key != "" && !strings.Contains(words, key+". Yes, proceed (y)") && !strings.Contains(words, key+". Allow Run the tool and continue") {
			t.Fatalf("picked %s", key)
		}
		// Whatever an answer says, the idle box under it is read as one.
		quoted := strings.ReplaceAll(kinds.Inert(text), "\n", "\n  ")
		s = Kind{}.Screen(strings.Split("• "+quoted+"\n────\n›\n────\n  a model", "\n"), nil, "")
		if s.Box != kinds.EmptyBox || s.Working || s.Dialog != kinds.NoDialog {
			t.Fatalf("below the answer, got %+v", s)
		}
		// Whatever a command says, all of it is shown and the keys are the dialog's own.
		s = Kind{}.Screen(strings.Split(asksToRun+"start "+quoted+"\n\n"+runOptions, "\n"), nil, "")
		if p := s.Permission; s.Dialog == kinds.NoDialog || p != (kinds.PermissionPrompt{}) && (p.Allow+p.Deny != "13" || !strings.HasPrefix(p.Subject, "start")) {
			t.Fatalf("below the command, got %+v", s)
		}
	})
}

func FuzzHook(f *testing.F) {
	f.Add("PreToolUse", `{"session_id":"s","agent_id":"a","tool_use_id":"exec-1","tool_input":{"command":"x`+strings.Repeat("é", 2000)+`"}}`)
	f.Add("Stop", `{"session_id":"s","transcript_path":"t","last_assistant_message":"done"}`)
	f.Fuzz(func(t *testing.T, name, payload string) {
		e, err := Kind{}.Hook(name, []byte(payload))
		switch {
		case err == nil && !json.Valid([]byte(payload)):
			t.Fatal("damage went unnoticed")
		case e.Kind != kinds.Nothing && (err != nil || e.Kind != hookEvents[name]):
			t.Fatalf("got %+v, %v", e, err)
		case len(e.Call.Input) > 2000+len("…"), !utf8.ValidString(e.Call.Input):
			t.Fatalf("got the call %+v", e.Call)
		}
	})
}

func FuzzTranscript(f *testing.F) {
	f.Add(`{"type":"response_item","payload":{"type":"function_call","arguments":"{"}}`)
	f.Add(`{"type":"event_msg","payload":{"type":"task_complete","error":{"codex_error_info":{"a":{"http_status_code":401}}}}}`)
	f.Add(`{"type":"token_usage_record","payload":{"usage":{"input_tokens":1,"cached_input_tokens":2}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range (Kind{}).Transcript([]byte(text)) {
			if !json.Valid([]byte(text)) || e.Usage.Input < 0 || e.Kind == kinds.Failed && e.Failure.Category == "" {
				t.Fatalf("got %+v", e)
			}
		}
		// Whatever a message says, its line is one prompt: its receipt.
		prompt := kinds.Inert(text)
		events := Kind{}.Transcript(fmt.Appendf(nil, `{"type":"response_item","payload":{"type":"message","content":[{"text":%s}],
			"internal_chat_message_metadata_passthrough":{"content_item_kinds":["user.text"]}}}`, literal(prompt)))
		if len(events) != 1 || events[0] != (kinds.Event{Kind: kinds.Prompted, Text: prompt}) {
			t.Fatalf("got %+v", events)
		}
	})
}

func FuzzArgumentsArePassedOnWholeOrRefused(f *testing.F) {
	f.Add("-m x -sread-only --search --config=a=b -c hooksé=1")
	f.Fuzz(func(t *testing.T, line string) {
		given := strings.Split(line, " ")
		options, err := parseArgs(given)
		var words []string
		for _, o := range options {
			words = append(words, o.words...)
		}
		if err == nil && (!slices.Equal(words, given) || slices.Contains(words, "--last")) {
			t.Fatalf("it passes on %q", words)
		}
	})
}
