package model

import (
	"strings"
	"testing"
)

func prompt(text string) Message {
	return Message{Role: User, Content: Content{{Type: TextBlock, Text: text}}}
}

func calls(command string) Message {
	call := Bash(command)
	return Message{Role: Assistant, Content: Content{{Type: CallBlock, Name: call.Tool, Input: call.Input}}}
}

// The claim that no call runs twice is only as good as this script's readiness to run one again.
func TestDefaultSkipsACallOnlyWhenItIsShownOrNamed(t *testing.T) {
	task := prompt("[[run first]] [[run second]] [[say finished]]")
	for name, test := range map[string]struct {
		conversation Conversation
		want         string
	}{
		"a new prompt":                  {Conversation{task}, "first"},
		"one call shown":                {Conversation{task, calls("first")}, "second"},
		"both calls shown":              {Conversation{task, calls("first"), calls("second")}, "finished"},
		"a continuation naming nothing": {Conversation{task, prompt(Continuation)}, "first"},
		"a continuation naming one":     {Conversation{task, prompt(Continuation + ". You began: first")}, "second"},
		"the prompt again, with a note": {Conversation{prompt(task.Content.Text() + " You began: first")}, "second"},
		"the prompt twice":              {Conversation{task, calls("first"), task}, "first"},
		"a reminder naming one":         {Conversation{task, prompt("<system-reminder>first")}, "first"},
	} {
		reply := Default(Request{Messages: test.conversation})
		got := reply.Text
		if reply.Call != nil {
			got = Block{Type: CallBlock, Input: reply.Call.Input}.Command()
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestDefaultFinishesABrokenTurnWhenContinued(t *testing.T) {
	for directive := range strings.SplitSeq("[[hold]],[[stall]],[[fail 529]]", ",") {
		conversation := Conversation{prompt(directive)}
		if reply := Default(Request{Messages: conversation}); reply == (Reply{Text: "done"}) {
			t.Errorf("%s has no effect", directive)
		}
		if reply := Default(Request{Messages: append(conversation, prompt(Continuation))}); reply != (Reply{Text: "done"}) {
			t.Errorf("%s, continued, gives %+v", directive, reply)
		}
	}
}
