package model

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Continuation is in every prompt that asks an agent to go on with a broken turn.
const Continuation = "Your last turn was cut short"

var directive = regexp.MustCompile(`\[\[(run|say|slow|hold|stall|fail|tool) ?(.*?)\]\]`)

// Failures are the errors that a fail directive can name.
var Failures = map[string]*Failure{"401": Unauthorized, "429": RateLimited, "529": Overloaded, "400": PromptTooLong}

// Default answers "done", or does what directives in the newest prompt say:
//
//	[[run COMMAND]]      call Bash, once for each such directive, in order
//	[[tool NAME JSON]]   call another tool
//	[[say TEXT]]         answer with TEXT
//	[[slow DURATION]]    take that long over each word of the answer
//	[[hold]]             never send a first byte
//	[[stall]]            stop for good in the middle of the answer
//	[[fail STATUS]]      answer 400 (prompt too long), 401, 429 or 529
//
// A continuation takes up the prompt before it, without the last three. Like a
// model, the script has no memory: it skips a call only if the conversation shows
// it, or a prompt names its command outside a directive.
func Default(request Request) Reply {
	task, since := request.Messages.task()
	continued := since.Prompt() != task
	reply := Reply{Text: "done"}
	for _, match := range directive.FindAllStringSubmatch(task, -1) {
		switch verb, argument := match[1], match[2]; {
		case verb == "run" && !since.names(argument):
			return Reply{Call: Bash(argument)}
		case verb == "tool":
			tool, input, _ := strings.Cut(argument, " ")
			if call := (&Call{Tool: tool, Input: []byte(input)}); !since.shows(call) {
				return Reply{Call: call}
			}
		case verb == "say":
			reply.Text = argument
		case verb == "slow":
			reply.Pace, _ = time.ParseDuration(argument)
		case continued:
		case verb == "hold":
			reply.Hold = Never
		case verb == "stall":
			reply.Pause = Never
		case verb == "fail":
			reply.Failure = Failures[argument]
		}
	}
	return reply
}

// task returns the newest prompt that is no continuation, and the conversation
// from its message on.
func (c Conversation) task() (string, Conversation) {
	for i := range slices.Backward(c) {
		for _, prompt := range slices.Backward(c[i : i+1].Prompts()) {
			if !strings.Contains(prompt, Continuation) || directive.MatchString(prompt) {
				return prompt, c[i:]
			}
		}
	}
	return "", c
}

func (c Conversation) names(command string) bool {
	return slices.Contains(c.Commands(), command) || slices.ContainsFunc(c.Prompts(), func(prompt string) bool {
		prose := directive.ReplaceAllString(prompt, "")
		return strings.Contains(prose, command) || strings.Contains(prose, strconv.Quote(command))
	})
}

func (c Conversation) shows(call *Call) bool {
	return slices.ContainsFunc(c, func(message Message) bool {
		return slices.ContainsFunc(message.Content, func(block Block) bool {
			return block.Name == call.Tool && string(encode(block.Input)) == string(encode(call.Input))
		})
	})
}
