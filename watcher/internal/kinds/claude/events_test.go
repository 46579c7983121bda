package claude

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"rouse/watcher/internal/kinds"
)

func lines(tb testing.TB, path string) []string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return slices.Collect(strings.Lines(string(text)))
}

// told is an event without its ids and times.
type told struct {
	kind kinds.EventKind
	what string
}

func tell(e kinds.Event) told {
	return told{e.Kind, e.Text + e.Call.Input + string(e.Failure.Category)}
}

func TestRealHooksAndTranscriptTellTheSameTurns(t *testing.T) {
	var hooks, written []told
	ids := map[string]bool{}
	for _, line := range lines(t, "testdata/hooks.txt") {
		name, payload, _ := strings.Cut(line, " ")
		e, err := Kind{}.Hook(name, []byte(payload))
		if err != nil || (e.Session == "") != (e.Kind == kinds.Quit) {
			t.Fatalf("%s gave %+v, %v", name, e, err)
		}
		hooks, ids[string(e.Prompt)], ids[e.Call.ID] = append(hooks, tell(e)), true, true
	}
	for _, line := range lines(t, "testdata/transcript.jsonl") {
		for _, e := range (Kind{}).Transcript([]byte(line)) {
			if e.At.IsZero() || !ids[e.Call.ID] || e.Kind == kinds.Prompted && (e.Prompt == "" || !ids[string(e.Prompt)]) {
				t.Errorf("%+v has no time, or ids that no hook gave", e)
			}
			if e.Kind != kinds.Nothing {
				written = append(written, tell(e))
			}
		}
	}
	if want := []told{
		{kinds.Nothing, ""},
		{kinds.Submitted, "[[run echo hi]] [[say Hello]]"}, {kinds.CallBegan, "echo hi"}, {kinds.CallEnded, "echo hi"}, {kinds.Stopped, "Hello"},
		{kinds.Submitted, "[[run false]]"}, {kinds.CallBegan, "false"}, {kinds.CallEnded, "false"}, {kinds.Stopped, "done"},
		{kinds.Submitted, "[[fail 429]]"}, {kinds.Failed, "usage-limit"},
		{kinds.Submitted, "[[run sleep 60]]"}, {kinds.CallBegan, "sleep 60"},
		// The model answers a person's shell command, which no hook announces.
		{kinds.Stopped, "done"}, {kinds.Quit, ""},
	}; !slices.Equal(hooks, want) {
		t.Errorf("hooks: got %v\nwant %v", hooks, want)
	}
	if want := []told{
		{kinds.Prompted, "[[run echo hi]] [[say Hello]]"}, {kinds.CallBegan, "echo hi"}, {kinds.CallRecorded, ""}, {kinds.Answered, "Hello"}, {kinds.Closed, ""},
		{kinds.Prompted, "[[run false]]"}, {kinds.CallBegan, "false"}, {kinds.CallRecorded, ""}, {kinds.Answered, "done"}, {kinds.Closed, ""},
		{kinds.Prompted, "[[fail 429]]"}, {kinds.Failed, "usage-limit"},
		{kinds.Prompted, "[[run sleep 60]]"}, {kinds.CallBegan, "sleep 60"}, {kinds.CallRecorded, ""}, {kinds.Interrupted, ""},
		{kinds.Answered, "done"}, {kinds.Closed, ""},
	}; !slices.Equal(written, want) {
		t.Errorf("transcript: got %v\nwant %v", written, want)
	}
}

func TestWhatIsNotTheAgentsOwnTurnSaysNothing(t *testing.T) {
	for _, hook := range [][2]string{
		{"SessionEnd", `{"reason":"other"}`}, {"SessionEnd", `{"reason":"clear"}`}, {"Stop", `{"agent_id":"sub"}`},
		{"PostToolUseFailure", `{"tool_use_id":"1","is_interrupt":true}`}, {"Unheard", `{}`},
	} {
		if e, err := (Kind{}).Hook(hook[0], []byte(hook[1])); err != nil || e.Kind != kinds.Nothing {
			t.Errorf("%s gave %+v, %v", hook, e, err)
		}
	}
	for _, line := range []string{
		`{"type":"user","isSidechain":true,"message":{"content":"x"}}`, `{"type":"user","isMeta":true,"message":{"content":"x"}}`,
		`{"type":"user","isCompactSummary":true,"message":{"content":"x"}}`, `{"type":"user","message":{"content":"<command-name>/model"}}`,
		`{"type":"assistant","message":{"model":"<synthetic>","stop_reason":"end_turn","content":"x"}}`, `{"type":"user","message":{"content":"cut sh`,
	} {
		if events := (Kind{}).Transcript([]byte(line)); len(events) > 0 {
			t.Errorf("%s gave %+v", line, events)
		}
	}
}

