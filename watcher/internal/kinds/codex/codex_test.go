package codex

import (
	"slices"
	"strings"
	"testing"

	"rouse/watcher/internal/kinds"
)

func command(permission kinds.Permission, args ...string) (string, error) {
	c, err := Kind{}.Command(kinds.Launch{Args: args, Permission: permission, SharedHook: func(event string) string { return "hook " + event }})
	return strings.Join(c.Args, " "), err
}

func TestArgumentsThatWouldNotSurviveARespawnAreRefused(t *testing.T) {
	for _, args := range [][]string{
		{"fix it"}, {"resume"}, {"--search", "fix it"}, {"-m", "x", "fix it"}, {"--last"}, {"-C/tmp"}, {"--cd=/tmp"},
		{"-c", "hooks.Stop=[]"}, {"--config=hooks={}"}, {"-i", "a.png"},
	} {
		if _, err := command("", args...); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
	if _, err := (Kind{}).Command(kinds.Launch{Resume: true, Session: "*", Dir: t.TempDir()}); err == nil {
		t.Error("a session that does not exist was accepted")
	}
}

func TestPermissionsAreTheUsersAndAChildsAreItsParentsPresentOnes(t *testing.T) {
	plain, _ := command("")
	if kinds.Mentions(plain, []string{"danger", "approv", "sandbox", "permissions", "trust"}) {
		t.Errorf("rouse sets permissions of its own: %s", plain)
	}
	for permission, want := range map[kinds.Permission]string{
		"": " --yolo -m x -sworkspace-write", fullAccess: " --yolo -m x -sworkspace-write", ":read-only": ` -m x -c default_permissions=":read-only"`,
	} {
		if got, err := command(permission, "--yolo", "-m", "x", "-sworkspace-write"); got != plain+want {
			t.Errorf("with %q, got %q, %v; want it to end in %q", permission, got, err, want)
		}
	}
}

func TestScreensAreReadByTheirChromeAndNotByWhatTheyQuote(t *testing.T) {
	const (
		rule   = "──────────\n"
		empty  = rule + "\x1b[1m›\x1b[0m \x1b[2mAsk Codex to do anything\x1b[0m\n" + rule
		footer = "  a model · a directory\n  ← for agents · ? for shortcuts"
	)
	pasted := Kind{}.Paste("m-1", "a\nb\nc", 0)
	for text, want := range map[string]kinds.Screen{
		empty + footer:              {Box: kinds.EmptyBox},
		empty + "  ? for shortcuts": {},
		"• Working \x1b[2m(1m 2s • \x1b[0mesc to interrupt)\n" + empty + footer:    {Box: kinds.EmptyBox, Working: true},
		"• Working (1m 2s • esc to interrupt)\n  enter confirm\n" + empty + footer: {Box: kinds.EmptyBox},
		rule + "› draft\n" + rule + "  tab to queue message · esc to interrupt":    {Box: kinds.Draft, Working: true},
		rule + "!\n" + rule + footer: {Box: kinds.Draft},
		rule + "› [rouse m-1]\n  a\n  b\n  c\n  [end rouse m-1]\n" + rule + footer:   {Box: kinds.OurText},
		rule + "› 日[rouse m-1]\n  a\n  b\n  c\n  [end rouse m-1]\n" + rule + footer:  {Box: kinds.Draft},
		rule + "› [rouse m-1]\n  a\n  b\n  c\n  [end rouse m-1] x\n" + rule + footer: {Box: kinds.Draft},
		rule + "› b   ↑\n  c\n  [end rouse m-1]\n" + rule:                            {Box: kinds.OurText},
		rule + "› [Pasted Content 33 chars]\n" + rule + footer:                       {Box: kinds.OurText},
		rule + "› [Pasted Content 34 chars]\n" + rule + footer:                       {Box: kinds.Draft},
		"  Hooks need review\n› 1. Review hooks\n  enter confirm · esc skip":         {Dialog: kinds.OtherDialog},
	} {
		got := Kind{}.Screen(strings.Split(text, "\n"), nil, pasted)
		if got.Box != want.Box || got.Working != want.Working || got.Dialog != want.Dialog {
			t.Errorf("%s\n got %+v\nwant %+v", text, got, want)
		}
	}
}

func TestFailedTurnsAreSortedByWhatMendsThem(t *testing.T) {
	for info, want := range map[string]kinds.Category{
		`{"http_connection_failed":{"http_status_code":401}}`:  kinds.Auth,
		`{"http_connection_failed":{"http_status_code":529}}`:  kinds.Transient,
		`{"http_connection_failed":{"http_status_code":null}}`: kinds.Transport,
		`"context_window_exceeded"`:                            kinds.ContextFull,
		`"usage_limit_exceeded"`:                               kinds.UsageLimit,
		`"project_spend_limit_exceeded"`:                       kinds.UsageLimit,
		`"model_not_found"`:                                    kinds.Config,
		`"cyber_policy"`:                                       kinds.Conversation,
		`"server_overloaded"`:                                  kinds.Transient,
		`null`:                                                 kinds.Transient,
	} {
		events := Kind{}.Transcript([]byte(`{"type":"event_msg","payload":{"type":"task_complete","error":{"message":"no","codex_error_info":` + info + `}}}`))
		if len(events) == 0 || events[0].Kind != kinds.Failed || events[0].Failure.Category != want {
			t.Errorf("%s gives %+v, want %s", info, events, want)
		}
	}
}

func TestNoTokenIsCountedTwice(t *testing.T) {
	events := Kind{}.Transcript([]byte(`{"type":"token_usage_record","payload":{"response_id":"r",
		"usage":{"input_tokens":100,"cached_input_tokens":60,"cache_write_input_tokens":30,"output_tokens":7}}}`))
	want := kinds.Usage{Response: "r", Tokens: kinds.Tokens{Input: 10, CacheRead: 60, CacheWrite: 30, Output: 7}}
	if !slices.ContainsFunc(events, func(e kinds.Event) bool { return e.Usage == want }) {
		t.Errorf("got %+v, want %+v", events, want)
	}
}
