package liveness

import (
	"testing"

	"rouse/daemon/api"
	"rouse/watcher/internal/kinds"
	"rouse/watcher/internal/turns"
)

func TestAnAnswerGoesOnlyToTheSameQuestionAboutTheSameCall(t *testing.T) {
	call := func(id, input string) kinds.Call {
		return kinds.Call{ToolCall: api.ToolCall{ID: id, Tool: "Bash", Input: input, State: api.CallRunning}}
	}
	calls := func(all ...kinds.Call) func(*scene) { return func(s *scene) { s.Turns.Open[0].Calls = all } }
	for name, story := range map[string]struct {
		change func(*scene)
		keys   string
	}{
		"nothing changes":          {func(*scene) {}, "1"},
		"the pane narrows":         {func(s *scene) { s.f.Pane.Permission.Question = "╌╌\n rm x\n Do you\n agree?" }, "1"},
		"another call begins":      {calls(call("a", "rm x"), call("b", "rm")), "1"},
		"the same is asked anew":   {calls(call("b", "rm x")), ""},
		"its twin begins":          {calls(call("a", "rm x"), call("b", "rm x")), ""},
		"no call is known":         {calls(), ""},
		"the question changes":     {func(s *scene) { s.f.Pane.Permission.Question += " Really?" }, ""},
		"the dialog closes":        {func(s *scene) { s.show(idle) }, ""},
		"the pane cannot be read":  {func(s *scene) { s.f.Pane.Reading = ReadFailed }, ""},
		"an earlier key is unread": {func(s *scene) { s.f.Pane.Unread = 1 }, ""},
		"a person types":           {func(s *scene) { s.f.Pane.Viewed, s.f.Pane.InputAt = true, s.now }, ""},
	} {
		s := newScene(t)
		s.Turns.Open = []*turns.Turn{{Calls: []kinds.Call{call("a", "rm x")}}}
		s.f.Pane.Permission = kinds.PermissionPrompt{Question: "╌╌╌╌\n rm x\n Do you agree?", Subject: " rm x", Allow: "1", Deny: "3"}
		seal := s.Request(s.f).Seal
		story.change(s)
		keys, err := s.Answer(seal, true, s.f, s.now)
		same(t, name, keys, story.keys)
		same(t, name+": refused", err != nil, story.keys == "")
	}
}