func TestFailuresAreSortedByWhatMendsThem(t *testing.T) {
	for _, c := range []struct {
		code, text string
		want       kinds.Category
	}{
		{"authentication_failed", "Invalid API key · Fix external API key", kinds.Auth},
		{"", "Not logged in · Please run /login", kinds.Auth},
		{"server_error", "Connection refused — a firewall or proxy may be blocking it (ECONNREFUSED)", kinds.Transport},
		{"server_error", "Can't reach the API server", kinds.Transport},
		{"server_error", "getaddrinfo EAI_AGAIN", kinds.Transport},
		{"server_error", "getaddrinfo ENOTFOUND", kinds.Transport},
		{"server_error", "read ECONNRESET", kinds.Transport},
		{"server_error", "connect ECONNREFUSED", kinds.Transport},
		{"server_error", "API Error: 529 Overloaded", kinds.Transient},
		{"rate_limit", "API Error: Request rejected (429)", kinds.UsageLimit},
		{"billing_error", "Credit balance is too low", kinds.UsageLimit},
		{"invalid_request", "Prompt is too long", kinds.ContextFull},
		{"invalid_request", "API Error: 400 tool_use ids must be unique", kinds.Conversation},
		{"model_not_found", "There is an issue with the selected model", kinds.Config},
		{"rate_limit", "You've hit your monthly spend limit", kinds.UsageLimit},
		{"invalid_request", "You're out of extra usage", kinds.UsageLimit},
		{"rate_limit", "Server is temporarily limiting requests (not your usage limit)", kinds.Transient},
		{"", "Login expired · Please run /login", kinds.Auth},
		{"account_on_hold", "API Error: 403", kinds.Auth},
		{"verification_required", "API Error: 403", kinds.Auth},
		{"cloud_credential_error", "AWS credentials expired or invalid", kinds.Auth},
		{"invalid_request", "Your ANTHROPIC_API_KEY belongs to a disabled organization", kinds.Auth},
		{"unheard_of", "", kinds.Transient},
	} {
		if got := classify(c.code, c.text); got != (kinds.Failure{Category: c.want, Text: c.text}) {
			t.Errorf("%s %q is %s, want %s", c.code, c.text, got.Category, c.want)
		}
	}
}

func FuzzHook(f *testing.F) {
	for _, line := range lines(f, "testdata/hooks.txt") {
		name, payload, _ := strings.Cut(line, " ")
		f.Add(name, payload)
	}
	f.Add("PreToolUse", `{"tool_use_id":"1","tool_input":{"command":"x`+strings.Repeat("é", 2000)+`"}}`)
	f.Fuzz(func(t *testing.T, name, payload string) {
		e, err := Kind{}.Hook(name, []byte(payload))
		switch {
		case err == nil && !json.Valid([]byte(payload)):
			t.Fatal("damage went unnoticed")
		case e.Kind != kinds.Nothing && (err != nil || e.Kind != hookEvents[name]):
			t.Fatalf("got %+v, %v", e, err)
		case e.Kind == kinds.CallBegan && e.Call.ID == "", len(e.Call.Input) > 2000+len("…"), utf8.ValidString(payload) && !utf8.ValidString(e.Call.Input):
			t.Fatalf("got the call %+v", e.Call)
		}
	})
}

func FuzzTranscript(f *testing.F) {
	for _, line := range lines(f, "testdata/transcript.jsonl") {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if events := (Kind{}).Transcript([]byte(text)); len(events) > 0 && !json.Valid([]byte(text)) {
			t.Fatalf("a broken line gave %+v", events)
		}
		// Whatever a message says, its line is one prompt: its receipt.
		prompt := kinds.FirstLine("m-1") + "\n" + kinds.Inert(text)
		quoted, _ := json.Marshal(prompt)
		events := Kind{}.Transcript(fmt.Appendf(nil, `{"type":"user","message":{"content":%s}}`, quoted))
		if len(events) != 1 || events[0] != (kinds.Event{Kind: kinds.Prompted, Text: prompt}) {
			t.Fatalf("got %+v", events)
		}
	})
}
